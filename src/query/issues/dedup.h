/* dedup.h: brings the reports of one error in one trace together, and keeps one for each time that it was thrown. */
#pragma once

#include "query/issues/correlate.h"

#define REPEAT_BINS 256

/* There can be millions, and one hash table of that many would miss the cache for each. So reports are appended to bins
 * by their occurrence, and a bin is sifted on its own. */
typedef struct {
    buffer bins[REPEAT_BINS]; /* Of kept_report. */
    buffer kept;              /* Of kept_report: what is left of the bin that was sifted last. */
    buffer slots, scratch;
} repeat_sieve;

void repeats_init(repeat_sieve *s, account *memory);
/* Leaves it empty, and ready for use. */
void repeats_free(repeat_sieve *s);

/* The place that the caller must fill with a report of this occurrence, or NULL if the memory is refused. A report
 * that was built first and copied here would wait each time for the cache miss of the one before. */
kept_report *repeats_add(repeat_sieve *s, uint64_t occurrence);
/* Replaces `kept` with the reports of a bin that stand for a throw. False if the memory is refused. */
bool repeats_sift(repeat_sieve *s, size_t bin);
