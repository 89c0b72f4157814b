/* reader.h: answers a scan from segments, one after another.
 *
 * Summaries answer what they can. For the rest, the index and a loose SQL condition narrow the rows that DuckDB reads,
 * and the filter's own evaluator has the last word on each. A reader serves one scan, in one thread. The caller keeps a
 * reference to each segment that it passes in, until the reader is finished. */
#pragma once

#include "store/feed.h"
#include "store/newest.h"
#include "store/scan_worker.h"
#include "store/segment/read/parquet_reader.h"
#include "store/segment/segment.h"

typedef struct segment_reader segment_reader;

/* Borrows the scan, to whose account it charges what it reads. Returns NULL without memory. */
segment_reader *segment_reader_create(const scan *s, parquet_reader *parquet);
/* Frees the reader. `ok` says whether the scan has succeeded so far, and the result is that of feed_finish. */
bool segment_reader_finish(segment_reader *r, bool ok, error *err);

/* Returns the feed through which the reader gives rows to sinks. Give it the scan's rows that are not in segments. */
feed *segment_reader_feed(segment_reader *r);

/* Call this after a function of the reader has failed. If the cause is damage, it marks the segment as suspect, adds a
 * caveat to the scan, and returns true: the scan may go on with another segment. Nothing is lost with a rollup, so that
 * gets no caveat. */
bool segment_reader_skip_damage(segment_reader *r, const error *err);

/* Each gives the spec's sink what the segment has for the scan. store/scan_spec.h describes the specs. */
bool segment_scan_blocks(segment_reader *r, const segment *from, scan_worker *w, error *err);
bool segment_scan_exceptions(segment_reader *r, const segment *from, exception_spec *spec, error *err);
bool segment_scan_point_counts(segment_reader *r, const segment *from, point_count_spec *spec, error *err);
bool segment_scan_points(segment_reader *r, const segment *from, point_spec *spec, error *err);

/* Reads all that the scan needs of a rollup, before any sink gets a part of it. It leaves `*answers` false if the
 * rollup cannot be read or cannot tell what the range, the step or the filter asks. The caller then scans the segments
 * that the rollup covers instead. */
bool segment_load_rollup(segment_reader *r, const segment *rollup, span_role role, bool *answers, error *err);
/* Gives the sink the rollup's aggregates. Call this right after segment_load_rollup has set `*answers`. */
bool segment_scan_rollup(segment_reader *r, scan_worker *w, error *err);

/* Offers the segment's matching rows to `best`, with the segment as their place. If the spec asks for outlines, its
 * sink gets them here. Otherwise it gets nothing until segment_fetch. */
bool segment_search(segment_reader *r, const segment *from, newest *best, record_spec *spec, error *err);
/* Gives the sink the whole rows that a search has found. They must be of one segment, in the order of their `row`. */
bool segment_fetch(segment_reader *r, const newest_candidate *found, size_t count, record_spec *spec, error *err);
