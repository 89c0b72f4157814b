/* footer.h: parses the footer of a Parquet file that parquet.h wrote, which says where each column chunk is.
 *
 * Reading takes three steps: the footer, a chunk's pages (pages.h), and their values (values.h). None of them does any
 * I/O, and each is safe on any bytes: what our writer could not have made is ERR_CORRUPT. */
#pragma once

#include "base/arena.h"
#include "codec/parquet/format.h"

/* A file ends in the size of its footer, and the magic number. */
#define PARQUET_TRAILER_BYTES 8

/* Gives the size of the footer together with the trailer, for a file of `file_size` bytes that ends in `trailer`. */
bool parquet_footer_size(const char trailer[static PARQUET_TRAILER_BYTES], size_t file_size, size_t *out, error *err);

typedef struct {
    size_t first_row;
    size_t rows;            /* From 1 to PARQUET_GROUP_ROWS_MAX. */
    size_t size;            /* What its pages take when they are not compressed. */
    const uint32_t *chunks; /* Where in the footer the chunk of each field is described. */
} parquet_group;

typedef struct {
    slice bytes;
    size_t offset; /* Where the footer starts in the file. */
    const parquet_field *fields;
    size_t field_count; /* From 1 to PARQUET_COLUMNS_MAX. */
    const parquet_group *groups;
    size_t group_count, rows;
} parquet_footer;

/* Parses the schema and finds the row groups. `bytes` are the file's last, from `offset` on, and as many as
 * parquet_footer_size said. The result borrows them, and lives in `memory`. */
bool parquet_footer_parse(slice bytes, size_t offset, arena *memory, parquet_footer *out, error *err);

/* Returns the place of the field with this name, or `field_count` if there is none. */
size_t parquet_footer_find(const parquet_footer *footer, slice name);

/* What the footer says of one column chunk. */
typedef struct {
    const parquet_field *field;
    size_t rows, count;         /* `count` is of the rows that are not NULL. */
    size_t offset, stored_size; /* Where its pages are, which is within the file. */
    size_t size;                /* What they take when they are not compressed. */
    parquet_encoding encoding;
    bool is_compressed;
    /* Chunks of integers that are not all NULL have bounds. Those of PARQUET_INT64 are signed. */
    bool has_bounds;
    uint64_t least, most;
} parquet_chunk;

bool parquet_footer_chunk(const parquet_footer *footer, size_t group, size_t field, parquet_chunk *out, error *err);
