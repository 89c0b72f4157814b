/* canonical.h: checks the nested parts of a request and rewrites them in the model's canonical form. */
#pragma once

#include "codec/otlp/decoder.h"

/* How a field is written in canonical form. */
typedef enum {
    FIELD_PLAIN,      /* A number or bytes, which is left out when it is zero or empty. */
    FIELD_PRESENT,    /* A number that is kept even when it is zero. */
    FIELD_CHOICE,     /* A number in the message's oneof, which is kept unless another member came after it. */
    FIELD_TEXT,       /* A string, which is left out when it is empty. */
    FIELD_TEXTS,      /* A repeated string. */
    FIELD_ATTRIBUTES, /* Attributes that stay in the sender's order. */
    FIELD_IDENTITY,   /* Attributes that name something, and so are sorted at every level. */
    FIELD_MESSAGES,   /* A repeated message, whose shape is `inner`. */
} field_kind;

/* The fields to keep of a message, in order. A zero tag ends the list. */
typedef struct message_shape {
    const char *name; /* What an error calls the message. */
    struct {
        uint32_t tag;
        field_kind kind;
        const struct message_shape *inner;
    } fields[8];
} message_shape;

/* The next five append to d->encoded. They leave a failure to grow it for canonical_keep to find. */

/* Appends the fields of `message` that `shape` lists. */
bool canonical_fields(decoder *d, slice message, const message_shape *shape);
/* Appends those fields wrapped as one message, in field `number`. */
bool canonical_message(decoder *d, uint32_t number, slice message, const message_shape *shape);
/* Appends the KeyValues of field `from` as field `to`. Of several with one key, the last is kept. */
bool canonical_pairs(decoder *d, slice message, uint32_t from, uint32_t to, bool sorted);
/* Appends a string as valid UTF-8, unless it is empty. */
void canonical_text(decoder *d, uint32_t number, slice text);
/* Appends the contents of an array or a map. */
bool canonical_contents(decoder *d, value v);

/* Moves d->encoded into `memory`, which is the batch's or its pool's, and points `*out` at the copy. */
bool canonical_keep(decoder *d, arena *memory, slice *out);

/* These two read one level of an AnyValue or a KeyValue, with repaired text. Arrays and maps stay as they arrived. */
bool canonical_read_value(decoder *d, slice message, value *out);
bool canonical_read_pair(decoder *d, slice message, slice *key, value *out);
/* If `*text` is not valid UTF-8, points it at a repaired copy that lasts until the request is decoded. */
bool canonical_repair(decoder *d, slice *text);
