/* keys.h: a list of keys, as a request names them to group, count or show rows by. */
#pragma once

#include "model/filter/key.h"
#include "model/filter/match.h"
#include "query/query.h"

#define KEYS_MAX 16

typedef struct {
    slice written[KEYS_MAX];
    filter_term terms[KEYS_MAX];
    size_t count;
    bool has_namespace; /* One of them is `service.namespace`. */
} key_list;

/* Takes the next key off a list with commas, of which those in quotes do not count. False at the end. */
bool keys_next(slice *list, slice *written);
/* Reads one key as a filter would. Errors start with `parameter`. */
bool keys_parse_one(query *q, const char *parameter, slice written, filter_subject subject, filter_term *out,
                    error *err);
/* A key that is there twice counts once. */
bool keys_parse(query *q, const char *parameter, slice list, filter_subject subject, key_list *out, error *err);

/* Replaces the buffer's contents with the key's value as text. False, and nothing, if the item has none. */
bool keys_value_text(const filter_term *key, const match_item *item, buffer *out);

/* The same for the value by which the list's key number `index` groups. For `service` that is an id, unless the
 * namespace has a key of its own. service_names_show_labels makes a name of it again. */
void keys_group_value(const key_list *keys, size_t index, const match_item *item, buffer *out);
