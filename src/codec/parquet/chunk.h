/* chunk.h: writes a column chunk, which is one column of one row group, as pages. For this folder only. */
#pragma once

#include <zstd.h>

#include "codec/parquet/dictionary.h"
#include "codec/parquet/encode.h"
#include "codec/parquet/thrift.h"

/* The encoding that won a column's last trial. With a choice of zeros, the next chunk is a trial. */
typedef struct {
    size_t values_left; /* How many more values are written before the next trial. */
    parquet_encoding encoding;
    bool compresses; /* Whether zstd made the last page smaller. */
} chunk_choice;

/* Scratch memory that all columns share. The caller sets `zstd` and `codes`, and the rest starts as zeros. */
typedef struct {
    ZSTD_CCtx *zstd;
    uint64_t *codes; /* An array with an item for each row of a row group. */
    parquet_dictionary numbers;
    buffer page, compressed;
} chunk_writer;

typedef struct {
    const parquet_field *field;
    parquet_column *column;
    chunk_choice *choice;
    size_t rows;
    size_t offset; /* Where the chunk will start in the file. */
} column_chunk;

/* Appends the pages to `out` and a ColumnChunk to `footer`, and returns the size of the pages before compression. A
 * lack of memory is remembered in those buffers. */
size_t chunk_write(chunk_writer *w, const column_chunk *c, buffer *out, buffer *footer);
