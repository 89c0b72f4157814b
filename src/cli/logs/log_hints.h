/* log_hints.h: what `pintail logs` offers when nothing matches. */
#pragma once

#include "cli/client/remote.h"

/* Tries searches that are near this one, and prints on standard error those that find something. */
void log_hints_print(client *server, const char *filter_text, const remote_time *from, const remote_time *to);
