/* near_parents.h: joins spans to the parents that a scan gives at about the same time, which are nearly all.
 *
 * Each block is joined with itself. Its spans that found no parent go into the *carry*, which all workers share, along
 * with those that are likely to have children in another block. The carry is joined with itself whenever it is full,
 * and then drops its older half. A span that is dropped without a parent is an orphan. So the order of the blocks
 * decides how many orphans there are, but never what is counted. */
#pragma once

#include "query/traces/orphans.h"

typedef struct {
    orphans *orphans;
    call_tally *tally;
    mutex lock;           /* It guards all below, the orphans and the tally. */
    buffer spans, traces; /* The carry: each call_span, oldest first, and its trace_id. */
    size_t capacity;
    arena scratch;
} near_parents;

/* The carry counts its calls in `tally`, which no worker may use. */
void near_parents_init(near_parents *n, orphans *left, call_tally *tally, const query *q);
void near_parents_free(near_parents *n);

/* Joins the spans that call_spans_read gave for these rows of the block. It counts calls in `tally`, which is the
 * worker's own, and in the carry's. Several workers may call this at once. */
bool near_parents_add(near_parents *n, column_block *b, row_selection rows, call_span *spans, call_tally *tally,
                      error *err);

/* Joins what is left in the carry, once the scan has ended. It then takes no more memory. */
bool near_parents_finish(near_parents *n, error *err);
