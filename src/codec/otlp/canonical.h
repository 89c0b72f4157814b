/* canonical.h: checks the nested parts of a request and rewrites them in the model's canonical form. */
#pragma once

#include "codec/otlp/decoder.h"

typedef enum {
    FIELD_PLAIN,      /* A number or bytes; left out when it is zero or empty. */
    FIELD_PRESENT,    /* A number that is kept even when it is zero. */
    FIELD_CHOICE,     /* The same, in the message's oneof: kept only if no other member came after it. */
    FIELD_TEXT,       /* Left out when it is empty. */
    FIELD_TEXTS,      /* Repeated. */
    FIELD_ATTRIBUTES, /* In the sender's order. */
    FIELD_IDENTITY,   /* Attributes that name something, and so are sorted at every level. */
    FIELD_MESSAGES,   /* Repeated. */
} field_kind;

/* The fields to keep of a message, in order. A zero tag ends the list. */
typedef struct message_shape {
    const char *name;
    struct {
        uint32_t tag;
        field_kind kind;
        const struct message_shape *inner;
    } fields[8];
} message_shape;

/* These append to d->encoded. A failure to grow it is left for canonical_keep to find. */
bool canonical_fields(decoder *d, slice message, const message_shape *shape);
bool canonical_message(decoder *d, uint32_t number, slice message, const message_shape *shape);
/* The KeyValues of field `from`, as field `to`. */
bool canonical_pairs(decoder *d, slice message, uint32_t from, uint32_t to, bool sorted);
void canonical_text(decoder *d, uint32_t number, slice text);
/* An array's or a map's contents. */
bool canonical_contents(decoder *d, value v);

/* Moves d->encoded into the batch's memory or its pool's. */
bool canonical_keep(decoder *d, arena *memory, slice *out);

/* Read one level of an AnyValue or a KeyValue, with repaired text. Arrays and maps are still as they arrived. */
bool canonical_read_value(decoder *d, slice message, value *out);
bool canonical_read_pair(decoder *d, slice message, slice *key, value *out);
bool canonical_repair(decoder *d, slice *text);
