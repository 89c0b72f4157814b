/* text_table.h: writes a small Parquet table row by row, as the tables of sources and series are. For this
 * folder only. */
#pragma once

#include "store/segment/write/builder.h"

/* The caller sets `row`, and the fields and the count of rows in `table`. The rest starts as zeros. */
typedef struct text_table text_table;
struct text_table {
    parquet_table table;
    /* Gives each cell of a row to one of the functions below, in the order of the columns. */
    void (*row)(text_table *self, size_t number);
    buffer cell; /* Scratch memory for building a cell. */
    parquet_column *next_column;
    size_t place, bytes; /* The rows and the bytes of text that the current chunk has so far. */
};

void text_table_put(text_table *t, slice text);
/* Puts attributes as a JSON object. */
void text_table_put_json(text_table *t, value_walk pairs);
void text_table_put_number(text_table *t, size_t number);
/* Writes the table as one of the segment's files, and frees its memory. */
bool text_table_write(text_table *t, segment_builder *b, segment_file file, error *err);
