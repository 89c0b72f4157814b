/* scan_history.h: adds to a scan's answer what the table `history` says: the summaries that a migration has brought.
 *
 * Each function serves the scan in scans.h that takes the same argument. Where a summary cannot answer, because the
 * filter or the sink needs rows, it marks the answer as partial. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

bool ch_history_aggregates(ch_scan_state *state, scan_worker *w, error *err);
bool ch_history_exceptions(ch_scan_state *state, exception_spec *spec, error *err);
bool ch_history_point_counts(ch_scan_state *state, point_count_spec *spec, error *err);
bool ch_history_point_aggregates(ch_scan_state *state, aggregate_sink *sink, error *err);
bool ch_history_points(ch_scan_state *state, point_spec *spec, error *err);
