/* overlaps.h: reads again, point by point, the steps of subseries whose downsamples will not do.
 *
 * Late data can make two downsamples overlap in time, and a downsample cannot be split. Others may hide a reset, or
 * count only in part. */
#pragma once

#include "query/metrics/subseries_set.h"

bool overlaps_reread(subseries_set *set, error *err);
