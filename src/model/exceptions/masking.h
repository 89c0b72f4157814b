/* masking.h: what a message says apart from the values in it. */
#pragma once

#include "base/slice.h"

/* A message counts up to this many bytes. */
#define MASKING_MAX_BYTES 1024

/* Goes through the tokens of a message: its words, or words that punctuation joins, such as an address or a path. */
typedef struct {
    slice token, before; /* `before` is the token before it; empty if something quoted or assigned lies between. */
    bool is_value;       /* The token's own form shows it to be a value, as with a number or a path. */
    slice rest;
} message_walk;

message_walk masking_walk(slice message);
/* Moves to the next token, past whatever is quoted, assigned or in brackets. Returns false at the end. */
bool masking_next(message_walk *walk);

/* Hashes the words of a message, but for numbers, ids, quoted values, addresses, paths, names that the words around
 * them give away, and what is in braces or follows an equals sign. A quoted name of a property, a method or a column is
 * no value. If the message comes from `minified` code, the short names of its variables are left out too. */
uint64_t masking_hash(slice message, bool minified, uint64_t seed);
