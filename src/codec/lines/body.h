/* body.h: reads the body and the attributes of an OTLP log record, as a line of a file is read. */
#pragma once

#include "codec/lines/log_builder.h"
#include "model/severity.h"

/* A look at a few bytes, for a log whose sender gave it a level: false if the text has no fields, and no stack that
 * was logged as a warning or worse. */
static inline bool body_may_be_structured(slice text, unsigned severity) {
    enum { FIRST_KEY_MAX_BYTES = 12 };
    if (text.len < 2) return false;
    char last = text.ptr[text.len - 1 - (text.ptr[text.len - 1] == '\n')];
    return text.ptr[0] == '{' || last == '}' || last == '"' ||
           memchr(text.ptr, '=', MIN(text.len, FIRST_KEY_MAX_BYTES)) ||
           (severity >= SEVERITY_WARN && memchr(text.ptr, '\n', text.len));
}

/* Each fills the entry afresh. The entry borrows from what is given, and gets no time.
 *
 * The first two are true if the entry's message was wrapped in something else, and so may be read as a body in turn. */
bool body_read_text(log_builder *e, slice text);
/* The map must be canonical, and `json` is the same as text. */
bool body_read_map(log_builder *e, value map, slice json);
/* Of the entry's fields, only those of an exception are new. */
void body_read_attributes(log_builder *e, const attribute *const *attributes, size_t count, slice body);
