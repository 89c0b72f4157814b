#include "store/clickhouse/write/receipt_column.h"

#include "base/table.h"
#include "store/clickhouse/db/arrivals.h"

ch_insert_extent ch_insert_extent_of(const engine_write *writes) {
    ch_insert_extent all = {.min_time_ns = INT64_MAX};
    for (const engine_write *w = writes; w; w = w->next) {
        all.rows += w->rows->count;
        all.min_time_ns = MIN(all.min_time_ns, w->rows->min_time_ns);
        all.max_time_ns = MAX(all.max_time_ns, w->rows->max_time_ns);
    }
    return all;
}

size_t ch_receipt_row(const engine_write *write) {
    for (size_t row = 0; receipt_is_set(&write->receipt) && row < write->rows->count; row++) {
        if (batch_time_ns(write->rows, row) != write->payload.received_ns) return row;
    }
    return SIZE_MAX;
}

/* Counts the rows of the table, and makes searches due if there are not as many as expected. This is not called while
 * searches are due anyway: what others store meanwhile shows in the count after that. */
static bool count_rows(ch_link *link, ch_call base, signal_kind signal, ch_receipt_watch *watch, error *err) {
    ch_statement s = {0};
    ch_sql(&s, CH_SELECT "count() FROM %s%s", ch_tables[ch_rows_table(signal)].name, link->all);
    uint64_t rows = 0;
    if (!ch_query(link, base, &s, ch_take_number, &rows, err)) return false;
    if (rows != watch->expected_rows) *watch = (ch_receipt_watch){rows, clock_steady_ns() + RECEIPT_LIFE_NS};
    return true;
}

typedef struct {
    uint64_t batch_id;
    ch_receipt receipt;
} found_receipt;

typedef struct {
    table wanted; /* From a request's hash to its write. */
    buffer found;
} search;

static bool take_receipt(void *context, pb_reader *row, error *err) {
    search *s = context;
    found_receipt found = {.batch_id = ch_u64(row)};
    slice bytes = pb_read_bytes(row);
    if (row->broken || bytes.len != sizeof found.receipt) return true;
    memcpy(&found.receipt, bytes.ptr, sizeof found.receipt);
    if (!table_find(&s->wanted, SLICE_OF_OBJECT(found.receipt.request))) return true;
    if (!BUFFER_PUSH(&s->found, found)) return error_no_memory(err);
    return true;
}

/* The rows are named by the table's primary key, so that each costs one granule. */
static void put_search(ch_statement *s, const ch_link *link, signal_kind signal, const table *wanted) {
    ch_sql(s,
           CH_SELECT "batch, receipt FROM %s%s WHERE notEmpty(receipt) AND seq > toUnixTimestamp64Nano(now64(9)) - "
                     "%" PRId64 " AND (project, time_ns%s) IN (",
           ch_tables[ch_rows_table(signal)].name, link->all, RECEIPT_LIFE_NS,
           signal == SIGNAL_METRICS ? ", name, series" : "");
    for (size_t i = 0; i < table_count(wanted); i++) {
        const engine_write *write = *(engine_write **)table_at(wanted, i);
        size_t row = ch_receipt_row(write);
        ch_sql(s, "%s(%u, %" PRId64, i ? ", " : "", write->rows->project, batch_time_ns(write->rows, row));
        if (signal == SIGNAL_METRICS) {
            const series *of = write->rows->points[row].series;
            ch_sql(s, ", %" PRIu64 ", %" PRIu64, hash_bytes(of->metric->name), of->id.low);
        }
        ch_sql(s, ")");
    }
    ch_sql(s, ")");
    buffer_text(&s->settings, "&max_threads=1&optimize_move_to_prewhere=0");
}

/* Decides whether the insert that a receipt came with counts as stored. It may still be running, or its server may have
 * stopped before it was whole. If only the views lack something, they get it here. If rows are missing, storing them
 * all again is the lesser harm. */
static bool confirm_stored(ch_link *link, ch_call base, const ch_insert *insert, bool *stored, error *err) {
    ch_progress progress;
    if (!ch_find_progress(link, base, insert, &progress, err)) return false;
    if (!progress.is_whole) {
        if (!ch_arrivals_await(link, base, &(uint64_t){0}, err)) return false;
        if (!ch_sync_replicas(link, base, err)) return false;
        if (!ch_find_progress(link, base, insert, &progress, err)) return false;
    }
    *stored = progress.has_rows;
    if (!progress.has_rows || progress.is_whole) return true;
    return ch_complete_views(link, base, insert, err);
}

static bool run_search(search *s, ch_link *link, ch_call base, engine_write *writes, error *err) {
    signal_kind signal = writes->rows->signal;
    for (engine_write *w = writes; w; w = w->next) {
        if (ch_receipt_row(w) == SIZE_MAX) continue;
        engine_write **entry = table_upsert(&s->wanted, SLICE_OF_OBJECT(w->receipt.request), NULL);
        if (!entry) return error_no_memory(err);
        *entry = w;
    }
    if (table_count(&s->wanted) == 0) return true;
    ch_statement select = {0};
    put_search(&select, link, signal, &s->wanted);
    if (!ch_query(link, base, &select, take_receipt, s, err)) return false;

    bool stored = false;
    const found_receipt *all = BUFFER_ITEMS(&s->found, found_receipt);
    for (size_t i = 0; i < BUFFER_COUNT(&s->found, found_receipt); i++) {
        ch_insert insert = {.signal = signal, .batch = all[i].batch_id, .extent = all[i].receipt.insert};
        bool is_known = i > 0 && insert.batch == all[i - 1].batch_id;
        if (!is_known && !confirm_stored(link, base, &insert, &stored, err)) return false;
        engine_write **entry = table_find(&s->wanted, SLICE_OF_OBJECT(all[i].receipt.request));
        if (entry && stored) (*entry)->stored_before = true;
    }
    return true;
}

bool ch_find_stored(ch_link *link, ch_call base, ch_receipt_watch *watch, engine_write *writes, error *err) {
    int64_t now_ns = clock_steady_ns();
    if (now_ns >= watch->search_until_ns && !count_rows(link, base, writes->rows->signal, watch, err)) return false;
    if (now_ns >= watch->search_until_ns) return true;
    search s = {0};
    table_init(&s.wanted, sizeof(engine_write *), NULL);
    bool ok = run_search(&s, link, base, writes, err);
    table_free(&s.wanted);
    buffer_free(&s.found);
    return ok;
}
