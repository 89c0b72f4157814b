/* unpack.h: the loops that decoding spends its time in, for each kind of processor. For this folder only. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Codes are written eight at a time, so an array of them needs room for this many more than it has. */
#define UNPACK_SPARE_CODES 8

typedef struct {
    /* Adds up a whole miniblock of deltas, each of `width` bits plus `least`, which follow the value `last`. Returns
     * its last value. It may read PARQUET_PADDING bytes past them. */
    uint64_t (*add_deltas)(const char *packed, unsigned width, uint64_t least, uint64_t last, uint64_t *out);
    /* Gives the rows whose bits are set the `dense` codes, in order, and the others 0. Both arrays have spare codes. */
    void (*spread_codes)(const uint64_t *present, size_t rows, const uint16_t *dense, uint16_t *out);
} unpacker;

extern const unpacker unpacker_portable;
/* Returns the quickest that this processor can run. */
const unpacker *unpacker_best(void);

/* Gives the rows whose bits are set the codes from 1 on, and the others 0. `out` has spare codes. */
void unpack_row_numbers(const uint64_t *present, size_t rows, uint16_t *out);
