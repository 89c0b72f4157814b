#include "store/clickhouse/read/scan_history.h"

#include "store/summary/group_filter.h"
#include "store/summary/history.h"

typedef struct piece_scan piece_scan;
struct piece_scan {
    ch_scan_state *state;
    void *spec; /* The spec or the sink that `visit` expects. */
    /* Takes one piece, decoded as a page of its own. `memory` lives as long as that does. */
    bool (*visit)(piece_scan *self, const history *page, arena *memory, error *err);
};

/* The inventory may not know yet of history that another server has just stored. Only a migration, whose scans have a
 * sink for keys, has to see that at once. */
static bool may_have_any(const ch_scan_state *state) {
    return state->scan->keys || state->scan->from_ns / DAY_NS < state->history.end_day;
}

static bool take_piece(void *context, pb_reader *row, error *err) {
    piece_scan *s = context;
    const scan *asked = s->state->scan;
    slice bytes = pb_read_bytes(row);
    if (row->broken) return true;
    arena memory = {.account = asked->memory};
    history page;
    bool ok = history_decode(bytes, asked->signal, &memory, &page, err);
    if (!ok && err->kind == ERR_INVALID) err->kind = ERR_CORRUPT;
    for (size_t i = 0; ok && asked->keys && i < page.key_count; i++)
        ok = asked->keys->add(asked->keys, page.keys[i], err);
    ok = ok && s->visit(s, &page, &memory, err);
    arena_free(&memory);
    return ok;
}

static ch_statement select_days(const ch_scan_state *state, const char *columns, int64_t from_day, int64_t to_day) {
    ch_statement s = ch_select(state);
    ch_sql(&s, "%s", columns);
    ch_put_from(state, &s, CH_TABLE_HISTORY);
    ch_put_range(&s, "day", from_day, to_day);
    return s;
}

static bool fetch(piece_scan *s, ch_statement *select, error *err) {
    ch_sql(select, " LIMIT 1 BY piece, page");
    return ch_fetch(s->state, select, take_piece, s, err);
}

#define WHOLE_PIECE "concat(definitions, entries)"

static int64_t end_day(const scan *asked) { return (asked->to_ns - 1) / DAY_NS + 1; }

static bool read_pieces(piece_scan s, uint64_t piece, error *err) {
    const scan *asked = s.state->scan;
    if (!may_have_any(s.state)) return true;
    ch_statement select = select_days(s.state, WHOLE_PIECE, asked->from_ns / DAY_NS, end_day(asked));
    ch_sql(&select, " AND piece = %" PRIu64, piece);
    return fetch(&s, &select, err);
}

/* Whether the scan counts the rows of a cell or a downsample with these times. They all count at the time of the first,
 * so the answer is marked if they reach across the range's edge or a step's. */
static bool falls_in_range(const scan *asked, int64_t first_ns, int64_t last_ns) {
    level_piece hour = {.from_ns = first_ns, .to_ns = last_ns + 1};
    if (scan_overlaps(asked, first_ns, last_ns) &&
        !level_piece_fits(&hour, asked->from_ns, asked->to_ns, asked->step_ns))
        asked->caveats->hourly_until_ns = MAX(asked->caveats->hourly_until_ns, hour.to_ns);
    return scan_covers(asked, first_ns);
}

static bool may_have_key(const history *page, const filter_term *term) {
    return summary_may_have_key(page->keys, page->key_count, page->sources, page->source_count, term);
}

/* ---- Spans and logs ---- */

