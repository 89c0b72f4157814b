/* floor.h: measures the floor, which is the least that ingest could cost. It is the CPU time to inflate a request and
 * walk every protobuf field with the server's own inflater and reader, storing nothing. */
#pragma once

#include "harness/options.h"

typedef struct {
    /* These are CPU seconds per million rows: for the floor, for its inflating alone, and for building the requests. */
    double floor, inflate, generator;
    double wire_bytes, plain_bytes; /* These are bytes per row, after and before compression. */
} floor_figures;

/* Measures the floor of the workload's first `rows` rows, with the batch size and compression of the options. The floor
 * is the median of three passes. */
bool floor_measure(const workload *w, const options *o, uint64_t rows, floor_figures *out, error *err);
