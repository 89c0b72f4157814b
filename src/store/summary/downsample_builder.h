/* downsample_builder.h: joins the points of a series, or shorter runs of it, into the runs of one level. */
#pragma once

#include "store/summary/downsample_codec.h"

/* Writers that share a series each have a run open. More than this only makes the runs shorter. */
#define OPEN_DOWNSAMPLES_MAX 8

/* Zero, with `level` begun, is an empty builder. Free `scratch` at the end. */
typedef struct downsample_builder {
    level_writer level;
    /* Runs that overlap become one where they can. That is judged by their ends, which in a block wider than an hour
     * would be too far off to show a reset. */
    bool absorbs;
    struct downsample_builder *coarser; /* If it is set, each finished run goes on to this builder. */
    downsample downsamples[OPEN_DOWNSAMPLES_MAX];
    size_t downsample_count;
    downsample markers;    /* Those of the block so far, unless its times are 0. */
    int64_t end_ns;        /* Of the block that the open runs are in. */
    observations observed; /* Of a delta histogram, which has just one run open. */
    buffer scratch;
    size_t number;     /* Of the series, within its family. */
    unsigned decimals; /* Those that its values have; past DECIMALS_MAX if they are no short decimals. */
    bool failed;
} downsample_builder;

/* A series' runs come in order of their first time, and none crosses the end of a block. What they point to must last
 * until the series ends. */
void downsample_builder_add(downsample_builder *b, const downsample *next);
void downsample_builder_add_point(downsample_builder *b, const point *next);
void downsample_builder_end_series(downsample_builder *b);
