/* feed.h: gives raw rows to a scan's sink, if they match. Engines share this for whatever no summary answers. */
#pragma once

#include "model/batch.h"
#include "model/filter/match.h"
#include "store/scan_spec.h"

typedef struct {
    const scan *scan;
    matcher matcher;
    buffer scratch;
} feed;

void feed_init(feed *f, const scan *s);
/* Frees the feed. Returns `ok`, unless matching ran out of memory on the way. */
bool feed_finish(feed *f, bool ok, error *err);

bool feed_aggregate(feed *f, aggregate_spec *spec, const record *row, error *err);
bool feed_exceptions(feed *f, exception_spec *spec, const record *row, error *err);
bool feed_point_counts(feed *f, point_count_spec *spec, const batch *points, error *err);
bool feed_points(feed *f, point_spec *spec, const batch *points, error *err);

/* Gives the sink a stored aggregate, whose Apdex counts were made for `apdex_ns`. */
bool feed_stored_aggregate(feed *f, aggregate_spec *spec, const record *group_key, aggregate rows, slice encoded_sketch,
                           int64_t apdex_ns, error *err);
