#include "store/clickhouse/read/time_slices.h"

ch_time_slices ch_time_slices_begin(int64_t from_ns, int64_t to_ns, account *memory) {
    return (ch_time_slices){.slices.account = memory, .rest = {.from_ns = from_ns, .to_ns = to_ns}};
}

static uint64_t share_of(uint64_t whole, uint64_t part, uint64_t of) {
    return (uint64_t)((unsigned __int128)whole * part / of);
}

static uint64_t length_ns(ch_time_slice s) { return (uint64_t)s.to_ns - (uint64_t)s.from_ns; }

/* The rows are taken to be spread evenly over their time. */
void ch_time_slices_count(ch_time_slices *s, ch_time_slice counted) {
    ch_time_slice *rest = &s->rest;
    ch_time_slice left = {.from_ns = MAX(counted.from_ns, rest->from_ns), .to_ns = MIN(counted.to_ns, rest->to_ns)};
    if (left.from_ns >= left.to_ns) return;
    left.rows = share_of(counted.rows, length_ns(left), length_ns(counted));
    s->extent = (scan_extent){
        .rows = s->extent.rows + left.rows, .min_ns = left.from_ns, .max_ns = MAX(s->extent.max_ns, left.to_ns - 1)};
    while (rest->rows + left.rows > CH_SLICE_ROWS && length_ns(left) > 1) {
        uint64_t taken = CH_SLICE_ROWS - MIN(rest->rows, CH_SLICE_ROWS);
        uint64_t taken_ns = share_of(length_ns(left), taken, left.rows + 1);
        left.to_ns -= (int64_t)MAX(taken_ns, 1);
        left.rows -= taken;
        ch_time_slice cut = {.from_ns = left.to_ns, .to_ns = rest->to_ns, .rows = rest->rows + taken};
        BUFFER_PUSH(&s->slices, cut);
        *rest = (ch_time_slice){.from_ns = rest->from_ns, .to_ns = left.to_ns};
    }
    rest->rows += left.rows;
}

bool ch_time_slices_end(ch_time_slices *s, error *err) {
    if (s->rest.from_ns < s->rest.to_ns) BUFFER_PUSH(&s->slices, s->rest);
    return buffer_ok(&s->slices, err);
}

static bool take_minute(void *context, pb_reader *row, error *err) {
    (void)err;
    ch_time_slice minute = {0};
    ch_copy(row, &minute, sizeof minute);
    if (!row->broken) ch_time_slices_count(context, minute);
    return true;
}

bool ch_time_slices_find(ch_time_slices *out, ch_scan_state *state, int64_t from_ns, int64_t to_ns, error *err) {
    *out = ch_time_slices_begin(from_ns, to_ns, state->scan->memory);
    if (state->stored_rows > CH_SLICE_ROWS) {
        ch_statement s = ch_select(state);
        ch_sql(&s, "start_ns, max(last_ns) + 1, sum(rows)");
        ch_put_from(state, &s, ch_summary_table(state->scan->signal));
        ch_put_range(&s, "start_ns", from_ns - from_ns % MINUTE_NS, to_ns);
        ch_sql(&s, " AND width_s = 60 GROUP BY start_ns ORDER BY start_ns DESC");
        if (!ch_fetch(state, &s, take_minute, out, err)) return false;
    }
    return ch_time_slices_end(out, err);
}