static bool give_aggregates(piece_scan *s, const history *page, arena *memory, error *err) {
    (void)memory;
    ch_scan_state *state = s->state;
    scan_worker *w = s->spec;
    const filter *f = state->scan->filter;
    group_filter groups = {.matcher = &state->feed.matcher};
    for (size_t i = 0; i < f->term_count; i++) {
        group_unknowns unknown = {.has_key = may_have_key(page, f->terms[i])};
        groups.decided[i] = summary_group_decides(f->terms[i], page->signal, unknown);
    }
    for (size_t i = 0; i < w->request->key_count; i++) { /* Such a key then has the value of the source, or none. */
        if (may_have_key(page, w->request->keys[i])) ch_note_rows_not_migrated(state);
    }
    for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
        verdict found = group_filter_evaluate(&groups, &cell->group_key, w->request->role);
        if (found == VERDICT_MAYBE) ch_note_rows_not_migrated(state);
        if (found != VERDICT_YES || !falls_in_range(state->scan, cell->group_key.time_ns, cell->last_ns)) continue;
        stored_aggregate stored = {.group_key = &cell->group_key,
                                   .lifetime = LASTS_WHOLE,
                                   .rows.count = cell->stored.count,
                                   .apdex_ns = page->header.apdex_ns};
        if (w->request->aggregates != AGGREGATES_COUNTS)
            stored.encoded_sketch = history_cell_aggregate(page, cell, &stored.rows);
        if (scan_worker_give_aggregate(w, &stored, err)) continue;
        scan_worker_discard(w);
        return false;
    }
    return scan_worker_flush(w, err);
}

static bool give_reports(piece_scan *s, const history *page, arena *memory, error *err) {
    (void)memory;
    ch_scan_state *state = s->state;
    exception_spec *spec = s->spec;
    const filter *f = state->scan->filter;
    for (size_t i = 0; i < f->term_count; i++) {
        if (!may_have_key(page, f->terms[i])) continue;
        ch_note_rows_not_migrated(state);
        return true;
    }
    for (const exception *e = page->reports; e < page->reports + page->report_count; e++) {
        if (!scan_covers(state->scan, e->time_ns)) continue;
        if (summary_may_lack_words(f, e)) ch_note_rows_not_migrated(state);
        bool wanted = match_filter(&state->feed.matcher, &(match_item){.source = e->source, .exception = e});
        if (wanted && !spec->sink->add(spec->sink, e, err)) return false;
    }
    return true;
}

static bool read_record_pieces(piece_scan s, uint64_t piece, error *err) {
    const scan *asked = s.state->scan;
    if (!summary_needs_rows(asked->filter, asked->signal)) return read_pieces(s, piece, err);
    ch_note_rows_not_migrated(s.state);
    return true;
}

bool ch_history_aggregates(ch_scan_state *state, scan_worker *w, error *err) {
    if (!block_request_fits_history(w->request, w->scan.signal)) {
        ch_note_rows_not_migrated(state);
        return true;
    }
    return read_record_pieces((piece_scan){.state = state, .spec = w, .visit = give_aggregates}, CH_PIECE_OF_AGGREGATES,
                              err);
}

bool ch_history_exceptions(ch_scan_state *state, exception_spec *spec, error *err) {
    return read_record_pieces((piece_scan){.state = state, .spec = spec, .visit = give_reports}, CH_PIECE_OF_REPORTS,
                              err);
}

/* ---- Metrics ---- */

/* Of a day that is wholly in the range, only the definitions are read, which have each series' count of points. Of
 * other days, the downsamples in the range are counted. */
static bool give_point_counts(piece_scan *s, const history *page, arena *memory, error *err) {
    point_count_spec *spec = s->spec;
    const scan *asked = s->state->scan;
    uint64_t *points = page->series_points;
    if (page->downsample_count) points = ARENA_ARRAY(memory, uint64_t, page->series_count);
    if (!points) return account_fail(asked->memory, err);
    for (const history_downsample *d = page->downsamples; d < page->downsamples + page->downsample_count; d++) {
        if (falls_in_range(asked, d->first_ns, d->last_ns))
            points[d->series - page->series] += history_downsample_points(d);
    }
    for (size_t i = 0; i < page->series_count; i++) {
        const series *of = &page->series[i];
        if (points[i] == 0 || !match_series(&s->state->feed.matcher, of)) continue;
        if (!point_count_spec_give_series(spec, of, err)) return false;
        if (!point_count_spec_give_count(spec, of->source, of->metric, points[i], 0, err)) return false;
    }
    return true;
}

