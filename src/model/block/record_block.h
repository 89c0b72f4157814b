/* record_block.h: makes a block of rows that are records in memory, such as those of the head, SQLite and ClickHouse.
 *
 * Add rows until it is full, open it, use the block, and clear it for the next rows. It holds either single rows or
 * aggregates, never both. Whatever it borrows must last until it is cleared. A lack of memory is remembered, and
 * record_block_open reports it. */
#pragma once

#include "model/block/block.h"

/* So many records, with the columns that are made of them, stay in the cache. */
#define RECORD_BLOCK_ROWS ((size_t)4096)
#define RECORD_BLOCK_COPIED_BYTES MIB

typedef struct {
    column_block block;
    signal_kind signal;
    buffer rows, seqs, aggregates, sketches, times; /* Each has an item for each row, or is empty. */
    arena copies, columns;
    record timed; /* The latest group key that was asked for, with its own time. */
} record_block;

void record_block_init(record_block *r, signal_kind signal, account *memory);
void record_block_free(record_block *r);

static inline size_t record_block_count(const record_block *r) { return BUFFER_COUNT(&r->rows, const record *); }
static inline bool record_block_is_full(const record_block *r) {
    return record_block_count(r) == RECORD_BLOCK_ROWS || r->copies.size >= RECORD_BLOCK_COPIED_BYTES || r->rows.failed;
}

/* How much of a record lasts until the block is cleared. The block copies the rest. A source must always last. */
typedef enum {
    LASTS_WHOLE,
    LASTS_BUT_FOR_ITS_TIME, /* It is the key of a group, and serves for each of that group's steps in turn. */
    LASTS_BUT_FOR_ITSELF,   /* Its texts and attributes last, but not the record, nor its array of attributes. */
    LASTS_NOT,
} record_lifetime;

/* Adds a row to a block that is not full. */
void record_block_add(record_block *r, const record *row, uint64_t seq, record_lifetime lifetime);

/* Adds a row that stands for a group, to a block that is not full. It copies the aggregate, and the sketch
 * unless that lasts until the block is cleared. */
void record_block_add_aggregate(record_block *r, const record *group_key, record_lifetime lifetime,
                                const aggregate *rows, slice encoded_sketch, bool sketch_lasts);

/* Returns the block of the rows that have been added, of which there is at least one, or NULL on failure. */
column_block *record_block_open(record_block *r, error *err);
void record_block_clear(record_block *r);
