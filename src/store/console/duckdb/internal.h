/* internal.h: what the parts of DuckDB's worker share. For this folder only. */
#pragma once

#include "store/console/worker.h"
#include "store/segment/read/ddb.h"

_Static_assert(CHANNEL_BATCH_ROWS <= DDB_CHUNK_ROWS, "a message's rows go into one chunk");

static inline ddb_vector worker_vector(duckdb_data_chunk chunk, size_t column) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
    return (ddb_vector){duckdb_vector_get_data(vector), duckdb_vector_get_validity(vector)};
}

/* ---- answer.c ---- */

/* Runs a statement of our own, with `argument` for $1 unless it is NULL. `result` may be NULL. */
bool worker_execute(worker *w, const char *sql, const char *argument, duckdb_result *result, error *err);

/* ---- blame.c ---- */

/* From what DuckDB said of the user's query. If it could say nothing, it had no memory. Always false. */
bool blame_query(const worker *w, slice why, error *err);

/* ---- functions.c ---- */

bool functions_create(worker *w, error *err);

/* ---- tables.c ---- */

bool tables_create(worker *w, error *err);

/* ---- screen.c ---- */

/* Passes only one SELECT, whose table functions are harmless ones. */
bool screen_query(worker *w, error *err);

/* ---- result.c ---- */

/* Runs the query, and sends its columns and rows. */
bool result_send(worker *w, bool *cut, error *err);
