/* condition.h: turns a filter on spans, logs or exceptions into a condition in SQL.
 *
 * The condition is true of every match, and of as little else as is cheap to rule out. It only spares ClickHouse from
 * sending rows: model/filter/match.h alone says what matches. */
#pragma once

#include "store/clickhouse/read/range_plan.h"

/* Appends " AND " and the condition, unless the filter is empty. Call ch_load_sources first. */
void ch_put_condition(ch_scan_state *state, ch_statement *s, ch_read_from from);
