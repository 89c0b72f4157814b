/* number_sketch.h: any finite numbers, counted in the logarithmic buckets of model/sketch.h.
 *
 * One such sketch covers 63 doublings, and doubles have 2,098 on either side of zero. So this is a list of them, with
 * one for each *band* of buckets that has a number. Most data need one band, or two with zero. */
#pragma once

#include "model/sketch.h"

/* A sketch of all zeros is empty. */
typedef struct {
    struct sketch_band *lowest;
} number_sketch;

/* These two return false if `memory` refuses. */
bool number_sketch_add(number_sketch *s, arena *memory, double number, uint64_t weight);
bool number_sketch_merge(number_sketch *s, arena *memory, pb_reader *encoded);

void number_sketch_encode(const number_sketch *s, buffer *out);

/* Returns the number of this rank, counting weights from the lowest number, to within 0.87%. */
double number_sketch_at_rank(number_sketch *s, uint64_t rank);
