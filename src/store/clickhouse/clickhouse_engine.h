/* clickhouse_engine.h: keeps all telemetry in a ClickHouse server or cluster, which several Pintail servers may share.
 * store.h has the design. */
#pragma once

#include "store/engine.h"

/* The one file that it keeps in the data folder. */
#define CLICKHOUSE_MARK_FILE "clickhouse.txt"

extern const engine_ops clickhouse_engine;
