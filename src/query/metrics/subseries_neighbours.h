/* subseries_neighbours.h: looks outside the range for the points that come before and after each subseries' own. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Looks in one stretch of time, before the range or after it, for the subseries that have no point on that side yet. */
bool subseries_neighbours_seek(subseries_set *t, time_range within, error *err);

/* Each looks up to 35 days away. With `has_near_hour`, and after the range, the nearest hour has been scanned. */
bool subseries_neighbours_before(subseries_set *t, bool has_near_hour, error *err);
bool subseries_neighbours_far_after(subseries_set *t, error *err);
