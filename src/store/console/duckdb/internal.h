/* internal.h: what the files of the worker for DuckDB share. For this folder only. */
#pragma once

#include "store/console/duckdb/ddb.h"
#include "store/console/duckdb/plan.h"
#include "store/console/worker.h"

typedef struct {
    worker *worker;
    query_plan plan;
    size_t scans_bound; /* How often a view has been bound since this was last set to 0. */
} ddb_worker;

/* The function that gives `scans_bound`, and adds one to it. */
#define DDB_NEXT_SCAN "pintail_next_scan"

/* A callback gives DuckDB this as its error if it finds no memory. */
#define DDB_NO_MEMORY "Out of Memory Error"

/* ---- answer.c ---- */

/* Runs a statement of our own, with `argument` for $1 unless that is NULL. Unless `result` is NULL, the caller destroys
 * it, even after a failure. */
bool ddb_worker_execute(worker *w, const char *sql, const char *argument, duckdb_result *result, error *err);

/* Gives the text of a result that has one cell. It lasts until `*chunk`, which the caller destroys, does. */
bool ddb_worker_fetch_text(duckdb_result result, duckdb_data_chunk *chunk, slice *out, error *err);

/* Reads the plan of a statement into `d->plan`. A plan that cannot be read is no failure, and leaves that empty. */
bool ddb_worker_plan(ddb_worker *d, const char *sql, error *err);

/* ---- errors.c ---- */

/* Fails with what DuckDB has reported about the user's query, as one line that says where the mistake is. A report
 * that is empty means that DuckDB had no memory for one. */
bool ddb_worker_fail_report(const worker *w, slice report, error *err);
/* Does the same for a report that DuckDB gave as a C string, which may be NULL. */
bool ddb_worker_fail(const worker *w, const char *report, error *err);

/* ---- functions.c ---- */

/* Creates the functions `attr` and `attr_number`, and those that they and the views call. */
bool ddb_worker_create_functions(ddb_worker *d, error *err);

/* ---- vectors.c ---- */

/* Call this once for each column of a message. It makes DuckDB's form of the column's texts, if it has any. */
bool vectors_prepare(const value_column *c, buffer *strings, error *err);
/* Fills a vector with `count` cells of a column, from the row `first` on. The vector borrows their texts. */
void vectors_fill(duckdb_vector vector, sql_type type, const value_column *c, const buffer *strings, size_t first,
                  size_t count);
void vectors_fill_with_nulls(duckdb_vector vector);

/* ---- tables.c ---- */

/* Creates the views `spans`, `logs` and `metrics`. */
bool ddb_worker_create_views(ddb_worker *d, error *err);

/* ---- query_check.c ---- */

/* Fails unless the user's query is one SELECT, and all its table functions are harmless. */
bool ddb_worker_check_query(worker *w, error *err);

/* ---- result.c ---- */

/* Runs the user's query, and sends its columns and rows. */
bool ddb_worker_send_result(ddb_worker *d, bool *cut, error *err);
