/* store_internal.h: the open SQLite store, for this folder only. */
#pragma once

#include "store/sqlite/reader_pool.h"
#include "store/sqlite/write/writer.h"

/* No field changes while the store is open, and each module has its own lock, so any thread may use it. */
typedef struct {
    engine base;
    engine_config config; /* This copy has a `checkpoint_bytes` that suits SQLite, and its `dir` points below. */
    fs_path dir, path;
    write_queue *queue;
    sqlite_writer *writer;
    reader_pool *readers;
} sqlite_store;

static inline sqlite_store *sqlite_store_of(engine *e) { return CONTAINER_OF(e, sqlite_store, base); }

/* These are members of engine_ops, from the files scan_*.c and sql.c. */
bool sqlite_scan_blocks(engine *e, const scan *s, const block_spec *spec, error *err);
bool sqlite_scan_records(engine *e, const scan *s, record_spec *spec, error *err);
bool sqlite_scan_exceptions(engine *e, const scan *s, exception_spec *spec, error *err);
bool sqlite_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err);
bool sqlite_scan_points(engine *e, const scan *s, point_spec *spec, error *err);
bool sqlite_run_sql(engine *e, const sql_query *query, sql_sink *sink, error *err);
