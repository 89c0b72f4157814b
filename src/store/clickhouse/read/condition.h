/* condition.h: turns a filter on spans, logs or exceptions into a condition in SQL.
 *
 * The condition is true of every match, and of as little else as is cheap to rule out. It only spares ClickHouse from
 * sending rows: model/filter/match.h alone says what matches. */
#pragma once

#include "store/clickhouse/read/attribute_names.h"
#include "store/clickhouse/read/range_plan.h"

/* Appends " AND " and the condition, unless the filter is empty. Call ch_load_sources first. */
void ch_put_condition(ch_scan_state *state, ch_statement *s, ch_read_from from);

/* Does the same for rows, but takes single attributes from the dimensions. A value that those leave out may match. Call
 * ch_find_used_names first. */
void ch_put_condition_on_dimensions(ch_scan_state *state, ch_statement *s);

/* Appends " AND " and the condition that a span or a cell has the role, unless that is ROLE_NONE. */
void ch_put_role(ch_statement *s, span_role role);

/* Appends a condition that is true of just the rows that a term on an id or on the duration matches. */
void ch_put_exact_term(ch_scan_state *state, ch_statement *s, const filter_term *term);
