/* reader.h: answers a scan from segments, one after another.
 *
 * Summaries answer what they can. For the rest, the index and the bounds in the footer choose the row groups to
 * read, and of those only the columns that are used. A reader serves one scan, in one thread. The caller keeps a
 * reference to each segment that it passes in, until the reader is finished. */
#pragma once

#include "store/feed.h"
#include "store/newest.h"
#include "store/segment/read/cursor.h"
#include "store/segment/segment.h"

typedef struct segment_reader segment_reader;

/* Borrows the scan, to whose account it charges what it reads. Returns NULL without memory. */
segment_reader *segment_reader_create(const scan *s);
/* Frees the reader. `ok` says whether the scan has succeeded so far, and the result is that of feed_finish. */
bool segment_reader_finish(segment_reader *r, bool ok, error *err);

/* Returns the feed through which the reader gives rows to sinks. Give it the scan's rows that are not in segments. */
feed *segment_reader_feed(segment_reader *r);

/* Call this after a function of the reader has failed. If the cause is damage, it marks the segment as suspect, adds a
 * caveat to the scan, and returns true: the scan may go on with another segment. Nothing is lost with a rollup, so that
 * gets no caveat. */
bool segment_reader_skip_damage(segment_reader *r, const error *err);

/* Gives the worker what the segment has for the scan, as far as no other worker with the same cursor has taken it. The
 * worker borrows nothing afterwards, even after a failure. */
bool segment_scan_blocks(segment_reader *r, const segment *from, segment_cursor *cursor, scan_worker *w, error *err);

/* Each gives the spec's sink what the segment has for the scan. store/scan_spec.h describes the specs. */
bool segment_scan_exceptions(segment_reader *r, const segment *from, exception_spec *spec, error *err);
bool segment_scan_point_counts(segment_reader *r, const segment *from, point_count_spec *spec, error *err);
bool segment_scan_points(segment_reader *r, const segment *from, point_spec *spec, error *err);

/* Reads all that the scan needs of a rollup, before any sink gets a part of it. It leaves `*answers` false if the
 * rollup cannot be read or cannot tell what the range, the step, the filter or the keys ask. The caller then scans the
 * segments that the rollup covers instead. */
bool segment_load_rollup(segment_reader *r, const segment *rollup, const block_request *request, bool *answers,
                         error *err);
/* Gives the sink the rollup's aggregates. Call this right after segment_load_rollup has set `*answers`. */
bool segment_scan_rollup(segment_reader *r, scan_worker *w, error *err);

/* Lets the workers of a scan of blocks offer rows to one `newest`. That scan's sink must be the one here. */
typedef struct {
    block_sink sink;
    mutex lock; /* It guards the candidates, and the range in which a row can still win. */
    newest *best;
} record_search;

void record_search_init(record_search *s, newest *best);
void record_search_free(record_search *s);

/* Offers the segment's matching rows to the search, with the segment as their place. It shares the work as
 * segment_scan_blocks does. */
bool segment_search(segment_reader *r, const segment *from, segment_cursor *cursor, record_search *s, scan_worker *w,
                    error *err);
/* Gives the sink the rows that a search has found. They must be of one segment, in the order of their `row`. */
bool segment_fetch(segment_reader *r, const newest_candidate *found, size_t count, record_spec *spec, error *err);
