#include "store/sqlite/write/kept_rows.h"

#include "store/index_keys.h"
#include "store/retention.h"
#include "store/sqlite/part/blob.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/write/transaction.h"

static bool copy_rows(sqlite_writer *w, const part *from, record_predicate *wants, void *context, error *err) {
    partition_key kept = from->partition;
    kept.content = PART_KEPT_ROWS;
    part_writer_begin(w->part_writer, &kept);
    return sqlite_transaction_copy_rows(w, from, wants, context, err) && sqlite_transaction_end_part(w, err);
}

static bool is_error(void *context, const record *log) {
    (void)context;
    return log->severity >= RETENTION_KEEP_SEVERITY;
}

/* In all that follows, `traces` maps the key of each trace in the part to a bool, which says whether it is notable. */
static bool is_in_notable_trace(void *traces, const record *span) {
    uint64_t key = index_trace_key(&span->trace);
    const bool *is_notable = table_find(traces, SLICE_OF_OBJECT(key));
    return *is_notable;
}

static bool list_traces(db *d, const part *of, arena *memory, table *traces, error *err) {
    record_cursor c;
    if (!record_cursor_open(&c, d, of->id, SIGNAL_SPANS, memory, err)) return false;
    while (record_cursor_next(&c)) {
        uint64_t key = index_trace_key(&c.row.trace);
        if (!table_upsert(traces, SLICE_OF_OBJECT(key), NULL)) return error_no_memory(err);
    }
    return record_cursor_ok(&c, err);
}

static bool mark_traces_of_part(sqlite_writer *w, int64_t part_id, arena *memory, table *traces, error *err) {
    slice keys;
    arena_reset(memory);
    if (!blob_read_sections(w->db, part_id, BLOB_NOTABLE_TRACES, memory, &keys, 1, err)) {
        write_queue_report_damage(w->queue, part_id, err);
        return false;
    }
    for (; keys.len; keys = slice_tail(keys, sizeof(uint64_t))) {
        bool *is_notable = table_find(traces, slice_head(keys, sizeof(uint64_t)));
        if (is_notable) *is_notable = true;
    }
    return true;
}

/* The span that makes a trace notable may be in any part that is near in time. */
static bool mark_notable_traces(sqlite_writer *w, const part *near, arena *memory, table *traces, error *err) {
    int64_t from_ns = near->min_ns - RETENTION_KEEP_REACH_NS;
    int64_t to_ns = retention_time_after(near->max_ns, RETENTION_KEEP_REACH_NS);
    db_query q = DB_QUERY(w->db,
                          "SELECT id FROM parts WHERE project = ? AND signal = ? AND day BETWEEN ? AND ?"
                          " AND max_ns >= ? AND min_ns <= ? AND kinds & ?",
                          near->partition.project, SIGNAL_SPANS, from_ns / DAY_NS, to_ns / DAY_NS, from_ns, to_ns,
                          1 << BLOB_NOTABLE_TRACES);
    bool ok = true;
    while (ok && db_next(&q)) ok = mark_traces_of_part(w, db_int(&q, 0), memory, traces, err);
    return db_end(&q, ok, err);
}

static bool copy_notable_traces(sqlite_writer *w, const part *from, error *err) {
    arena memory = {0};
    table traces;
    table_init(&traces, sizeof(bool), NULL);
    bool ok = list_traces(w->db, from, &memory, &traces, err);
    if (!ok) write_queue_report_damage(w->queue, from->id, err);
    ok = ok && mark_notable_traces(w, from, &memory, &traces, err);
    arena_free(&memory);
    ok = ok && copy_rows(w, from, is_in_notable_trace, &traces, err);
    table_free(&traces);
    return ok;
}

bool sqlite_kept_rows_copy(sqlite_writer *w, const part *from, error *err) {
    /* Eviction takes its parts from a part_list, so their signal is a valid one. */
    switch ((signal_kind)from->partition.signal) {
    case SIGNAL_SPANS: return copy_notable_traces(w, from, err);
    case SIGNAL_LOGS: return copy_rows(w, from, is_error, NULL, err);
    case SIGNAL_METRICS: return true;
    }
    UNREACHABLE();
}
