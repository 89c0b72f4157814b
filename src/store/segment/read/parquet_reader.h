/* parquet_reader.h: reads Parquet files by running SQL statements in an embedded DuckDB, which stores nothing itself.
 *
 * DuckDB is given one thread, so a statement runs in the thread that calls, at that thread's priority. Any thread may
 * use a reader. It bounds memory by letting only so many statements run at once, in the order in which they come. */
#pragma once

#include "base/cancel.h"
#include "codec/parquet/parquet.h"
#include "store/segment/read/ddb.h"

/* A statement is cancelled only between chunks, so keep it to this many rows of a file. */
#define PARQUET_STATEMENT_ROWS ((size_t)512 * 1024)
#define PARQUET_STATEMENT_COLUMNS_MAX 96

typedef struct parquet_reader parquet_reader;

/* `memory_bytes` decides how many statements may run at once. Sets `*out` only if it succeeds. */
bool parquet_reader_open(size_t memory_bytes, parquet_reader **out, error *err);
/* No statement may be running. `r` may be NULL. */
void parquet_reader_close(parquet_reader *r);

/* Receives one chunk of a result, which is valid only during the call. */
typedef bool parquet_chunk_visitor(void *context, const ddb_vector *columns, size_t rows, error *err);

/* Waits for its turn, runs the statement, and streams its rows to `visit`. `types` has the type of each column that the
 * statement selects; a file that gives another is ERR_CORRUPT. */
bool parquet_reader_query(parquet_reader *r, const char *sql, const duckdb_type *types, const cancel *stop,
                          parquet_chunk_visitor *visit, void *context, error *err);

/* Returns the type as which DuckDB reads a column. */
duckdb_type parquet_reader_type(parquet_type type);
