/* terminal.h: makes others' text safe to print. Whoever sends telemetry must not be able to move the cursor, set the
 * clipboard, forge a line or reorder what is shown. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* Erases the line that the cursor is on, so that a line of progress can be replaced. */
#define TERMINAL_CLEAR_LINE "\r\033[K"

/* Appends text as one line. Control characters and those that override the direction of text are spelled out, as \n or
 * \u001b, and malformed UTF-8 becomes U+FFFD. */
void terminal_put_line(buffer *out, slice text);
/* Appends JSON, which must have no line breaks between its tokens. The escapes are those of JSON, so it still means
 * what it did. */
static inline void terminal_put_json(buffer *out, slice json) { terminal_put_line(out, json); }

/* Writes and flushes text that has been made safe. */
bool terminal_write(FILE *out, slice text, error *err);
