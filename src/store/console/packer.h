/* packer.h: turns rows into the cells of a MESSAGE_ROWS. */
#pragma once

#include "store/console/channel.h"

#define PACKER_SEEN_SLOTS 256

/* The cells of a source or of a series are made only once in a message. This remembers which row has them. */
typedef struct {
    hash128 id;
    uint64_t row; /* It counts all the rows that were packed, from 1. */
} packer_seen;

typedef struct {
    signal_kind signal;
    cell_kind kinds[VIEW_COLUMNS_MAX]; /* These are the cells that each row gives. */
    size_t kind_count;
    cell_scratch scratch;

    buffer cells;
    uint32_t count;  /* How many rows `cells` holds. */
    uint64_t packed; /* How many rows have been added in all. */
    packer_seen sources[PACKER_SEEN_SLOTS], series[PACKER_SEEN_SLOTS];
} packer;

/* `columns` has a bit for each of the view's columns that is wanted. */
void packer_init(packer *p, signal_kind signal, uint64_t columns, account *memory);
void packer_free(packer *p);

/* Adds a point or a record, and copies what it needs of it. The packer must not be full. */
void packer_add(packer *p, const void *row);
bool packer_is_full(const packer *p);
/* Queues a message of the rows so far, after `header` with their count filled in, and starts the next. It fails if
 * memory has been refused since the last call. */
bool packer_flush(packer *p, rows_message header, console_channel *to, error *err);
