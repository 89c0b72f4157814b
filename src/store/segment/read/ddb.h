/* ddb.h: DuckDB as the reader of Parquet.
 *
 * It has one thread, which means that a statement runs in the thread that calls, at that thread's priority. */
#pragma once

#include <duckdb.h>

#include "base/buffer.h"
#include "base/cancel.h"
#include "base/mutex.h"
#include "codec/parquet/parquet.h"

#define DDB_CHUNK_ROWS 2048
#define DDB_COLUMNS_MAX 96

/* One column of a chunk. */
typedef struct {
    void *data;
    uint64_t *validity; /* A bit for each row; NULL if none is NULL. */
} ddb_vector;

#define DDB_ITEMS(vector, type) ((type *)(vector).data)

static inline bool ddb_is_set(ddb_vector v, size_t row) { return !v.validity || v.validity[row / 64] >> row % 64 & 1; }
static inline void ddb_mark_set(ddb_vector v, size_t row) { v.validity[row / 64] |= UINT64_C(1) << row % 64; }

static inline slice ddb_get_text(ddb_vector v, size_t row) {
    const duckdb_string_t *s = &DDB_ITEMS(v, duckdb_string_t)[row];
    size_t length = s->value.inlined.length;
    return (slice){length <= sizeof s->value.inlined.inlined ? s->value.inlined.inlined : s->value.pointer.ptr, length};
}

/* Borrows the text until the next chunk is asked for. The column is nullable. */
static inline void ddb_set_text(ddb_vector v, size_t row, slice text) {
    duckdb_string_t *s = &DDB_ITEMS(v, duckdb_string_t)[row];
    *s = (duckdb_string_t){.value.inlined.length = (uint32_t)text.len};
    if (text.len > sizeof s->value.inlined.inlined) {
        memcpy(s->value.pointer.prefix, text.ptr, sizeof s->value.pointer.prefix);
        s->value.pointer.ptr = (char *)text.ptr;
    } else if (text.len) {
        memcpy(s->value.inlined.inlined, text.ptr, text.len);
    }
    ddb_mark_set(v, row);
}

/* Appends an SQL string literal. The text has no NUL. */
void ddb_quote(buffer *sql, slice text);

/* An instance in memory with these settings, each a name and a value. */
bool ddb_open(const char *const settings[][2], size_t count, duckdb_database *out, error *err);
/* An instance in memory that installs nothing and spills nothing. */
bool duck_open(size_t memory_bytes, duckdb_database *out, error *err);
/* From a failed statement. Sets `*fatal` if the instance may be of no more use. Always false. */
bool duck_explain(duckdb_result *result, bool *fatal, error *err);

/* ---- duck_read.c ---- */

/* Shared between threads. It bounds memory by letting only so many statements run, in the order they come. */
typedef struct parquet_reader {
    mutex lock;
    pthread_cond_t turn;
    duckdb_database database;
    uint64_t started, finished, places;
} parquet_reader;

bool parquet_reader_open(parquet_reader *r, size_t memory_bytes, error *err);
void parquet_reader_close(parquet_reader *r);

typedef bool parquet_chunk_visitor(void *context, const ddb_vector *columns, size_t rows, error *err);

/* Streams a statement's rows. It is cancelled only between chunks, so keep it to PARQUET_STATEMENT_ROWS of a file.
 * `types` has one for each of its columns; a file that gives another is ERR_CORRUPT. */
bool parquet_reader_query(parquet_reader *r, const char *sql, const duckdb_type *types, const cancel *stop,
                          parquet_chunk_visitor *take, void *context, error *err);
#define PARQUET_STATEMENT_ROWS ((size_t)512 * 1024)

/* What DuckDB reads a column as. */
duckdb_type parquet_reader_type(parquet_type type);
