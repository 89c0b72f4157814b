/* terminal.h: makes others' text safe to print. Whoever sends telemetry must not be able to move the cursor, set the
 * clipboard, forge a line or reorder what is shown. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"

/* Appends text as one line. Control characters and those that override the direction of text are spelled out, as \n or
 * \u001b, and malformed UTF-8 becomes U+FFFD. */
void terminal_put_line(buffer *out, slice text);
/* The same for JSON without line breaks between its tokens, which still means what it did. */
static inline void terminal_put_json(buffer *out, slice json) { terminal_put_line(out, json); }

/* Writes and flushes what has been made safe. */
bool terminal_write(FILE *out, slice text, error *err);
