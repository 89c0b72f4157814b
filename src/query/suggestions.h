/* suggestions.h: collects the keys, or one key's values, that a question meets, and puts them into order. */
#pragma once

#include "base/table.h"
#include "query/keys.h"

/* Longer keys and values are left out: nobody picks them from a list. */
#define SUGGESTION_MAX_BYTES 512
#define SUGGESTED_KEYS_MAX 1000

/* ---- Keys ---- */

typedef enum { KEY_IS_FIELD, KEY_IS_ATTRIBUTE, KEY_IS_RESOURCE } key_type;

typedef struct {
    slice written; /* As in a filter. */
    key_type type;
    double count;   /* Of the rows that have it. */
    bool is_member; /* It was met only inside maps. */
} key_row;

typedef struct {
    query *query;
    filter_subject subject;
    table keys; /* Of key_row. */
    buffer scratch;
    bool failed;
} key_set;

void key_set_init(key_set *s, query *q, filter_subject subject);
void key_set_free(key_set *s);
/* A key that both a record and a resource have is an attribute. The members of a map are added too, by their dotted
 * keys. Failures surface when the set is listed. */
void key_set_add(key_set *s, slice key, value v, key_type type, double count);
void key_set_add_pairs(key_set *s, value_walk pairs, key_type type, double count);
/* The built-in fields, and then the commonest keys by name. */
bool key_set_list(key_set *s, key_row **rows, size_t *count, error *err);

/* ---- Values ---- */

typedef struct {
    slice text;
    double count;
} value_row;

typedef struct {
    value_row *rows; /* The commonest first. */
    size_t count;
    bool more;
} value_list;

typedef struct {
    query *query;
    table values; /* Of value_row. */
    buffer sought, text, folded;
    bool failed;
} value_set;

/* It takes only values that hold `contains`, in any case. */
void value_set_init(value_set *s, query *q, slice contains);
void value_set_free(value_set *s);
/* Counts what a filter could name: a scalar, or each scalar in an array. Failures surface when the set is listed. */
void value_set_add(value_set *s, value v, double count);
bool value_set_list(value_set *s, size_t limit, value_list *out, error *err);
