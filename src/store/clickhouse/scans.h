/* scans.h: the points of every metric, for SQL's view. */
#pragma once

#include "store/clickhouse/scan_state.h"

/* Gives a sink that wants them whole the points in a window, in its order. A point's `arrival` is its `seq`. */
bool ch_list_points(ch_reading *r, const record_spec *window, point_spec *spec, error *err);
