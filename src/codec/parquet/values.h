/* values.h: decodes the values of a column chunk, from its pages.
 *
 * There are two forms. Values *by row* are an array with an item for each row, which is zero where the row is NULL.
 * *Coded* values are a list of entries, and a code for each row that says which is its value. The entries are the
 * chunk's dictionary, or else its values in order, so that form copies no text of a row.
 *
 * Results live in `memory`, and texts borrow the pages too. `scratch` may be reset as soon as a function returns. */
#pragma once

#include "codec/parquet/pages.h"

typedef struct {
    arena *memory, *scratch;
} parquet_arenas;

/* ---- By row ---- */

/* Gives booleans, integers or the bits of doubles. */
bool parquet_decode_numbers(const parquet_pages *p, parquet_arenas in, uint64_t **out, error *err);
/* Gives booleans or integers, none of which may be above `most`. */
bool parquet_decode_bytes(const parquet_pages *p, uint8_t most, parquet_arenas in, uint8_t **out, error *err);
/* Gives PARQUET_UUID_BYTES for each row. */
bool parquet_decode_uuids(const parquet_pages *p, parquet_arenas in, uint8_t **out, error *err);
bool parquet_decode_texts(const parquet_pages *p, parquet_arenas in, slice **out, error *err);

/* ---- Coded ---- */

/* A code is 16 bits, so a chunk that is decoded in this form has at most so many rows. */
#define PARQUET_CODED_ROWS_MAX UINT16_MAX

/* Code 0 stands for NULL. Its entry is there, as the number 0 or an empty text. */
typedef struct {
    /* It is NULL if no row is NULL and each has an entry of its own, so that row i has code i + 1. */
    const uint16_t *codes;
    size_t entry_count; /* It counts code 0. */
    uint64_t *numbers;  /* The entries of booleans, integers or doubles. */
    const char *bytes;  /* Those of texts, one after another, followed by PARQUET_PADDING bytes. */
    uint32_t *ends;     /* Where in `bytes` each ends. */
} parquet_coded;

/* The chunk must not be of UUIDs. */
bool parquet_decode_coded(const parquet_pages *p, parquet_arenas in, parquet_coded *out, error *err);
