/* format.h: the part of Parquet that the writer and the reader share. The numbers are those of parquet.thrift, and
 * files hold them.
 *
 * A table is flat. Each column chunk is one page of data in the first version, after one of the dictionary if it has
 * that, and is either compressed with zstd or not at all. */
#pragma once

#include "base/error.h"

#define PARQUET_MAGIC "PAR1"
#define PARQUET_COLUMNS_MAX 96
#define PARQUET_GROUP_ROWS_MAX ((size_t)131072)

typedef enum {
    PARQUET_BOOL,
    PARQUET_UINT8,
    PARQUET_INT32, /* The values must not be negative. */
    PARQUET_UINT32,
    PARQUET_INT64,
    PARQUET_UINT64,
    PARQUET_DOUBLE,
    PARQUET_UUID,
    PARQUET_TEXT, /* The values must be valid UTF-8. */
    PARQUET_BYTES,
} parquet_type;
#define PARQUET_TYPES 10
#define PARQUET_UUID_BYTES 16

typedef struct {
    const char *name;
    parquet_type type;
    bool nullable;
} parquet_field;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    ENCODING_DELTA = 5,
    ENCODING_DELTA_LENGTH = 6,
    ENCODING_DICTIONARY = 8,
    ENCODING_SPLIT = 9,
} parquet_encoding;

/* The shape of ENCODING_DELTA, in values. */
#define DELTA_BLOCK 256
#define DELTA_MINIBLOCKS 8
#define DELTA_MINIBLOCK (DELTA_BLOCK / DELTA_MINIBLOCKS)

enum { CODEC_NONE = 0, CODEC_ZSTD = 6 };
enum { PAGE_DATA = 0, PAGE_DICTIONARY = 2 };

/* How a type is stored, and named in a file's schema. */
typedef struct {
    unsigned physical;
    unsigned converted; /* It is CONVERTED_NONE if the physical type says all. */
    size_t size;        /* The bytes of a number in the plain encoding. It is 0 for a boolean, and what is no number. */
    bool is_integer, is_byte_array;
} parquet_storage;
#define CONVERTED_NONE 255

extern const parquet_storage parquet_storage_of[PARQUET_TYPES];

#define parquet_malformed(err, what) error_fail(err, ERR_CORRUPT, "%s is malformed", what)
