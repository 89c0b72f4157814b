/* scans.h: the native store's side of the scans in engine_ops. Any thread may call them. */
#pragma once

#include "store/engine.h"

bool native_scan_blocks(engine *e, const scan *asked, const block_spec *spec, error *err);
bool native_scan_records(engine *e, const scan *asked, record_spec *spec, error *err);
bool native_scan_exceptions(engine *e, const scan *asked, exception_spec *spec, error *err);
bool native_scan_point_counts(engine *e, const scan *asked, point_count_spec *spec, error *err);
bool native_scan_points(engine *e, const scan *asked, point_spec *spec, error *err);
