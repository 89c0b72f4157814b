/* log_lines.h: a log from the API as text for a person. Only its first line starts at the margin, so that no log can
 * pass for two. */
#pragma once

#include "base/buffer.h"

void log_lines_put(buffer *out, slice json);
