/* partitions.h: sets records aside by a part of their hash, so that equal keys can later be brought together one small
 * partition at a time, and on every core.
 *
 * Partitions lie in memory at first, and then in spill files. When both are full, the last partitions are given up,
 * and whatever is written to them is dropped. The caller then reads those that were kept, and makes another *pass*
 * over its input for the others:
 *
 *     do {
 *         write all records, from any number of workers;
 *         read each partition from partitions_first to before partitions_end;
 *     } while (partitions_next_pass(p));
 */
#pragma once

#include "base/parallel.h"
#include "query/query.h"

#define PARTITION_BITS 8
#define PARTITION_COUNT (1U << PARTITION_BITS)

static inline unsigned partition_of_hash(uint64_t hash) { return (unsigned)(hash >> (64 - PARTITION_BITS)); }

typedef struct partitions partitions;

/* Returns NULL if the memory is refused. It takes hardly any until something is written. */
partitions *partitions_create(const query *q);
void partitions_destroy(partitions *p);

/* The partitions that this pass keeps. The end may fall while records are being written. */
unsigned partitions_first(const partitions *p);
unsigned partitions_end(const partitions *p);

/* Whether nothing has been written in this pass. Ask it while no worker writes. */
bool partitions_are_empty(const partitions *p);

/* Empties all partitions. Returns false if every one has now had its pass. */
bool partitions_next_pass(partitions *p);

/* ---- Writing ---- */

/* One worker's end of each partition. It may copy a record that fits straight to `next`, and advance that. */
typedef struct {
    struct {
        char *next, *end;
    } open[PARTITION_COUNT];
} partition_writer;

/* Returns the writer of a worker, which lasts for this pass, or NULL if the memory is refused. */
partition_writer *partitions_writer(partitions *p, unsigned worker);

/* Appends bytes of any length. It fails with ERR_LIMIT if not even one partition can be kept. */
bool partitions_write(partition_writer *w, unsigned partition, slice bytes, error *err);

/* ---- Reading, once all workers have finished writing. Several threads may read at once. ---- */

/* Takes the whole records at the start of `*bytes`, and leaves the rest there. That is offered again with more. */
typedef bool partition_reader(void *context, slice *bytes, error *err);

/* Gives all that was written to a partition, and each worker's records in their order. It may be called again. */
bool partitions_read(const partitions *p, unsigned partition, partition_reader *take, void *context, error *err);

/* ---- Memory ---- */

/* Returns how many workers a query should plan its memory for, and how much of that it can have. */
size_t query_planned_workers(const query *q);
size_t query_memory_room(const query *q);

/* Whether more than so many quarters of the memory for all queries are in use. */
bool query_memory_is_fuller_than(const query *q, unsigned quarters);
