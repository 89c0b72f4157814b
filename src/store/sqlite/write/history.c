#include "store/sqlite/write/history.h"

#include "store/disk_limit.h"
#include "store/sqlite/part/gaps.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/retention.h"
#include "store/sqlite/write/transaction.h"

static bool store_records(sqlite_writer *w, partition_key of, const history *page, error *err) {
    part_writer_begin(w->part_writer, &of);
    return part_writer_copy_history(w->part_writer, page, err) && sqlite_transaction_end_part(w, err);
}

/* Each metric's name is a partition of its own, and so gets a part. */
static bool store_downsamples(sqlite_writer *w, partition_key of, const history *page, error *err) {
    for (size_t next = 0; next < page->downsample_count;) {
        of.name = page->downsamples[next].series->metric->name;
        part_writer_begin(w->part_writer, &of);
        for (size_t end = history_name_end(page, next); next < end; next++) {
            if (!part_writer_add_downsample(w->part_writer, page, &page->downsamples[next], err)) return false;
        }
        if (!sqlite_transaction_end_part(w, err)) return false;
    }
    return true;
}

static bool store_parts(sqlite_writer *w, partition_key of, const history *page, error *err) {
    switch (page->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return store_records(w, of, page, err);
    case SIGNAL_METRICS: return store_downsamples(w, of, page, err);
    }
    UNREACHABLE();
}

/* The other server lacked data before `to_ns`, unless that is 0, and so now does this one. */
static bool add_gap(sqlite_writer *w, partition_key of, gap_cause cause, int64_t to_ns, error *err) {
    if (to_ns == 0) return true;
    return gaps_add(w->db, &(part){.partition = of, .max_ns = to_ns - 1}, cause, err);
}

bool sqlite_history_store(sqlite_writer *w, const history_import *asked, error *err) {
    const history *page = asked->page;
    partition_key of = {.project = asked->project,
                        .signal = page->signal,
                        .day = history_day(page),
                        .content = PART_SUMMARY,
                        .name = SLICE("")};
    if (!disk_limit_check_min_free(w->config, err)) return false;
    bool ok = sqlite_transaction_begin(w, err) && store_parts(w, of, page, err) &&
              add_gap(w, of, GAP_ROWS_REMOVED, page->gap_end_ns, err) &&
              add_gap(w, of, GAP_SUMMARIES_REMOVED, page->header.summaries_from_ns, err);
    ok = sqlite_transaction_end(w, ok, err);
    sqlite_retention_set_next_expiry(w, 0);
    /* A failure empties the WAL too, since what that has used may be all the disk space that there is. */
    if (!ok) {
        sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, &(error){0});
    } else if (sqlite_checkpoint_is_due(w)) {
        sqlite_checkpoint_run(w, CHECKPOINT_PASSIVE, &(error){0});
    }
    return ok;
}
