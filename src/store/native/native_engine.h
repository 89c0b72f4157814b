/* native_engine.h: the default engine: a log, a head in memory, and sealed Parquet segments that DuckDB writes and
 * reads. docs/architecture.md explains it. */
#pragma once

#include "store/engine.h"

extern const engine_ops native_engine;
