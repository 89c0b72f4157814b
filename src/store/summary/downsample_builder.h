/* downsample_builder.h: joins the points of a series, or shorter downsamples of it, into the downsamples of
 * one level. */
#pragma once

#include "store/summary/downsample_codec.h"

/* Each subseries has a downsample open. If a series has more subseries than this, its downsamples only get shorter. */
#define OPEN_DOWNSAMPLES_MAX 8

/* A builder of zeros is empty once its `level` is initialised. At the end, check `failed` and free `scratch`. */
typedef struct downsample_builder {
    level_writer level;

    /* The caller may set these two before it adds anything. */
    /* Whether downsamples that overlap become one where they can. That is judged by their ends, which in a block wider
     * than an hour would be too far off to show a reset. */
    bool absorbs;
    struct downsample_builder *coarser; /* Each finished downsample is also added to this builder, unless it is NULL. */

    /* The caller sets these two before each series. */
    size_t number; /* The number of the series within its family. */
    unsigned
        decimals; /* The decimals that its values have, or more than DECIMALS_MAX if they are not short decimals. */

    downsample downsamples[OPEN_DOWNSAMPLES_MAX]; /* The open ones, which later points may still extend. */
    size_t downsample_count;
    int64_t end_ns;        /* The end of the block that they are in. */
    downsample markers;    /* The block's stale markers so far. There are none if its last time is 0. */
    observations observed; /* All that a delta histogram's open downsample has observed. It has only one open. */
    buffer scratch;
    bool failed; /* Memory has run out. */
} downsample_builder;

/* The downsamples of a series must come in order of their first time, and none may cross the end of a block. What they
 * point to must last until the series ends. */
void downsample_builder_add(downsample_builder *b, const downsample *next);
/* Does the same for a single point. A gap is left out, unless it is a stale marker. */
void downsample_builder_add_point(downsample_builder *b, const point *next);
/* Writes the open downsamples into the level. Call it after each series, or within one to keep its parts apart. */
void downsample_builder_end_series(downsample_builder *b);
