/* internal.h: what the files of the worker for DuckDB share. For this folder only. */
#pragma once

#include "store/console/duckdb/ddb.h"
#include "store/console/worker.h"

_Static_assert(CHANNEL_BATCH_ROWS <= DDB_CHUNK_ROWS, "a message's rows go into one chunk");

/* ---- answer.c ---- */

/* Runs a statement of our own, with `argument` for $1 unless that is NULL. Unless `result` is NULL, the caller destroys
 * it, even after a failure. */
bool ddb_worker_execute(worker *w, const char *sql, const char *argument, duckdb_result *result, error *err);

/* ---- errors.c ---- */

/* Fails with what DuckDB has reported about the user's query, as one line that says where the mistake is. A report
 * that is empty means that DuckDB had no memory for one. */
bool ddb_worker_fail_report(const worker *w, slice report, error *err);
/* Does the same for a report that DuckDB gave as a C string, which may be NULL. */
bool ddb_worker_fail(const worker *w, const char *report, error *err);

/* ---- functions.c ---- */

/* Creates the functions `attr` and `attr_number`. */
bool ddb_worker_create_functions(worker *w, error *err);

/* ---- tables.c ---- */

/* Creates the views `spans`, `logs` and `metrics`. */
bool ddb_worker_create_views(worker *w, error *err);

/* ---- query_check.c ---- */

/* Fails unless the user's query is one SELECT, and all its table functions are harmless. */
bool ddb_worker_check_query(worker *w, error *err);

/* ---- result.c ---- */

/* Runs the user's query, and sends its columns and rows. */
bool ddb_worker_send_result(worker *w, bool *cut, error *err);
