#include "store/sqlite/write/append.h"

#include <inttypes.h>
#include <stdlib.h>
#include <time.h>

#include "base/logger.h"
#include "store/disk_limit.h"
#include "store/retention.h"
#include "store/sqlite/db/receipt_table.h"
#include "store/sqlite/part/gaps.h"
#include "store/sqlite/write/checkpoint.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/maintenance.h"
#include "store/sqlite/write/stats.h"
#include "store/sqlite/write/transaction.h"
#include "store/watermark.h"

struct sqlite_appender {
    int64_t next_seq; /* After a failed commit, this is ahead of the number in the database. */
    watermark_file acknowledged;
};

struct sqlite_appender *sqlite_append_create(void) {
    return calloc(1, sizeof(struct sqlite_appender));
}

void sqlite_append_destroy(struct sqlite_appender *appender) {
    if (!appender) return;
    watermark_close(&appender->acknowledged);
    free(appender);
}

/* ---- Sequence numbers ---- */

bool sqlite_append_load_sequence(sqlite_writer *w, error *err) {
    return db_number(w->db, "SELECT next_seq FROM counters", &w->appender->next_seq, err);
}

static bool store_sequence(sqlite_writer *w, error *err) {
    assert(db_transaction_of(w->db) == DB_WRITE_TRANSACTION);
    return db_run(DB_QUERY(w->db, "UPDATE counters SET next_seq = ?", w->appender->next_seq), err);
}

/* SQLite cannot tell a WAL that is cut short, damaged or gone from one that a crash has ended there. */
bool sqlite_append_check_watermark(sqlite_writer *w, error *err) {
    struct sqlite_appender *appender = w->appender;
    watermark_open(&appender->acknowledged, w->config->disk, w->config->dir);
    const watermark *mark = &appender->acknowledged.mark;
    int64_t acknowledged_seq = (int64_t)mark->next_seq;
    if (acknowledged_seq <= appender->next_seq) return true;

    log_error("%s lacks up to %" PRId64 " rows that were acknowledged, as when its -wal file is cut short, damaged or "
              "removed; they are lost, and answers say so until `pintail check --accept-losses`",
              w->path, acknowledged_seq - appender->next_seq);
    appender->next_seq = acknowledged_seq;
    bool ok =
        sqlite_transaction_begin(w, err) && gaps_add_lost_wal(w->db, mark->until_ns, err) && store_sequence(w, err);
    if (!sqlite_transaction_end(w, ok, err)) return error_wrap(err, "note the loss");
    return true;
}

/* ---- Sorting rows into parts ---- */

/* Neighbouring rows of a batch that belong to the same partition. */
typedef struct {
    const batch *rows;
    const slice *name;
    int64_t day;
    uint32_t first, end;
} row_range;

static void list_ranges(const batch *b, buffer *out) {
    static const slice no_name = SLICE_INIT("");
    assert(b->count > 0);
    row_range range = {0};
    for (uint32_t i = 0; i < b->count; i++) {
        const slice *name = b->signal == SIGNAL_METRICS ? &b->points[i].series->metric->name : &no_name;
        int64_t day = batch_time_ns(b, i) / DAY_NS;
        if (i == 0 || name != range.name || day != range.day) {
            if (i > 0) BUFFER_PUSH(out, range);
            range = (row_range){.rows = b, .name = name, .day = day, .first = i};
        }
        range.end = i + 1;
    }
    BUFFER_PUSH(out, range);
}

static int compare_partitions(const row_range *a, const row_range *b) {
    if (a->rows->project != b->rows->project) return COMPARE(a->rows->project, b->rows->project);
    if (a->rows->signal != b->rows->signal) return COMPARE(a->rows->signal, b->rows->signal);
    if (a->day != b->day) return COMPARE(a->day, b->day);
    return slice_compare(*a->name, *b->name);
}

static int by_partition_and_arrival(const void *left, const void *right) {
    const row_range *a = left, *b = right;
    int order = compare_partitions(a, b);
    return order ? order : COMPARE(a->rows->first_seq + a->first, b->rows->first_seq + b->first);
}

static void begin_part(sqlite_writer *w, const row_range *range) {
    partition_key partition = {
        .project = range->rows->project,
        .signal = range->rows->signal,
        .day = range->day,
        .content = PART_ROWS,
        .name = *range->name,
    };
    part_writer_begin(w->part_writer, &partition);
}

