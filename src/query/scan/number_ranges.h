/* number_ranges.h: counts the numbers of a census in narrow buckets, and finds the range of a key's numbers that best
 * tells the selected rows from the others.
 *
 * The buckets' edges are decimals of two significant digits, so a filter can name them, and finds exactly the rows that
 * were counted. */
#pragma once

#include "query/scan/census.h"

typedef struct {
    query *query;
    table workers[PARALLEL_WORKERS_MAX]; /* Each has pages of buckets, by their key and their number. */
} number_ranges;

void number_ranges_init(number_ranges *r, query *q);
void number_ranges_free(number_ranges *r);

/* Counts an entry, if its value is a number. Workers may call it at once. */
bool number_ranges_add(number_ranges *r, const census_entry *entry, error *err);

/* The numbers from `from` to before `to`. One of them may be infinite, and then stands for no bound. */
typedef struct {
    double from, to;
    row_counts rows;
} number_range;

/* Finds the range that has the most of the selected rows' numbers and the least of the others'. Returns false if the
 * two are spread too much alike to rule out chance, or if the key has had an array for a value. */
bool number_ranges_find(const number_ranges *r, const census_key *key, number_range *out);
