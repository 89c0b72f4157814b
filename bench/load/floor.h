/* floor.h: the least that ingest could cost: inflating a request and walking every protobuf field, storing nothing,
 * with the server's own inflater and reader. */
#pragma once

#include "harness/options.h"

typedef struct {
    /* CPU seconds per million rows. */
    double floor, inflate, generator;
    double wire_bytes, plain_bytes; /* Per row. */
} floor_figures;

/* Of the workload's first `rows` rows, in requests as the options describe them: the median of three passes. */
bool floor_measure(const workload *w, const options *o, uint64_t rows, floor_figures *out, error *err);