/* Writes the rows of each partition as few parts as will hold them. The ranges are sorted. */
static bool write_ranges(sqlite_writer *w, const buffer *ranges, error *err) {
    const row_range *all = BUFFER_ITEMS(ranges, row_range), *end = all + BUFFER_COUNT(ranges, row_range);
    size_t max_weight = sqlite_disk_space_step_bytes(w); /* Eviction writes what it keeps of a part in one step. */
    bool has_part = false;
    for (const row_range *range = all; range < end; range++) {
        const batch *b = range->rows;
        bool ends_partition = range + 1 == end || compare_partitions(range, range + 1) != 0;
        for (size_t i = range->first; i < range->end; i++) {
            if (!has_part) begin_part(w, range);
            has_part = true;
            if (b->signal == SIGNAL_METRICS) {
                part_writer_add_point(w->part_writer, &b->points[i], b->first_seq + i);
            } else {
                part_writer_add_record(w->part_writer, &b->records[i], b->first_seq + i);
            }
            if (part_writer_is_full(w->part_writer, max_weight) || (ends_partition && i + 1 == range->end)) {
                if (!sqlite_transaction_end_part(w, err)) return false;
                has_part = false;
            }
        }
    }
    assert(!has_part);
    return true;
}

/* Makes one attempt to commit the writes. */
static bool store_writes(sqlite_writer *w, engine_write *writes, error *err) {
    struct sqlite_appender *appender = w->appender;
    buffer ranges = {0};
    int64_t first_seq = appender->next_seq;
    /* Numbers are not used again after a failure, which a crash could yet turn into a success. */
    for (engine_write *write = writes; write; write = write->next) {
        write->rows->first_seq = (uint64_t)appender->next_seq;
        appender->next_seq += (int64_t)write->rows->count;
        list_ranges(write->rows, &ranges);
    }
    buffer_sort(&ranges, sizeof(row_range), by_partition_and_arrival);

    bool ok = buffer_ok(&ranges, err) && sqlite_transaction_begin(w, err) && write_ranges(w, &ranges, err);
    buffer_free(&ranges);
    ok = ok && receipt_table_add(w->db, writes, err) && store_sequence(w, err);
    if (!sqlite_transaction_end(w, ok, err)) return false;
    watermark_advance(&appender->acknowledged, writes);
    sqlite_compaction_note_commit(w, (uint64_t)(appender->next_seq - first_seq));
    return true;
}

/* ---- Committing within the disk limit ---- */

static bool wait_for_space(sqlite_writer *w) {
    /* Once one commit has waited in vain, those behind it do not wait again. */
    int64_t deadline_ns = sqlite_stats_appends_are_failing(w) ? 0 : clock_steady_ns() + DISK_LIMIT_WAIT_NS;
    while (!sqlite_maintenance_free_space(w)) {
        if (clock_steady_ns() >= deadline_ns) return false;
        nanosleep(&(struct timespec){.tv_nsec = DISK_LIMIT_POLL_NS}, NULL);
    }
    return true;
}

/* Fails with ERR_LIMIT if the writes are too large ever to fit, and otherwise with ERR_IO. */
static bool store_within_limit(sqlite_writer *w, engine_write *writes, error *err) {
    for (bool is_retry = false;; is_retry = true) {
        sqlite_disk_space_set_appending(w, true);
        bool ok = store_writes(w, writes, err);
        sqlite_disk_space_set_appending(w, false);
        if (ok) return true;
        err->kind = ERR_IO;
        if (!sqlite_disk_space_was_refused(w)) return false;
        /* A retry has had all the space that the allowance leaves, so only evicting more can help it. */
        if (is_retry && !sqlite_disk_space_ask_for_more(w)) return disk_limit_fail_too_large(w->config, err);
        if (!wait_for_space(w)) return false;
    }
}

static void log_change_of_health(const sqlite_writer *w, const error *failure) {
    bool was_failing = sqlite_stats_appends_are_failing(w);
    if (failure && !was_failing) log_error("cannot store: %s; senders get 503 until it works again", failure->message);
    if (!failure && was_failing) log_info("storing works again");
}

void sqlite_append_commit(sqlite_writer *w, engine_write *writes) {
    assert(writes);
    error err;
    bool ok = disk_limit_check_min_free(w->config, &err) && store_within_limit(w, writes, &err);
    sqlite_disk_space_withdraw_request(w);
    if (!ok && err.kind == ERR_LIMIT) { /* The request is at fault, and the store is as healthy as it was. */
        engine_answer(writes, &err);
        return;
    }
    if (!ok) err.kind = ERR_IO;
    const error *failure = ok ? NULL : &err;
    log_change_of_health(w, failure);
    sqlite_stats_count_commit(w, writes, failure);
    sqlite_stats_publish(w); /* The statistics count the rows by the time that their senders are answered. */
    engine_answer(writes, failure);

    /* A failure calls for a checkpoint too, since what the WAL has used may be all the disk space that there is. */
    if (sqlite_checkpoint_is_due(w) || (failure && sqlite_checkpoint_wal_bytes(w) > 0))
        sqlite_checkpoint_run(w, CHECKPOINT_PASSIVE, &(error){0});
    if (sqlite_stats_forecast_is_due(w)) sqlite_stats_update_forecast(w);
}
