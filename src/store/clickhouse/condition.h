/* condition.h: a filter on spans, logs or exceptions as SQL that is true of every match, and of as little else as is
 * cheap to rule out. Only match.h says what matches. */
#pragma once

#include "store/clickhouse/scan_state.h"

/* Appends " AND " and the condition, for rows or for a summary's cells. The reading has its sources. */
void ch_put_condition(ch_reading *r, ch_statement *s, bool cells);
