/* rows.h: some rows of a view, as the columns that go to the worker in one message.
 *
 * A column has entries and codes, as a block's does (model/block/column.h), so a value that rows share is sent once.
 * CODE_ABSENT is NULL. Its entries are texts, or else the eight bytes of an integer or a double. The worker uses a
 * message where it lies, and copies nothing. */
#pragma once

#include "store/console/view_request.h"

/* A message should have about this size, which a socket's buffer holds and a core's cache too. */
#define ROWS_MESSAGE_BYTES (128 * KIB)

static inline bool sql_type_is_text(sql_type type) { return type == SQL_TEXT || type == SQL_JSON; }

/* ---- Writing ---- */

typedef struct {
    bool is_text;
    buffer codes; /* A uint16_t for each row. It stays empty if row i has the entry i + 1. */
    buffer data;  /* The entries, one after another. */
    buffer ends;  /* For texts, a uint32_t for each entry. */
} column_writer;

typedef struct {
    column_writer columns[VIEW_COLUMNS_MAX]; /* One for each column that is wanted, in the view's order. */
    size_t column_count;
    size_t count; /* How many rows it has. A column may have more, which are ignored. */
} rows_writer;

void rows_writer_init(rows_writer *w, const view_request *request, account *memory);
void rows_writer_free(rows_writer *w);
/* Starts a message. */
void rows_writer_clear(rows_writer *w);
/* Returns how many bytes rows_writer_put appends. */
size_t rows_writer_size(const rows_writer *w);
/* Fails if memory has been refused. */
bool rows_writer_ok(const rows_writer *w, error *err);
void rows_writer_put(const rows_writer *w, buffer *out);

/* Makes an entry of the text that has been appended to `data` since the last, and returns its code. */
static inline uint16_t column_writer_end_text(column_writer *c) {
    uint32_t end = (uint32_t)c->data.len;
    BUFFER_PUSH(&c->ends, end);
    return (uint16_t)(BUFFER_COUNT(&c->ends, uint32_t) - 1);
}

/* Returns the code of a cell, for which it adds an entry unless that is NULL. */
static inline uint16_t column_writer_add(column_writer *c, value cell) {
    if (cell.type == VALUE_EMPTY) return CODE_ABSENT;
    if (c->is_text) {
        buffer_append(&c->data, value_data(cell));
        return column_writer_end_text(c);
    }
    BUFFER_PUSH(&c->data, cell.integer);
    return (uint16_t)(BUFFER_COUNT(&c->data, int64_t) - 1);
}

/* ---- Reading ---- */

typedef struct {
    size_t count;                           /* From 1 to BLOCK_ROWS_MAX. */
    value_column columns[VIEW_COLUMNS_MAX]; /* By their places in the view. Each has texts or integers. */
} view_rows;

/* Gives the wanted columns of what rows_writer_put has appended, which must be aligned to 8 bytes. They borrow from it.
 * It comes from the server, so only its sizes are checked. */
bool rows_read(slice message, uint64_t columns, view_rows *out, error *err);
