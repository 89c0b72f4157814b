/* engine_internal.h: what clickhouse_engine.c and sql.c share. */
#pragma once

#include "store/clickhouse/read/scan_state.h"

/* Starts a scan of the engine. It fails if ClickHouse has not been reached since the server started. The state must be
 * given to ch_scan_finish even then. */
bool ch_engine_start_scan(engine *e, const scan *s, ch_scan_state *state, error *err);

/* Carries out engine_ops.run_sql. */
bool ch_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
