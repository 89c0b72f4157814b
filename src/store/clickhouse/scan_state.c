#include "store/clickhouse/scan_state.h"

#define BUSY_SURVEY_NS MINUTE_NS

bool ch_reading_open(ch_reading *r, engine *e, const scan *s, error *err) {
    ch_store *store = ch_store_of(e);
    *r = (ch_reading){&store->link, s};
    feed_init(&r->feed, s);
    table_init(&r->sources, sizeof(source), s->memory);
    table_init(&r->used_names, 0, s->memory);
    mutex_lock(&store->lock);
    r->horizon = ch_find_horizon(store, s->project, s->signal);
    r->history = ch_find_history(store, s->project, s->signal);
    ch_want_survey(store, BUSY_SURVEY_NS);
    bool ok = store->prepared || error_fail(err, ERR_BUSY, "%s", store->stats.problem.message);
    mutex_unlock(&store->lock);
    int64_t summaries_from_ns = MAX(r->horizon.summaries_ns, r->history.summaries_from_ns);
    s->caveats->evicted_until_ns = MAX(s->caveats->evicted_until_ns, summaries_from_ns);
    return ok;
}

bool ch_reading_close(ch_reading *r, bool ok, error *err) {
    if (!ok && err->kind == ERR_UNSUPPORTED) err->kind = ERR_BUSY; /* The fault is not the asker's. */
    table_free(&r->sources);
    table_free(&r->used_names);
    return feed_finish(&r->feed, ok, err);
}

static bool is_wanted(const void *watcher, error *err) { return cancel_check(watcher, err); }

ch_call ch_cancellable_call(const cancel *watched) { return (ch_call){.may_go_on = is_wanted, .watcher = watched}; }
ch_call ch_reading_call(const ch_reading *r) { return ch_cancellable_call(r->scan->cancel); }

ch_statement ch_select(const ch_reading *r) {
    ch_statement s = ch_statement_for(r->scan->memory);
    ch_sql(&s, CH_SELECT);
    /* For when the connection's end is not noticed. Our own deadline comes first. */
    int64_t left_s = (r->scan->cancel->deadline_ns - clock_steady_ns()) / SECOND_NS;
    buffer_printf(&s.settings, "&max_execution_time=%" PRId64, CLAMP(left_s, 0, DAY_NS / SECOND_NS) + 2);
    return s;
}

bool ch_fetch(const ch_reading *r, ch_statement *s, ch_take_row *take, void *context, error *err) {
    ch_call call = ch_reading_call(r);
    call.take = take;
    call.context = context;
    call.refuses_stale = !r->scan->caveats->replica_stale;
    bool ok = ch_try(r->link, s, &call, err);
    /* A replica stays stale for as long as another is down with rows that it has not fetched. An answer that says so is
     * of more use meanwhile than none. */
    if (!ok && call.code == CH_ALL_REPLICAS_ARE_STALE && !call.gave_rows) {
        r->scan->caveats->replica_stale = true;
        call.refuses_stale = false;
        ok = ch_try(r->link, s, &call, err);
    }
    ch_statement_free(s);
    return ok;
}

void ch_put_from(const ch_reading *r, ch_statement *s, ch_table from) {
    ch_sql(s, " FROM %s%s WHERE project = %u", ch_tables[from].name, r->link->all, r->scan->project);
    if (ch_tables[from].signal == SIGNAL_COUNT) ch_sql(s, " AND signal = %d", r->scan->signal);
}

void ch_put_days(const ch_reading *r, ch_statement *s) {
    ch_put_range(s, "day", r->scan->from_ns / DAY_NS, r->scan->to_ns / DAY_NS + 1);
}

void ch_put_range(ch_statement *s, const char *column, int64_t from_ns, int64_t to_ns) {
    ch_sql(s, " AND %s >= %" PRId64 " AND %s < %" PRId64, column, from_ns, column, to_ns);
}

