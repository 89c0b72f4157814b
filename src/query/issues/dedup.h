/* dedup.h: brings the reports of one error in one trace together, and keeps one for each time that it was thrown. */
#pragma once

#include "query/issues/correlate.h"

#define DEDUP_BINS 256

/* There can be millions, and one hash table of that many would miss the cache for each. So reports are appended to bins
 * by their occurrence, and a bin is sifted on its own. */
typedef struct {
    buffer bins[DEDUP_BINS]; /* Of compact_report. */
    buffer kept;             /* Of compact_report: what is left of the bin that was sifted last. */
    buffer slots, scratch;
} deduplicator;

void dedup_init(deduplicator *s, account *memory);
/* Leaves it empty, and ready for use. */
void dedup_free(deduplicator *s);

/* The place that the caller must fill with a report of this occurrence, or NULL if the memory is refused. A report
 * that was built first and copied here would wait each time for the cache miss of the one before. */
compact_report *dedup_add(deduplicator *s, uint64_t occurrence);
/* Replaces `kept` with the reports of a bin that stand for a throw. False if the memory is refused. */
bool dedup_process_bin(deduplicator *s, size_t bin);
