/* overlaps.h: reads again, point by point, the steps of tracks whose runs will not do.
 *
 * Late data can make two runs overlap in time, and a run cannot be split. Others may hide a reset, or count only in
 * part. */
#pragma once

#include "query/metrics/subseries_set.h"

bool tangles_reread(track_set *t, error *err);
