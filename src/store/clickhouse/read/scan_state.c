#include "store/clickhouse/read/scan_state.h"

void ch_scan_init(ch_scan_state *state, ch_link *link, ch_inventory *inventory, const scan *s) {
    *state = (ch_scan_state){
        .link = link,
        .scan = s,
        .horizon = ch_inventory_horizon(inventory, s->project, s->signal),
        .history = ch_inventory_history(inventory, s->project, s->signal),
    };
    engine_stats stats = {0};
    ch_inventory_fill_stats(inventory, &stats);
    state->stored_rows = stats.rows[s->signal];
    feed_init(&state->feed, s);
    table_init(&state->sources, sizeof(source), s->memory);
    table_init(&state->used_names, 0, s->memory);
    int64_t summaries_from_ns = MAX(state->horizon.summaries_ns, state->history.summaries_from_ns);
    s->caveats->evicted_until_ns = MAX(s->caveats->evicted_until_ns, summaries_from_ns);
}

bool ch_scan_finish(ch_scan_state *state, bool ok, error *err) {
    if (!ok && err->kind == ERR_UNSUPPORTED) err->kind = ERR_BUSY; /* The fault is not the client's. */
    table_free(&state->sources);
    table_free(&state->used_names);
    return feed_finish(&state->feed, ok, err);
}

void ch_note_expired_rows(const ch_scan_state *state) {
    scan_caveats *caveats = state->scan->caveats;
    caveats->evicted_until_ns = MAX(caveats->evicted_until_ns, state->horizon.rows_ns);
}

void ch_note_rows_not_migrated(const ch_scan_state *state) {
    scan_caveats *caveats = state->scan->caveats;
    caveats->evicted_until_ns = MAX(caveats->evicted_until_ns, state->history.gap_end_ns);
}

ch_call ch_scan_call(const ch_scan_state *state) { return ch_cancellable_call(state->scan->cancel); }

ch_statement ch_select(const ch_scan_state *state) {
    ch_statement s = ch_statement_for(state->scan->memory);
    ch_sql(&s, CH_SELECT);
    /* This stops the statement if ClickHouse misses that we have closed the connection. Our own deadline comes first.
     */
    int64_t left_s = (state->scan->cancel->deadline_ns - clock_steady_ns()) / SECOND_NS;
    buffer_printf(&s.settings, "&max_execution_time=%" PRId64, CLAMP(left_s, 0, DAY_NS / SECOND_NS) + 2);
    return s;
}

bool ch_fetch(ch_scan_state *state, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = ch_scan_call(state);
    call.take = take;
    call.context = context;
    call.refuses_stale = !state->scan->caveats->replica_stale;
    bool ok = ch_try(state->link, s, &call, err);
    /* A replica stays stale for as long as another is down with rows that it has not fetched. An answer that says so is
     * of more use meanwhile than none. */
    if (!ok && call.code == CH_ALL_REPLICAS_ARE_STALE && !call.gave_rows) {
        state->scan->caveats->replica_stale = true;
        call.refuses_stale = false;
        ok = ch_try(state->link, s, &call, err);
    }
    state->refusal = call.code;
    ch_statement_free(s);
    return ok;
}

void ch_put_from(const ch_scan_state *state, ch_statement *s, ch_table from) {
    ch_sql(s, " FROM %s%s WHERE project = %u", ch_tables[from].name, state->link->all, state->scan->project);
    if (ch_tables[from].signal == SIGNAL_COUNT) ch_sql(s, " AND signal = %d", state->scan->signal);
}

void ch_put_days(const ch_scan_state *state, ch_statement *s) {
    ch_put_range(s, "day", state->scan->from_ns / DAY_NS, state->scan->to_ns / DAY_NS + 1);
}

void ch_put_range(ch_statement *s, const char *column, int64_t from, int64_t to) {
    ch_sql(s, " AND %s >= %" PRId64 " AND %s < %" PRId64, column, from, column, to);
}

void ch_put_window(ch_statement *s, const record_spec *window) {
    bool oldest_first = record_spec_is_oldest_first(window);
    const char *past = oldest_first ? ">" : "<";
    const char *order = oldest_first ? "ASC" : "DESC";
    ch_sql(s, " AND time_ns %s= %" PRId64 " AND (time_ns %s %" PRId64 " OR seq %s %" PRIu64 ")", past,
           window->start.time_ns, past, window->start.time_ns, past, window->start.seq);
    if (window->first_seq) ch_sql(s, " AND seq >= %" PRIu64, window->first_seq);
    if (window->end_seq) ch_sql(s, " AND seq < %" PRIu64, window->end_seq);
    ch_sql(s, " ORDER BY time_ns %s, seq %s", order, order);
}