bool ch_history_point_counts(ch_scan_state *state, point_count_spec *spec, error *err) {
    if (!may_have_any(state)) return true;
    piece_scan s = {.state = state, .spec = spec, .visit = give_point_counts};
    const scan *asked = state->scan;
    int64_t from_day = asked->from_ns / DAY_NS, first_whole = from_day + (asked->from_ns % DAY_NS != 0);
    int64_t end_whole = asked->to_ns / DAY_NS;
    ch_statement whole = select_days(state, "definitions", first_whole, end_whole);
    if (!fetch(&s, &whole, err)) return false;
    ch_statement edges = select_days(state, WHOLE_PIECE, from_day, end_day(asked));
    ch_sql(&edges, " AND (day < %" PRId64 " OR day >= %" PRId64 ")", first_whole, end_whole);
    return fetch(&s, &edges, err);
}

static bool give_point_aggregates(piece_scan *s, const history *page, arena *memory, error *err) {
    (void)memory;
    ch_scan_state *state = s->state;
    aggregate_sink *sink = s->spec;
    for (const history_downsample *next = page->downsamples; next < page->downsamples + page->downsample_count;
         next++) {
        if (!falls_in_range(state->scan, next->first_ns, next->last_ns) ||
            !match_series(&state->feed.matcher, next->series))
            continue;
        record group_key = {.time_ns = next->first_ns, .source = next->series->source};
        aggregate points = {.count = history_downsample_points(next)};
        if (points.count && !sink->add(sink, &group_key, &points, SLICE(""), err)) return false;
    }
    return true;
}

bool ch_history_point_aggregates(ch_scan_state *state, aggregate_sink *sink, error *err) {
    if (!may_have_any(state)) return true;
    piece_scan s = {.state = state, .spec = sink, .visit = give_point_aggregates};
    ch_statement select = select_days(state, WHOLE_PIECE, state->scan->from_ns / DAY_NS, end_day(state->scan));
    return fetch(&s, &select, err);
}

static bool give_downsample(const piece_scan *s, const history *page, const history_downsample *listed, void *handle,
                            error *err) {
    downsample_decoder d;
    downsample one;
    bool ok = true;
    if (history_open_downsample(page, listed, s->state->scan->memory, &d, &one))
        ok = point_spec_give_downsample(s->spec, handle, &one, 0, err);
    error later_failure;
    bool decoded = downsample_decoder_close(&d, ok ? err : &later_failure);
    return ok && decoded;
}

static bool give_downsamples(piece_scan *s, const history *page, arena *memory, error *err) {
    (void)memory;
    ch_scan_state *state = s->state;
    point_spec *spec = s->spec;
    const series *current = NULL;
    void *handle = NULL;
    for (const history_downsample *next = page->downsamples; next < page->downsamples + page->downsample_count;
         next++) {
        if (next->series != current) {
            current = next->series;
            handle = NULL;
            bool wanted = slice_equal(current->metric->name, spec->name) && match_series(&state->feed.matcher, current);
            if (wanted && !point_spec_open_series(spec, current, &handle, err)) return false;
        }
        if (!handle) continue;
        if (point_spec_wants_points(spec)) {
            ch_note_rows_not_migrated(state);
            continue;
        }
        if (!falls_in_range(state->scan, next->first_ns, next->last_ns)) continue;
        if (!give_downsample(s, page, next, handle, err)) return false;
    }
    return true;
}

bool ch_history_points(ch_scan_state *state, point_spec *spec, error *err) {
    if (!point_spec_wants_whole(spec))
        return read_pieces((piece_scan){.state = state, .spec = spec, .visit = give_downsamples},
                           hash_bytes(spec->name), err);
    ch_note_rows_not_migrated(state);
    return true;
}
