/* native_engine.h: the default engine, which users know as `duckdb`. It is Pintail's own store: a write-ahead log, a
 * head in memory, and sealed segments of Parquet. DuckDB only runs users' SQL. native_store.h shows
 * how its modules fit together. */
#pragma once

#include "store/engine.h"

extern const engine_ops native_engine;
