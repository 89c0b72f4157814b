/* frequent_values.h: finds the values of a census that many rows have, in memory that does not grow with the rows.
 *
 * It counts every value until there are too many, and then forgets the rare ones by lossy counting (Manku and Motwani,
 * 2002). A value that has more than 1/FREQUENT_SHARE_DIVISOR of the selected or of the other rows is never lost, but
 * some of its rows may be. Values are told apart by their texts, as value_texts_of gives those. */
#pragma once

#include "query/scan/census.h"

#define FREQUENT_SHARE_DIVISOR 128
/* While memory lasts, a key with at most so many values loses none. */
#define FREQUENT_VALUES_KEPT 256

typedef struct {
    uint32_t key; /* Its number in the census. */
    slice text;
    row_counts rows;
    row_counts missed; /* At most so many more rows have the value. */
} frequent_value;

typedef struct {
    query *query;
    size_t bytes_per_worker;
    struct value_counter *workers[PARALLEL_WORKERS_MAX];
    table merged; /* The frequent_value of each key and text. */
    struct counted_key *keys;
} frequent_values;

void frequent_values_init(frequent_values *f, query *q);
void frequent_values_free(frequent_values *f);

/* Counts an entry. Workers may call it at once. */
bool frequent_values_add(frequent_values *f, const census_entry *entry, error *err);

/* Returns how many values of the entry's key its worker holds. Call it after adding the entry. */
size_t frequent_values_held(const frequent_values *f, const census_entry *entry);

/* Adds up what the workers have counted for the census. The functions below need that. */
bool frequent_values_merge(frequent_values *f, const census *c, error *err);

/* The values of one key, in no order. */
typedef struct {
    frequent_value *const *items;
    size_t count;
    bool is_complete; /* No value and no row was forgotten. */
} frequent_value_list;

frequent_value_list frequent_values_of(const frequent_values *f, const census_key *key);

/* Returns one of the values, or NULL. The text must be one that value_texts_of gave. Any thread may call it. */
frequent_value *frequent_values_find(const frequent_values *f, uint32_t key, slice text);
