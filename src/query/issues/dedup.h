/* dedup.h: collects reports of exceptions in any order, and keeps one for each time that an error was thrown. It brings
 * together the reports of one error in one trace, and correlate.h decides among those. */
#pragma once

#include "query/issues/correlate.h"

#define DEDUP_BINS 256

/* There can be millions of reports, and one hash table of that many would miss the cache for each. So they are appended
 * to bins by their occurrence, and each bin is then deduplicated by itself. */
typedef struct {
    buffer bins[DEDUP_BINS]; /* Each is an array of compact_report. */
    buffer kept;             /* The array of compact_report that dedup_process_bin has left. Callers read only this. */
    buffer slots, scratch;
} deduplicator;

void dedup_init(deduplicator *d, account *memory);
/* Leaves the deduplicator empty and ready for use. */
void dedup_free(deduplicator *d);

/* Returns the place that the caller must fill with a report of this occurrence, or NULL if the memory is refused. A
 * report that was built first and copied here would wait each time for the cache miss of the one before. */
compact_report *dedup_add(deduplicator *d, uint64_t occurrence);

/* Replaces `kept` with one report for each throw in the bin. Call it for each bin once all reports are added. Returns
 * false if the memory is refused. */
bool dedup_process_bin(deduplicator *d, size_t bin);
