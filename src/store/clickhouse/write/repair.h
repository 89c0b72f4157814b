/* repair.h: finds out how much of an insert is stored, and completes its summaries from its rows.
 *
 * An insert makes many parts, one for each shard, partition and table, and each is committed by itself. Deduplication
 * tokens do not make it whole. A table that is not replicated records a token before it commits the part, so after a
 * crash or a failure in between it drops every retry. It also forgets old tokens, and does not sync them.
 *
 * So each part tells which insert it came from. Rows and exceptions have the insert's number in the column `batch`. A
 * summary has a *high-water mark* beside its cells: a row with the number of the writer's last insert. */
#pragma once

#include "store/clickhouse/db/schema.h"

/* These make an insert one block, however large. So a body that is cut short stores nothing, and a retry makes the same
 * parts as the first attempt. */
#define CH_INSERT_SETTINGS                                                                                             \
    "&async_insert=0&distributed_foreground_insert=1&parallel_distributed_insert_select=0&max_threads=1"               \
    "&max_insert_threads=1&max_partitions_per_insert_block=0&max_block_size=100000000"                                 \
    "&max_insert_block_size=100000000&min_insert_block_size_rows=100000000&min_insert_block_size_bytes=0"              \
    "&deduplicate_blocks_in_dependent_materialized_views=1&materialize_statistics_on_insert=0"

/* How many rows an insert has, and their range of times. It is stored as part of a ch_receipt. */
typedef struct {
    uint64_t rows;
    int64_t min_time_ns, max_time_ns;
} ch_insert_extent;

typedef struct {
    signal_kind signal;
    uint64_t batch; /* Its number: see CH_BATCH_COUNTER_BITS. */
    ch_insert_extent extent;
} ch_insert;

/* How much of an insert is stored. */
typedef struct {
    bool has_nothing;
    bool has_rows; /* All of its rows are stored. */
    bool is_whole; /* All of its rows are stored, and so are their cells and their exceptions. */
} ch_progress;

/* Has every replica that is up fetch all the rows that its shard has stored. It fails if one cannot do so within a
 * second; the fetching goes on, so a later call may succeed. */
bool ch_sync_replicas(ch_link *link, ch_call base, error *err);

/* Looks an insert up. What it finds is stored for certain. What it does not find is missing for certain only if no
 * attempt at the insert is running, and ch_sync_replicas has succeeded since the last one ended. */
bool ch_find_progress(ch_link *link, ch_call base, const ch_insert *insert, ch_progress *out, error *err);

/* Ends an INSERT ... SELECT of the insert's rows, so that it stores only those that are missing, and feeds no view. */
void ch_put_missing_rows(ch_statement *s, const ch_link *link, const ch_insert *insert);

/* Gives the summaries and the exceptions what they lack of the stored rows. Several servers may do so at once. It fails
 * unless the insert is whole afterwards. */
bool ch_complete_views(ch_link *link, ch_call base, const ch_insert *insert, error *err);
