/* scan_worker.h: runs an engine's part of engine_scan_blocks on the idle cores, and does all the rest of it.
 *
 * An engine has only to find what may be in the scan, and to give that to a worker: as blocks, as single rows, or as
 * the aggregates of a summary. The worker applies the range, the role and the filter, and feeds the sink. It recruits
 * more workers once there turn out to be many rows to read. */
#pragma once

#include "base/parallel.h"
#include "model/block/record_block.h"
#include "model/filter/match.h"
#include "store/scan_spec.h"

typedef struct scan_team scan_team;

/* One thread's share of a scan. An engine may read the first four members. */
typedef struct {
    unsigned number;
    scan scan; /* This copy has caveats of its own, which are added to the scan's at the end. */
    const block_request *request;
    matcher matcher;

    scan_team *team;
    scan_caveats caveats;
    record_block pending; /* The rows or aggregates that have yet to fill a block. */
} scan_worker;

/* Runs in each worker, and takes pieces of the scan from `context` until none are left. It must call scan_worker_flush
 * before it frees what it has lent to the worker, and so before it returns true. */
typedef bool scan_work(void *context, scan_worker *w, error *err);

/* What an engine knows of a scan before it begins. It is 0 where that is nothing. */
typedef struct {
    uint64_t rows;          /* About how many rows the range has. */
    int64_t min_ns, max_ns; /* The times of the first and the last of them. */
} scan_extent;

/* Runs the scan, and returns when all its workers have. Only worker 0, which is the calling thread, runs unless
 * `may_share` is set. If the deadline passes, the error says how much of the extent was done. */
bool scan_workers_run(const scan *s, const block_spec *spec, scan_extent extent, bool may_share, scan_work *work,
                      void *context, error *err);

/* Fails if the scan is cancelled or another worker has failed. The functions below call it for each block. */
bool scan_worker_check(const scan_worker *w, error *err);

/* Counts rows of the extent as done, whether they were read, summarised or ruled out. */
void scan_worker_count_done(scan_worker *w, uint64_t rows);

/* Gives a block, of which only the rows from `from_ns` to before `to_ns` count. That range is within the scan's. If
 * `all_match`, the engine knows that the filter matches every row that has the request's role. */
bool scan_worker_give_block(scan_worker *w, column_block *b, int64_t from_ns, int64_t to_ns, bool all_match,
                            error *err);

/* Gives a row that has at least the fields and attributes that the request and the filter look at. */
bool scan_worker_give_row(scan_worker *w, const record *row, uint64_t seq, record_lifetime lifetime, error *err);

/* A stored aggregate, which the engine has matched against the range, the role and the filter. */
typedef struct {
    const record *group_key; /* It has the fields and the keys that the request asks for. */
    record_lifetime lifetime;
    aggregate rows;
    slice encoded_sketch;
    /* The threshold for which the Apdex counts were made. If the request has another, they are estimated from the
     * sketch instead, and the scan's caveats say so. */
    int64_t apdex_ns;
    bool sketch_lasts; /* The sketch stays where it is until the worker is flushed, so it need not be copied. */
} stored_aggregate;

/* Gives an aggregate, which the request must take. For AGGREGATES_WEIGHTS, that of sampled spans needs its `weight`. */
bool scan_worker_give_aggregate(scan_worker *w, stored_aggregate *stored, error *err);

/* Passes on the rows and aggregates that the worker still holds. Even if it fails, the worker then borrows nothing. */
bool scan_worker_flush(scan_worker *w, error *err);
/* Drops them instead, after a failure. */
void scan_worker_discard(scan_worker *w);
