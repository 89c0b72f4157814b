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
    uint64_t key = sieve_trace_key(&span->trace);
    return *(bool *)table_find(traces, SLICE_OF_OBJECT(key));
}

static bool list_traces(depot *d, const part *of, arena *memory, table *traces, error *err) {
    record_cursor c;
    if (!record_cursor_open(&c, d->db, of->id, SIGNAL_SPANS, memory, err)) return false;
    while (record_cursor_next(&c)) {
        uint64_t key = sieve_trace_key(&c.row.trace);
        if (!table_upsert(traces, SLICE_OF_OBJECT(key), NULL)) return error_no_memory(err);
    }
    return record_cursor_ok(&c, err);
}

static bool mark_traces(depot *d, const part *near, arena *memory, table *traces, error *err) {
    int64_t from_ns = near->min_ns - RETENTION_KEEP_REACH_NS,
            to_ns = retention_time_after(near->max_ns, RETENTION_KEEP_REACH_NS);
    db_query q =
        DB_ASK(d->db,
               "SELECT id FROM parts WHERE project = ? AND signal = ? AND day BETWEEN ? AND ?"
               " AND max_ns >= ? AND min_ns <= ? AND kinds & ?",
               near->lane.project, SIGNAL_SPANS, from_ns / DAY_NS, to_ns / DAY_NS, from_ns, to_ns, 1 << PIECE_NOTABLE);
    bool ok = true;
    while (ok && db_next(&q)) {
        slice keys = {0};
        arena_reset(memory);
        ok = piece_unpack(d->db, db_int(&q, 0), PIECE_NOTABLE, memory, &keys, 1, err);
        if (!ok) depot_suspect(d, db_int(&q, 0), err);
        for (; ok && keys.len; keys = slice_tail(keys, sizeof(uint64_t))) {
            bool *marked = table_find(traces, slice_head(keys, sizeof(uint64_t)));
            if (marked) *marked = true;
        }
    }
    return db_end(&q, ok, err);
}

bool depot_keep_rows(depot *d, const part *from, error *err) {
    if (from->lane.signal == SIGNAL_METRICS) return true;
    bool spans = from->lane.signal == SIGNAL_SPANS;
    arena memory = {0};
    table traces;
    table_init(&traces, sizeof(bool), NULL);
    bool ok = !spans || list_traces(d, from, &memory, &traces, err);
    if (!ok) depot_suspect(d, from->id, err);
    ok = ok && (!spans || mark_traces(d, from, &memory, &traces, err));
    arena_free(&memory);

    lane kept = from->lane;
    kept.holds = PART_KEPT;
    part_writer_begin(d->writer, &kept);
    ok = ok && depot_copy(d, from, spans ? is_marked : is_error, &traces, err) && depot_end_part(d, err);
    table_free(&traces);
    return ok;
}
