/* point_packer.h: makes the columns of the view `metrics` from single points. */
#pragma once

#include "store/console/rows.h"

#define POINT_PACKER_SLOTS 256

/* The cells of a source or of a series are made only once in a message. This remembers which row has them. */
typedef struct {
    hash128 id;
    uint64_t row; /* It counts all the rows that were packed, from 1. */
} packed_row;

typedef struct {
    const view_request *request;
    rows_writer rows; /* The caller clears it once it has sent it. */
    cell_scratch scratch;
    uint64_t packed; /* How many rows have been added in all. */
    packed_row sources[POINT_PACKER_SLOTS], series[POINT_PACKER_SLOTS];
} point_packer;

void point_packer_init(point_packer *p, const view_request *request, account *memory);
void point_packer_free(point_packer *p);

/* Adds a point to a packer that is not full, and copies what it needs of it. `id` is for VIEW_ROW_ID. */
bool point_packer_add(point_packer *p, const point *row, uint64_t id, error *err);
bool point_packer_is_full(const point_packer *p);
