/* packer.h: makes the cells of a MESSAGE_ROWS. */
#pragma once

#include "store/console/channel.h"

#define PACKER_SEEN_SLOTS 256

/* A row of this message that has a source's or a series' cells, which are made only once. */
typedef struct {
    hash128 id;
    uint64_t row; /* Among all that were packed, from 1. */
} packer_seen;

typedef struct {
    signal_kind signal;
    cell_kind kinds[VIEW_COLUMNS_MAX];
    size_t kind_count;
    cell_scratch room;

    buffer cells;
    uint32_t count; /* Of the rows in `cells`. */
    uint64_t packed;
    packer_seen sources[PACKER_SEEN_SLOTS], series[PACKER_SEEN_SLOTS];
} packer;

/* `columns` has a bit for each of the view's that is wanted. */
void packer_init(packer *p, signal_kind signal, uint64_t columns, account *memory);
void packer_free(packer *p);

/* `row` is a point or a record. */
void packer_add(packer *p, const void *row);
bool packer_is_full(const packer *p);
/* Queues the rows so far, after `header` with their count, and starts again. False if memory was refused. */
bool packer_ship(packer *p, rows_message header, channel *to, error *err);
