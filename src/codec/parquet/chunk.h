/* chunk.h: one column of one row group, as pages. For this folder only. */
#pragma once

#include <zstd.h>

#include "codec/parquet/dictionary.h"
#include "codec/parquet/encode.h"
#include "codec/parquet/thrift.h"

/* What has suited a column so far. Zero knows nothing. */
typedef struct {
    size_t trusted; /* For how many more values. */
    encoding encoding;
    bool compresses;
} chunk_choice;

/* Zero, with `zstd` and `codes`, is ready. */
typedef struct {
    ZSTD_CCtx *zstd;
    uint64_t *codes; /* Room for a row group's. */
    parquet_dictionary numbers;
    buffer page, compressed;
} chunk_writer;

typedef struct {
    const parquet_field *field;
    parquet_column *column;
    chunk_choice *habit;
    size_t rows;
    size_t offset; /* In the file. */
} chunk;

/* Appends the pages to `out`, and a ColumnChunk to `footer`. Returns their size before compression. */
size_t chunk_write(chunk_writer *w, const chunk *c, buffer *out, buffer *footer);

/* Parquet's number for the way that a type is stored. */
unsigned chunk_physical_type(parquet_type type);
