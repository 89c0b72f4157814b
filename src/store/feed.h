/* feed.h: matches rows against a scan's range and filter, and gives those that pass to its sink. All engines use this
 * for the rows that no summary answers for. A feed is for one thread. */
#pragma once

#include "model/batch.h"
#include "model/filter/match.h"
#include "store/scan_spec.h"

typedef struct {
    const scan *scan;
    matcher matcher;
    buffer scratch;
} feed;

/* The feed borrows the scan. feed_finish must follow. */
void feed_init(feed *f, const scan *s);

/* Frees the feed. Returns `ok`, unless matching ran out of memory on the way. */
bool feed_finish(feed *f, bool ok, error *err);

/* Gives the sink each report of an exception that a span or a log holds. The caller checks for cancellation. */
bool feed_exceptions(feed *f, exception_spec *spec, const record *row, error *err);

/* Each gives the sink what it takes of a batch of points, and checks for cancellation on the way. */
bool feed_point_counts(feed *f, point_count_spec *spec, const batch *points, error *err);
bool feed_points(feed *f, point_spec *spec, const batch *points, error *err);
