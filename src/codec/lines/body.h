/* body.h: reads the body and the attributes of an OTLP log record, as a line of a file is read. */
#pragma once

#include "codec/lines/log_builder.h"
#include "model/severity.h"

/* Looks at a few bytes of a log whose sender gave it a level. Returns false if the text has no fields, and no stack
 * that was logged as a warning or worse. */
static inline bool body_may_be_structured(slice text, unsigned severity) {
    enum { FIRST_KEY_MAX_BYTES = 12 };
    if (text.len < 2) return false;
    char last = text.ptr[text.len - 1 - (text.ptr[text.len - 1] == '\n')];
    return text.ptr[0] == '{' || last == '}' || last == '"' ||
           memchr(text.ptr, '=', MIN(text.len, FIRST_KEY_MAX_BYTES)) ||
           (severity >= SEVERITY_WARN && memchr(text.ptr, '\n', text.len));
}

/* Each of these three clears the builder and fills it. The builder borrows from what is given, and gets no time. */

/* Reads a body of text. Returns true if the message was wrapped in something else, and so may be read in turn. */
bool body_read_text(log_builder *b, slice text);
/* Reads a body that is a canonical map, for which `json` is the same as text. It returns what body_read_text does. */
bool body_read_map(log_builder *b, value map, slice json);
/* Reads a log's attributes for a level, ids and an exception. Only the fields of an exception are left not `taken`. */
void body_read_attributes(log_builder *b, const attribute *const *attributes, size_t count, slice body);
