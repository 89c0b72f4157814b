/* intern.h: keeps a record's text and attributes.
 *
 * Each is looked up by its wire bytes first, and a hit needs no parsing, checking or copying. What is met once goes
 * into the batch. What is met again soon after goes into the dictionary's pool, where later requests share it too; so
 * ids and other unique values never push the common ones out. */
#pragma once

#include "codec/otlp/decoder.h"

/* Before a request's first record, and before the first of each scope. */
bool intern_init(decoder *d, size_t request_bytes);
void intern_start_scope(decoder *d);

/* `text` may be anywhere, and need not be valid UTF-8. */
bool intern_text(decoder *d, slice text, const slice **out);
bool intern_valid_text(decoder *d, slice text, const slice **out);
/* Moves d->encoded into the batch; NULL if it is empty. */
bool intern_encoded(decoder *d, const slice **out);

/* Adds a KeyValue to the record being read, and then gives the record all that were added. */
bool intern_attribute(decoder *d, slice message);
bool intern_attach_attributes(decoder *d, record *row);
/* Adds a field of a log's body. It is left out if the record is full, or if one of its first `settled` attributes has
 * the key.
 *
 * Fields take several times the memory of their text, and must not keep a request from being stored. So one that is
 * spare is also left out if the request's share of memory, or its scope's share of new keys, is used up. Both are
 * counted as if no request had come before, so that a replay leaves out the same. */
bool intern_field(decoder *d, slice name, value v, size_t settled, bool is_spare);
/* Whether a record of the request has had an attribute with this key. */
bool intern_has_met_key(decoder *d, slice name);
/* Whether loggers write a part of a record, such as its level, under the key of an attribute that was added. */
bool intern_key_names_part(const attribute_key *key);
