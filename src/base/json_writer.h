/* json_writer.h: writes JSON into a buffer, placing the commas. Check the buffer once at the end. */
#pragma once

#include "base/buffer.h"

/* `{.out = &buffer}` is ready to write one value. */
typedef struct {
    buffer *out;
    bool after_value;
} json_writer;

void jw_object(json_writer *w);
void jw_object_end(json_writer *w);
void jw_array(json_writer *w);
void jw_array_end(json_writer *w);

/* These write a key and return `w`, so that a member takes one line: jw_int(jw_key(w, "count"), n). */
json_writer *jw_key(json_writer *w, const char *key);
json_writer *jw_key_slice(json_writer *w, slice key);

/* These write a string, with U+FFFD in place of any malformed UTF-8. */
void jw_string(json_writer *w, slice text);
void jw_text(json_writer *w, const char *text);
void jw_hex(json_writer *w, slice bytes);
void jw_base64(json_writer *w, slice bytes);
void jw_bool(json_writer *w, bool value);
void jw_null(json_writer *w);
/* These write a number. JavaScript would round integers past 2^53, and JSON has no NaN or infinities, so those are
 * written as strings. */
void jw_int(json_writer *w, int64_t value);
void jw_count(json_writer *w, uint64_t value);
void jw_double(json_writer *w, double value);
/* Writes an integer as a string, however small it is. */
void jw_int_string(json_writer *w, int64_t value);
/* Writes one value that is JSON already. */
void jw_raw(json_writer *w, slice json);
