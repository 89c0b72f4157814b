/* scans.h: the scans of engine_ops, and one more that feeds SQL's metrics. Each runs on a state that has been started,
 * and adds what the table `history` says to its answer. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

bool ch_scan_blocks(ch_scan_state *state, const block_spec *spec, error *err);
bool ch_scan_records(ch_scan_state *state, record_spec *spec, error *err);
bool ch_scan_exceptions(ch_scan_state *state, exception_spec *spec, error *err);
bool ch_scan_point_counts(ch_scan_state *state, point_count_spec *spec, error *err);
bool ch_scan_point_aggregates(ch_scan_state *state, aggregate_sink *sink, error *err);
bool ch_scan_points(ch_scan_state *state, point_spec *spec, error *err);

/* Gives the sink whole points of every name: those at the positions that `window` allows, in its order. The window's
 * limit and sink, and the sink's name, are ignored. A point's `arrival` is its sequence number. */
bool ch_search_points(ch_scan_state *state, const record_spec *window, point_sink *sink, error *err);
