/* segment_set.h: the live segments, which are those of the manifest that was committed last, and their totals.
 *
 * Only the sealer replaces the set, so it reads without the store's lock. Any other thread needs the lock, and may use
 * what it is given only until it unlocks. */
#pragma once

#include "store/native/manifest.h"
#include "store/native/store_lock.h"
#include "store/retention.h"

typedef struct segment_set segment_set;

/* The set starts empty. Returns NULL if there is no memory. */
segment_set *segment_set_create(const store_lock *lock);
/* Releases the segments. The set may be NULL. */
void segment_set_destroy(segment_set *set);

typedef struct {
    uint64_t rows[SIGNAL_COUNT]; /* Rows that only a summary counts are left out. */
    size_t segments;             /* Rollups are left out. */
    size_t bytes;                /* Rollups are included. */
    retention_usage usage;       /* Rollups belong to no tier. */
    size_t losses;               /* How often damage has cost data. */
} segment_totals;

const manifest *segment_set_manifest(const segment_set *set);
const segment_totals *segment_set_totals(const segment_set *set);

/* Makes `next` the set's manifest, and leaves the previous one in `next`. The sealer calls this with the lock held, and
 * frees that manifest once it has unlocked, since releasing a segment may remove its files. */
void segment_set_swap(segment_set *set, manifest *next);

/* Returns the tier of a segment that is no rollup. */
retention_tier segment_set_tier_of(const segment *listed);
