/* sql.h: runs a user's SQL over the native store, by feeding the console the rows of its views. */
#pragma once

#include "store/engine.h"

/* This is the `run_sql` of engine_ops. Any thread may call it. */
bool native_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
