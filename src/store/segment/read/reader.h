/* reader.h: answers a scan from segments, one after another.
 *
 * Summaries answer what they can. For the rest, the index and a loose SQL condition narrow the rows that DuckDB reads,
 * and the filter's own evaluator has the last word on each. */
#pragma once

#include "store/feed.h"
#include "store/newest.h"
#include "store/segment/index.h"
#include "store/segment/levels.h"
#include "store/segment/read/ddb.h"
#include "store/segment/segment.h"
#include "store/segment/summary.h"
#include "store/summary/judge.h"

/* For one scan, in one thread. */
typedef struct {
    feed feed;
    parquet_reader *duck;
    container_reader summary_file, index_file;
    buffer sql, pieces;
    duckdb_type selected[DDB_COLUMNS_MAX]; /* Of the statement in `sql`. */
    size_t selected_count;
    arena chunk;

    /* Of the current segment. */
    const segment *segment;
    arena memory;
    summary summary;
    segment_index index;
    const summary_key **term_keys; /* For each of the filter's terms, what prune_find_key says. */
    level_parts parts;
    verdict *verdicts; /* For each class; NULL until it is judged. */
} segment_reader;

void segment_reader_init(segment_reader *r, const scan *s, parquet_reader *duck);
/* Frees the reader, and returns as feed_finish does. */
bool segment_reader_finish(segment_reader *r, bool ok, error *err);

/* After one of the following has failed. If the cause is damage, it notes that in the segment and the scan's caveats,
 * and the scan may go on with another segment. Nothing is lost with a rollup, so that gets no caveat. */
bool segment_reader_skip_damage(segment_reader *r, const error *err);

bool segment_scan_aggregates(segment_reader *r, const segment *from, aggregate_spec *spec, error *err);
bool segment_scan_exceptions(segment_reader *r, const segment *from, exception_spec *spec, error *err);
bool segment_scan_point_counts(segment_reader *r, const segment *from, point_count_spec *spec, error *err);
bool segment_scan_points(segment_reader *r, const segment *from, point_spec *spec, error *err);

/* Reads all that the scan needs of a rollup before the sink gets any of it, so that the segments which it covers can
 * still stand in: if it cannot be read, or cannot tell what the range, the step or the filter asks. */
bool segment_load_rollup(segment_reader *r, const segment *rollup, span_role role, bool *answers, error *err);
/* Straight after that, if it answers. */
bool segment_scan_rollup(segment_reader *r, aggregate_spec *spec, error *err);

/* Offers the segment's matching rows, with the segment as their place. A sink that wants outlines gets them here. */
bool segment_search(segment_reader *r, const segment *from, newest *best, record_spec *spec, error *err);
/* Gives the sink those rows, whole. They are of one segment, in the order of their `row`. */
bool segment_fetch(segment_reader *r, const newest_candidate *found, size_t count, record_spec *spec, error *err);
