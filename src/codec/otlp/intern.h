/* intern.h: keeps a record's text and attributes.
 *
 * Each is looked up by its wire bytes first, and a hit needs no parsing, checking or copying. What is seen once goes
 * into the batch. What is seen again soon after goes into the dictionary's pool, where later requests share it too; so
 * ids and other unique values never push the common ones out. */
#pragma once

#include "codec/otlp/decoder.h"

/* Call this before a request's first record. */
bool intern_init(decoder *d, size_t request_bytes);
/* Call this before the first record of each scope. */
void intern_start_scope(decoder *d);

/* Points `*out` at a copy of `text` that lasts as long as the batch, and is repaired if it was not valid UTF-8. */
bool intern_text(decoder *d, slice text, const slice **out);
/* Works like intern_text, for text that is known to be valid. */
bool intern_valid_text(decoder *d, slice text, const slice **out);
/* Moves d->encoded into the batch. If it is empty, `*out` is left as it is. */
bool intern_encoded(decoder *d, const slice **out);

/* Adds a KeyValue to the record being read. If a key comes twice, the last one wins. */
bool intern_attribute(decoder *d, slice message);
/* Gives the record all the attributes that have been added, and starts an empty list for the next. */
bool intern_attach_attributes(decoder *d, record *row);
/* Adds a field of a log's body as an attribute. It is left out if the record is full, or if one of the record's first
 * `fixed_count` attributes has the key.
 *
 * Fields take several times the memory of their text, and must not keep a request from being stored. So one that is
 * optional is also left out if the request's share of memory, or its scope's share of new keys, is used up. Both are
 * counted as if no request had come before, so that a replay leaves out the same. */
bool intern_field(decoder *d, slice name, value v, size_t fixed_count, bool is_optional);
/* Returns whether a record of this request has had an attribute with this key. */
bool intern_has_seen_key(decoder *d, slice name);
/* Returns whether loggers write a part of a record, such as its level, under this key, which must be interned. */
bool intern_key_names_part(const attribute_key *key);
