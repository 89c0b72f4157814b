/* repair.h: finds out how much of an insert is stored, and completes its summaries from its rows.
 *
 * An insert is many parts, one for each shard, partition and table, and each is committed by itself. Deduplication
 * tokens do not make it whole. A table that is not replicated notes a token before it commits the part, so a crash or a
 * failure in between has every retry dropped. It also forgets old tokens, and does not sync them. So each part tells
 * which insert it came from: rows and exceptions by `batch`, and summaries by their writer's high-water mark. */
#pragma once

#include "store/clickhouse/schema.h"

/* One block however large, so that a body that is cut short stores nothing, and a retry has the same parts. */
#define CH_INSERT_SETTINGS                                                                                             \
    "&async_insert=0&distributed_foreground_insert=1&parallel_distributed_insert_select=0&max_threads=1"               \
    "&max_insert_threads=1&max_partitions_per_insert_block=0&max_block_size=100000000"                                 \
    "&max_insert_block_size=100000000&min_insert_block_size_rows=100000000&min_insert_block_size_bytes=0"              \
    "&deduplicate_blocks_in_dependent_materialized_views=1&materialize_statistics_on_insert=0"

typedef struct {
    uint64_t rows;
    int64_t min_time_ns, max_time_ns;
} ch_extent;

typedef struct {
    signal_kind signal;
    uint64_t batch;
    ch_extent extent;
} ch_insert;

typedef struct {
    bool has_nothing, has_rows, is_whole; /* `has_rows` means all of them. */
} ch_progress;

/* Has every replica that is up fetch all the rows that its shard has stored. It fails if one cannot do so within a
 * second; the fetching goes on, so a later call may succeed. `patience` has the `may_go_on`, here and below. */
bool ch_sync_replicas(ch_link *link, ch_call patience, error *err);

/* What it finds is stored. What it does not find is missing only if no attempt at the insert is running, and
 * ch_sync_replicas has succeeded since the last one ended. */
bool ch_find_progress(ch_link *link, ch_call patience, const ch_insert *insert, ch_progress *out, error *err);

/* Ends an INSERT ... SELECT of the insert's rows, so that it stores those that are missing, and feeds no view. */
void ch_put_missing_rows(ch_statement *s, const ch_link *link, const ch_insert *insert);

/* Gives the summaries and the exceptions what they lack of the stored rows. Several servers may do so at once. */
bool ch_complete_views(ch_link *link, ch_call patience, const ch_insert *insert, error *err);
