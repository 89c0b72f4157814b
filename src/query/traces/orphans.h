/* orphans.h: keeps the spans whose parent the first scan did not bring near them, and finds those in a second scan.
 *
 * Orphans wait in partitions by their parent's hash, which spill to disk. A Bloom filter of those hashes picks the
 * second scan's spans that may be of use, and they go into the same partitions. Each partition is then joined by
 * itself. So a parent that was never sent costs a few bytes, and no lookup.
 *
 * If memory and disk cannot hold the partitions, these functions fail as if the query's memory were too small. */
#pragma once

#include "query/traces/call_tally.h"

typedef struct orphans orphans;

/* Returns NULL if the memory is refused. */
orphans *orphans_create(query *q);
void orphans_free(orphans *o);

/* Adds a span that has CALL_SEEKS_PARENT. One thread at a time may call it. */
bool orphans_add(orphans *o, const call_span *span, const trace_id *trace, error *err);

typedef struct {
    scan selected;          /* The first scan. */
    uint64_t last_seq;      /* It selected no row with a higher sequence number, and could see all up to this. */
    int64_t from_ns, to_ns; /* The range in which a parent may start. */
} parent_search;

/* Finds the orphans' parents, and counts what they show in the tally. Afterwards the orphans can only be freed. */
bool orphans_resolve(orphans *o, const parent_search *search, span_classes *classes, call_tally *tally, error *err);
