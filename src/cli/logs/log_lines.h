/* log_lines.h: a log from the API as text for a person. Only its first line starts at the margin, so that no log can
 * pass for two. */
#pragma once

#include "base/buffer.h"

/* Appends one log, given as the API's JSON, with a line end after it. The text is safe to print. */
void log_lines_put(buffer *out, slice json);
