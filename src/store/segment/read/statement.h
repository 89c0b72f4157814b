/* statement.h: builds and runs the SQL statements that read a segment's Parquet files. For this folder only. */
#pragma once

#include "store/scan.h"
#include "store/segment/columns.h"
#include "store/segment/read/parquet_reader.h"
#include "store/segment/segment.h"

typedef struct {
    parquet_reader *parquet;
    const cancel *cancel;
    buffer sql;
    duckdb_type types[PARQUET_STATEMENT_COLUMNS_MAX]; /* The type of each column that `sql` selects. */
    size_t column_count;
} row_statement;

/* The statement charges its memory to the scan, and stops when that is cancelled. */
void row_statement_init(row_statement *s, parquet_reader *parquet, const scan *asked);
void row_statement_free(row_statement *s);

/* Begins a statement that selects these columns, and after them any attributes that are added. */
void row_statement_begin(row_statement *s, column_set columns);
void row_statement_add_attribute(row_statement *s, slice key, value_type type);

/* The rows that a statement reads. */
typedef struct {
    const segment *segment;
    slice row_groups; /* The summary's checksums. Leave it empty if the whole file has been verified. */
    size_t first, end;
    slice condition; /* Any number of " AND ...". */
} statement_rows;

/* Runs the statement that was begun. Each chunk has the rows' numbers as its last column. */
bool row_statement_run(row_statement *s, statement_rows rows, parquet_chunk_visitor *visit, void *context, error *err);

/* Verifies one of the segment's files, and runs a statement on all of it. `select` is that statement up to the first
 * argument of its table function, and `types` has the type of each column that it selects. */
bool row_statement_run_on_file(row_statement *s, const segment *from, segment_file file, const char *select,
                               const duckdb_type *types, parquet_chunk_visitor *visit, void *context, error *err);

/* Appends a condition on the rows' time, if the segment has any outside the range. */
void row_condition_put_times(buffer *condition, const segment *from, int64_t from_ns, int64_t to_ns);
