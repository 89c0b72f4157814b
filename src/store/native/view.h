/* view.h: the batches and segments that one scan needs, as they were at one moment. For this folder only.
 *
 * A view has references to them, so it is read without any lock, whatever is sealed or removed meanwhile. */
#pragma once

#include "store/native/native_store.h"
#include "store/segment/read/reader.h"

/* Where rows have left, a scan must read either the kept rows or the summary, since the summary counts those too. */
typedef enum {
    VIEW_ROWS,      /* It takes the kept rows. */
    VIEW_COUNTS,    /* It takes the summaries, unless only rows can tell what the filter matches. */
    VIEW_EXCEPTIONS /* It is like VIEW_COUNTS, but goes by the times of exceptions and not those of rows. */
} view_purpose;

/* Zero is an empty view. */
typedef struct {
    buffer batches, segments; /* Each has the oldest first. */
    buffer rollups;           /* For VIEW_COUNTS, those that are likely to answer in place of some of the segments. */
    uint64_t next_seq;        /* No row that is stored later will have a lower sequence number. */
    scan_caveats missed;      /* What the manifest's gaps say is missing from the view. */
} view;

/* The caller holds the store's lock. The view's memory is therefore charged to no account, since a charge can wait.
 * Close the view even if this fails. */
bool view_open(view *v, const native_store *s, const scan *asked, view_purpose purpose, error *err);
void view_close(view *v);

static inline size_t view_batch_count(const view *v) { return BUFFER_COUNT(&v->batches, batch *); }
static inline batch *view_batch(const view *v, size_t i) { return BUFFER_ITEMS(&v->batches, batch *)[i]; }
static inline size_t view_segment_count(const view *v) { return segments_count(&v->segments); }
static inline segment *view_segment(const view *v, size_t i) { return segments_at(&v->segments, i); }

/* Orders the segments by their last rows, the newest first, or else by their first rows, the oldest first. */
void view_sort_segments(view *v, bool oldest_first);

/* Estimates how many of a segment's rows are in the scan's range. */
uint64_t view_rows_in_range(const segment *listed, const scan *asked);
/* Adds up what the segments have in the scan's range, and the batches unless they have been released. */
scan_extent view_extent(const view *v, const scan *asked);

/* Adds what the view is missing to a scan's caveats. */
void view_add_caveats(const view *v, scan_caveats *caveats);
/* Releases the batches early. Their count stays, but they must not be used. */
void view_release_batches(view *v);

/* Call this when reading a segment has failed with `err`. If the cause is damage, it asks for a repair and returns
 * true, and the scan may go on with the next segment. The caller does not hold the store's lock. */
bool view_skip_damage(native_store *s, segment_reader *r, const error *err);
