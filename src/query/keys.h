/* keys.h: the lists of keys by which a request groups, counts or shows rows, such as "service,http.route". A key is
 * spelt as it is in a filter, and is held as a filter's term. */
#pragma once

#include "model/filter/key.h"
#include "model/filter/match.h"
#include "query/query.h"

#define KEYS_MAX 16

typedef struct {
    slice written[KEYS_MAX]; /* Each key as the request spelt it. */
    filter_term terms[KEYS_MAX];
    size_t count;
    bool has_namespace; /* One of the keys is `service.namespace`. */
} key_list;

/* Takes the next key off a list that is separated by commas, of which those in quotes do not count. Returns false at
 * the end of the list. */
bool keys_next(slice *list, slice *written);

/* Parses one key into a term, which borrows `written` and lives in the query's results. The message of an error starts
 * with `parameter`, the name of the request's parameter. */
bool keys_parse_one(query *q, const char *parameter, slice written, filter_subject subject, filter_term *out,
                    error *err);

/* Parses each key of a list as keys_parse_one does. A key that is there twice counts once. */
bool keys_parse(query *q, const char *parameter, slice list, filter_subject subject, key_list *out, error *err);

/* Replaces the buffer's contents with the item's value for the key, as text. If the item has none, it leaves the buffer
 * empty and returns false. */
bool keys_value_text(const filter_term *key, const match_item *item, buffer *out);

/* Replaces the buffer's contents with the value by which the list's key number `index` groups the item. For `service`
 * that is the service's id, unless the list also has the namespace; service_names.h makes a name of it again. */
void keys_group_value(const key_list *keys, size_t index, const match_item *item, buffer *out);
