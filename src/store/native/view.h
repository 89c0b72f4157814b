/* view.h: the batches and segments that one scan needs, as they were at one moment. For this folder only. */
#pragma once

#include "store/native/native_store.h"
#include "store/segment/read/reader.h"

typedef enum {
    VIEW_ROWS,      /* Kept rows, and no summaries whose rows are gone. */
    VIEW_COUNTS,    /* The other way round, unless only rows can tell what the filter matches. */
    VIEW_EXCEPTIONS /* The same, by the times of exceptions. */
} view_purpose;

/* Each list has references, the oldest first. Zero is an empty view. */
typedef struct {
    buffer batches, segments;
    buffer rollups;      /* For counts: those that are likely to answer in place of some of the segments. */
    uint64_t next_seq;   /* It has every row that will ever come before this one. */
    scan_caveats missed; /* For the scan's, if the view is used. */
} view;

/* The lock is held, and so nothing is charged: a charge can wait. Close the view even if it fails. */
bool view_open(view *v, const store *s, const scan *asked, view_purpose purpose, error *err);
void view_add_caveats(const view *v, scan_caveats *caveats);
/* Lets go of the batches early. Their count stays, but they must not be used. */
void view_release_batches(view *v);
/* Lets go of the segments that a rollup has answered for. */
void view_drop_covered(view *v, const segment *rollup);
void view_close(view *v);

static inline size_t view_batch_count(const view *v) { return BUFFER_COUNT(&v->batches, batch *); }
static inline batch *view_batch(const view *v, size_t i) { return BUFFER_ITEMS(&v->batches, batch *)[i]; }

/* As segment_reader_skip_damage, and has the segment repaired. */
bool view_survive(store *s, segment_reader *r, const error *err);
