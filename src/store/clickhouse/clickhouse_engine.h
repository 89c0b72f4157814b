/* clickhouse_engine.h: keeps all telemetry in a ClickHouse server or cluster, which several Pintail servers may share.
 *
 *     db/      statements and their replies, the schema, sequence numbers, and the inventory of what is stored
 *     write/   one thread that inserts, repairs failed inserts and drops what has expired; another that masks messages
 *     read/    the scans, each of which runs its statements on its caller's thread
 *
 * Nothing in this process is the truth about the data. That is all in ClickHouse, where other servers may add to it.
 * docs/formats/clickhouse.md describes the tables. */
#pragma once

#include "store/engine.h"

/* This is the one file that the engine keeps in the data folder. It only says where the telemetry is. */
#define CLICKHOUSE_MARK_FILE "clickhouse.txt"

extern const engine_ops clickhouse_engine;
