/* batch.h: the rows of one request. A batch keeps alive all that its rows point to, and never changes once it is
 * shared. */
#pragma once

#include <stdatomic.h>

#include "model/metric.h"
#include "model/pool.h"
#include "model/signal.h"

typedef struct {
    signal_kind signal;
    project_id project;
    size_t count;
    union {
        record *records;
        point *points;
    };
    int64_t min_time_ns, max_time_ns;
    /* Row i has the sequence number first_seq + i, which the engine sets. It orders rows of the same time. */
    uint64_t first_seq;
    uint64_t *seqs; /* Rows that were read back from storage have their numbers here instead. Otherwise it is NULL. */

    account account;
    arena memory;
    pool *shared;        /* A reference to the memory that holds what other batches may point to as well. */
    size_t shared_bytes; /* How much this batch added to that memory. */
    atomic_uint references;
} batch;

/* Makes an empty batch with one reference. Its memory is charged to `from`, unless that is NULL, and an allocation
 * waits for it until the steady time `deadline_ns`. */
batch *batch_create(signal_kind signal, project_id project, budget *from, int64_t deadline_ns, error *err);
batch *batch_retain(batch *b);
/* Drops a reference, and frees the batch with its last. It does nothing if `b` is NULL. Any thread may call it. */
void batch_release(batch *b);

static inline size_t batch_bytes(const batch *b) { return sizeof *b + b->memory.size + b->shared_bytes; }
static inline uint64_t batch_seq(const batch *b, size_t row) { return b->seqs ? b->seqs[row] : b->first_seq + row; }
static inline int64_t batch_time_ns(const batch *b, size_t row) {
    return b->signal == SIGNAL_METRICS ? b->points[row].time_ns : b->records[row].time_ns;
}
