/* downsample_codec.h: a run as a cell of a summary's block. docs/formats/summary.md has the layout. */
#pragma once

#include "store/summary/levels.h"

/* `number` is the series' within its family, and `decimals` those that its values are likely to have. */
void downsample_encode(level_block *block, size_t number, unsigned decimals, const downsample *r);

typedef struct {
    pb_reader cells;
    int64_t previous[4];
    point_extra first, last;
    observations observed;
} downsample_decoder;

static inline downsample_decoder downsample_decoder_open(slice cells, account *memory) {
    return (downsample_decoder){.cells = pb_open(cells), .observed.buckets.account = memory};
}

/* The run lasts until the next one. False at the end, or after a failure. */
bool downsample_decode(downsample_decoder *d, const series *family, size_t series_count, size_t *number,
                       downsample *out);
/* False if there was a failure. */
bool downsample_decoder_close(downsample_decoder *d, error *err);
/* Copies what the decoder reuses. Buckets stay where they are, in the level. */
bool downsample_keep(arena *memory, downsample *r);
