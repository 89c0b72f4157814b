/* ddb.h: helpers for DuckDB's C API, which has the prefix duckdb_ to itself. */
#pragma once

#include <duckdb.h>

#include "base/buffer.h"

/* DuckDB hands over rows in chunks of at most this many. */
#define DDB_CHUNK_ROWS 2048

/* One column of a chunk. */
typedef struct {
    void *data;
    uint64_t *validity; /* A bit for each row that is not NULL. The pointer may be NULL if no row is. */
} ddb_vector;

static inline ddb_vector ddb_chunk_vector(duckdb_data_chunk chunk, size_t column) {
    duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, column);
    return (ddb_vector){.data = duckdb_vector_get_data(vector), .validity = duckdb_vector_get_validity(vector)};
}

#define DDB_ITEMS(vector, type) ((type *)(vector).data)

/* DuckDB holds a UUID as a signed number, with the top bit flipped so that it sorts like its bytes. */
#define UUID_SIGN (UINT64_C(1) << 63)

/* A row is set if it is not NULL. */
static inline bool ddb_is_set(ddb_vector v, size_t row) { return !v.validity || v.validity[row / 64] >> row % 64 & 1; }
static inline void ddb_mark_set(ddb_vector v, size_t row) { v.validity[row / 64] |= UINT64_C(1) << row % 64; }

/* The result points into the chunk. */
static inline slice ddb_get_text(ddb_vector v, size_t row) {
    const duckdb_string_t *s = &DDB_ITEMS(v, duckdb_string_t)[row];
    size_t length = s->value.inlined.length;
    return (slice){length <= sizeof s->value.inlined.inlined ? s->value.inlined.inlined : s->value.pointer.ptr, length};
}

/* Borrows the text until DuckDB asks for the next chunk. The vector must have its `validity`. */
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

/* Appends an SQL string literal. The text must have no NUL. */
void ddb_quote(buffer *sql, slice text);

/* Starts an instance in memory with these settings, each a name and a value. */
bool ddb_open(const char *const settings[][2], size_t count, duckdb_database *out, error *err);
