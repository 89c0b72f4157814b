/* downsample_codec.h: encodes a downsample as a cell of a summary's block, and decodes it. docs/formats/summary.md has
 * the bytes. */
#pragma once

#include "store/summary/levels.h"

/* Appends a cell to the block. `number` is that of the series within its family. `decimals` is how many its values are
 * likely to have, which affects only the size. A lack of memory is remembered in the block's buffer. */
void downsample_encode(level_block *block, size_t number, unsigned decimals, const downsample *d);

typedef struct {
    pb_reader cells;
    int64_t previous[4]; /* As in level_block. */
    /* The decoded downsample points to these. */
    point_extra first, last;
    observations observed;
} downsample_decoder;

/* Borrows the cells of one block. The decoder must be closed. */
static inline downsample_decoder downsample_decoder_open(slice cells, account *memory) {
    return (downsample_decoder){.cells = pb_open(cells), .observed.buckets.account = memory};
}

/* Decodes the next downsample, which is valid until the next call, and sets the place of its series in `family`.
 * Returns false at the end, and also after a failure, which downsample_decoder_close reports. */
bool downsample_decode(downsample_decoder *d, const series *family, size_t series_count, size_t *number,
                       downsample *out);
/* Frees the decoder. It fails if a cell was malformed (ERR_CORRUPT) or memory ran out. */
bool downsample_decoder_close(downsample_decoder *d, error *err);
/* Makes a decoded downsample outlast its decoder, by copying what that reuses into `memory`. Encoded buckets still
 * point into the cells. Returns false without memory. */
bool downsample_keep(arena *memory, downsample *d);
