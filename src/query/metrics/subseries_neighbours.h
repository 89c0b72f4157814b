/* subseries_neighbours.h: looks outside the range for the points that come before and after each subseries' own. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Looks in one stretch of time, before the range or after it, for the subseries that have no point on that side yet. */
bool subseries_neighbours_seek(subseries_set *set, time_range within, error *err);

/* These look up to 35 days before and after the range. `has_near_hour` says that the hour before the range has been
 * scanned already. The hour after it always must have been. */
bool subseries_neighbours_before(subseries_set *set, bool has_near_hour, error *err);
bool subseries_neighbours_far_after(subseries_set *set, error *err);
