/* The rows that outlast the disk limit: logs of errors, and whole traces with a failed span or a frustrated request. */
#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/record_rows.h"
#include "store/sqlite/write/writer_internal.h"

static bool is_error(void *context, const record *log) {
    (void)context;
    return log->severity >= SEVERITY_ERROR;
}

/* `traces` has a bool for each trace of the part, by its key. */
static bool is_marked(void *traces, const record *span) {
    uint64_t key = part_bloom_trace_key(&span->trace);
    return *(bool *)table_find(traces, SLICE_OF_OBJECT(key));
}

static bool list_traces(sqlite_store *d, const part *of, arena *memory, table *traces, error *err) {
    record_cursor c;
    if (!record_cursor_open(&c, d->db, of->id, SIGNAL_SPANS, memory, err)) return false;
    while (record_cursor_next(&c)) {
        uint64_t key = part_bloom_trace_key(&c.row.trace);
        if (!table_upsert(traces, SLICE_OF_OBJECT(key), NULL)) return error_no_memory(err);
    }
    return record_cursor_ok(&c, err);
}

static bool mark_traces(sqlite_store *d, const part *near, arena *memory, table *traces, error *err) {
    int64_t from_ns = near->min_ns - RETENTION_KEEP_REACH_NS,
            to_ns = retention_time_after(near->max_ns, RETENTION_KEEP_REACH_NS);
    db_query q = DB_QUERY(d->db,
                          "SELECT id FROM parts WHERE project = ? AND signal = ? AND day BETWEEN ? AND ?"
                          " AND max_ns >= ? AND min_ns <= ? AND kinds & ?",
                          near->partition.project, SIGNAL_SPANS, from_ns / DAY_NS, to_ns / DAY_NS, from_ns, to_ns,
                          1 << BLOB_NOTABLE_TRACES);
    bool ok = true;
    while (ok && db_next(&q)) {
        slice keys = {0};
        arena_reset(memory);
        ok = blob_read_sections(d->db, db_int(&q, 0), BLOB_NOTABLE_TRACES, memory, &keys, 1, err);
        if (!ok) depot_suspect(d, db_int(&q, 0), err);
        for (; ok && keys.len; keys = slice_tail(keys, sizeof(uint64_t))) {
            bool *marked = table_find(traces, slice_head(keys, sizeof(uint64_t)));
            if (marked) *marked = true;
        }
    }
    return db_end(&q, ok, err);
}

bool depot_keep_rows(sqlite_store *d, const part *from, error *err) {
    if (from->partition.signal == SIGNAL_METRICS) return true;
    bool spans = from->partition.signal == SIGNAL_SPANS;
    arena memory = {0};
    table traces;
    table_init(&traces, sizeof(bool), NULL);
    bool ok = !spans || list_traces(d, from, &memory, &traces, err);
    if (!ok) depot_suspect(d, from->id, err);
    ok = ok && (!spans || mark_traces(d, from, &memory, &traces, err));
    arena_free(&memory);

    partition_key kept = from->partition;
    kept.content = PART_KEPT_ROWS;
    part_writer_begin(d->writer, &kept);
    ok = ok && depot_copy(d, from, spans ? is_marked : is_error, &traces, err) && depot_end_part(d, err);
    table_free(&traces);
    return ok;
}
