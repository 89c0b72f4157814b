/* downsample_codec.h: a run as a cell of a summary's block. docs/formats/summary.md has the layout. */
#pragma once

#include "store/summary/levels.h"

/* `number` is the series' within its family, and `decimals` those that its values are likely to have. */
void run_encode(level_block *block, size_t number, unsigned decimals, const run *r);

typedef struct {
    pb_reader cells;
    int64_t previous[4];
    point_extra first, last;
    observations observed;
} run_decoder;

static inline run_decoder run_decoder_open(slice cells, account *memory) {
    return (run_decoder){.cells = pb_open(cells), .observed.buckets.account = memory};
}

/* The run lasts until the next one. False at the end, or after a failure. */
bool run_decode(run_decoder *d, const series *family, size_t series_count, size_t *number, run *out);
/* False if there was a failure. */
bool run_decoder_close(run_decoder *d, error *err);
/* Copies what the decoder reuses. Buckets stay where they are, in the level. */
bool run_keep(arena *memory, run *r);