void ch_put_window(ch_statement *s, const record_spec *window) {
    const char *past = record_spec_is_oldest_first(window) ? ">" : "<",
               *order = record_spec_is_oldest_first(window) ? "ASC" : "DESC";
    ch_sql(s, " AND time_ns %s= %" PRId64 " AND (time_ns %s %" PRId64 " OR seq %s %" PRIu64 ")", past,
           window->start.time_ns, past, window->start.time_ns, past, window->start.seq);
    if (window->first_seq) ch_sql(s, " AND seq >= %" PRIu64, window->first_seq);
    if (window->end_seq) ch_sql(s, " AND seq < %" PRIu64, window->end_seq);
    ch_sql(s, " ORDER BY time_ns %s, seq %s", order, order);
}

void ch_need_rows(const ch_reading *r) {
    r->scan->caveats->evicted_until_ns = MAX(r->scan->caveats->evicted_until_ns, r->horizon.rows_ns);
}

static void add_stretch(ch_cover *c, int64_t width_ns, int64_t from_ns, int64_t to_ns) {
    if (from_ns >= to_ns) return;
    c->stretches[c->count++] = (struct ch_stretch){width_ns, from_ns, to_ns};
    *(width_ns ? &c->has_cells : &c->has_rows) = true;
}

ch_cover ch_cover_range(const ch_reading *r, int64_t step_ns) {
    ch_cover c = {0};
    int64_t from_ns = MAX(r->scan->from_ns, 0), to_ns = r->scan->to_ns, width_ns = 0;
    if (from_ns < r->horizon.rows_ns) {
        int64_t end_ns = MIN(to_ns, r->horizon.rows_ns);
        add_stretch(&c, HOUR_NS, from_ns, end_ns);
        if (from_ns % HOUR_NS || end_ns % HOUR_NS || step_ns % HOUR_NS)
            r->scan->caveats->hourly_until_ns = MAX(r->scan->caveats->hourly_until_ns, r->horizon.rows_ns);
        from_ns = end_ns;
    }
    for (const int64_t *next = ch_widths_ns[r->scan->signal]; *next && step_ns % *next == 0; next++) {
        int64_t end_ns = to_ns - to_ns % *next;
        if (end_ns - from_ns < *next) break;
        int64_t start_ns = from_ns + (*next - from_ns % *next) % *next;
        add_stretch(&c, width_ns, from_ns, start_ns);
        add_stretch(&c, width_ns, end_ns, to_ns);
        from_ns = start_ns;
        to_ns = end_ns;
        width_ns = *next;
    }
    add_stretch(&c, width_ns, from_ns, to_ns);
    return c;
}

void ch_put_cover(const ch_reading *r, ch_statement *s, const ch_cover *cover, bool cells) {
    ch_put_from(r, s, (cells ? TABLE_SUMMARY : TABLE_ROWS) + r->scan->signal);
    const char *joiner = " AND (";
    for (const struct ch_stretch *part = cover->stretches; part < cover->stretches + cover->count; part++) {
        if (cells != (part->width_ns != 0)) continue;

        ch_sql(s, "%s%s = %" PRId64, joiner, cells ? "width_s" : "0", part->width_ns / SECOND_NS);
        ch_put_range(s, cells ? "start_ns" : "time_ns", part->from_ns, part->to_ns);
        joiner = " OR ";
    }
    ch_sql(s, ")");
}

bool ch_cover_take_end(const ch_reading *r, ch_cover *cover, ch_cover *cell, ch_cover *rows) {
    int64_t width_ns = ch_widths_ns[r->scan->signal][0], to_ns = r->scan->to_ns, from_ns = to_ns - to_ns % width_ns;
    ch_cover rest = {0};
    *cell = (ch_cover){.tentative = true};
    *rows = (ch_cover){0};
    for (const struct ch_stretch *part = cover->stretches; part < cover->stretches + cover->count; part++) {
        bool is_end = !part->width_ns && part->from_ns == from_ns && r->scan->step_ns % width_ns == 0;
        add_stretch(is_end ? rows : &rest, part->width_ns, part->from_ns, part->to_ns);
        if (is_end) add_stretch(cell, width_ns, part->from_ns, part->to_ns);
    }
    *cover = rest;
    return rows->count > 0;
}

void ch_put_all_or_none(const ch_reading *r, ch_statement *s, const char *last_ns) {
    ch_sql(s, " QUALIFY max(%s) OVER () < %" PRId64, last_ns, r->scan->to_ns);
}
