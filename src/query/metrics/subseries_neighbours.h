/* subseries_neighbours.h: looks outside the range for the points that come before and after each track's own. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Looks in one stretch of time, before the range or after it, for the tracks that have no point on that side yet. */
bool track_neighbours_seek(track_set *t, time_range within, error *err);

/* Each looks up to 35 days away. With `has_near_hour`, and after the range, the nearest hour has been scanned. */
bool track_neighbours_before(track_set *t, bool has_near_hour, error *err);
bool track_neighbours_far_after(track_set *t, error *err);
