/* The scans that give metric points, singly or as downsamples.
 *
 * ClickHouse aggregates the numbers of each *group*: one subseries within one step and one hour. It does so from cells
 * or from points, and the result is a downsample, unless a total may have been reset in that group or a value is
 * infinite. Such *irregular* groups are read again point by point, as are all histograms and summaries. */
#include <math.h>

#include "store/clickhouse/read/range_plan.h"
#include "store/clickhouse/read/scan_history.h"
#include "store/clickhouse/read/scans.h"
#include "store/clickhouse/read/series_definition.h"

/* A longer list costs more to send and parse than it saves. */
#define SERIES_LISTED_MAX 20000

/* ---- Opening series ---- */

typedef struct {
    source source;
    metric metric;
} stream;

/* A series that the sink wants. */
typedef struct {
    series series;
    void *handle;
    bool irregular; /* It has an irregular group. */
} opened_series;

typedef struct {
    uint64_t series;
    int64_t subseries, step, hour;
} group_id;

typedef struct {
    ch_scan_state *state;
    point_spec *spec;
    bool any_name;                       /* The spec's name is ignored. */
    table opened;                        /* It maps a ch_series_key to its opened_series. */
    table streams;                       /* It maps the number of an opened series' stream to the `stream`. */
    bool skips_some;                     /* The range has series that are not opened. */
    bool has_numbers, has_distributions; /* Which kinds of series are opened. */

    /* These are about the statement that is running. */
    bool has_groups;
    table irregular; /* The set of the group_id of each irregular group. */
    int64_t irregular_from_ns, irregular_to_ns;
} point_scan;

static point_scan point_scan_for(ch_scan_state *state, point_spec *spec) {
    point_scan s = {.state = state, .spec = spec};
    table_init(&s.streams, sizeof(stream), state->scan->memory);
    table_init(&s.opened, sizeof(opened_series), state->scan->memory);
    table_init(&s.irregular, 0, state->scan->memory);
    return s;
}

static void point_scan_free(point_scan *s) {
    table_free(&s->streams);
    table_free(&s->opened);
    table_free(&s->irregular);
}

/* Copies a definition out of the reply. Returns false if memory is refused. */
static bool keep_series(point_scan *s, const ch_series_definition *found, void *handle) {
    bool added;
    stream *of = table_upsert(&s->streams, SLICE_OF_OBJECT(found->key.stream), &added);
    opened_series *kept = table_upsert(&s->opened, SLICE_OF_OBJECT(found->key), NULL);
    slice attributes = found->series.attributes;
    if (!of || !kept || !arena_keep(&s->opened.memory, &attributes)) return false;
    if (added) {
        slice source_bytes = found->source.encoded, metric_bytes = found->metric.encoded;
        if (!arena_keep(&s->streams.memory, &source_bytes) || !arena_keep(&s->streams.memory, &metric_bytes))
            return false;
        source_init(&of->source, source_bytes);
        metric_init(&of->metric, metric_bytes);
    }
    *kept = (opened_series){
        .series = {.id = found->series.id, .source = &of->source, .metric = &of->metric, .attributes = attributes},
        .handle = handle,
    };
    if (metric_is_number(&of->metric)) {
        s->has_numbers = true;
    } else {
        s->has_distributions = true;
    }
    return true;
}

static bool take_definition(void *context, pb_reader *from, error *err) {
    point_scan *s = context;
    ch_series_definition found;
    if (!ch_read_definition(from, &found)) return true;
    bool has_name = s->any_name || slice_equal(found.metric.name, s->spec->name);
    void *handle = NULL;
    if (has_name && match_series(&s->state->feed.matcher, &found.series)) {
        if (!point_spec_open_series(s->spec, &found.series, &handle, err)) return false;
    }
    if (!handle) {
        s->skips_some = true;
        return true;
    }
    if (!keep_series(s, &found, handle)) return account_fail(s->state->scan->memory, err);
    return true;
}

static void put_name(const point_scan *s, ch_statement *select) {
    if (!s->any_name) ch_sql(select, " AND name = %" PRIu64, hash_bytes(s->spec->name));
}

static bool open_series(point_scan *s, error *err) {
    ch_statement select = ch_select_definitions(s->state);
    put_name(s, &select);
    ch_sql(&select, " LIMIT 1 BY stream, series");
    return ch_fetch(s->state, &select, take_definition, s, err);
}

/* Appends conditions that narrow a statement to the opened series, or to the irregular ones, as far as that pays. */
static void put_series(const point_scan *s, ch_statement *select, bool only_irregular) {
    put_name(s, select);
    size_t mark = select->text.len, listed = 0;
    for (size_t i = 0; (s->skips_some || only_irregular) && i < table_count(&s->opened); i++) {
        const opened_series *o = table_at(&s->opened, i);
        if (only_irregular && !o->irregular) continue;
        if (listed < SERIES_LISTED_MAX)
            ch_sql(select, "%s%" PRIu64, listed ? ", " : " AND series IN (", o->series.id.low);
        listed++;
    }
    if (listed) ch_sql(select, ")");
    if (listed > SERIES_LISTED_MAX) select->text.len = mark;
}

/* ---- Points ---- */

static group_id group_of(const point_scan *s, const point *p) {
    int64_t step_ns = s->state->scan->step_ns;
    return (group_id){.series = p->series->id.low,
                      .subseries = point_subseries(p),
                      .step = step_ns ? p->time_ns / step_ns : 0,
                      .hour = p->time_ns / HOUR_NS};
}

static value value_of_bits(uint64_t type, uint64_t bits) {
    bool is_number = type == VALUE_INT || type == VALUE_DOUBLE;
    return (value){.type = is_number ? (value_type)type : VALUE_EMPTY, .integer = (int64_t)bits};
}

static bool take_point(void *context, pb_reader *from, error *err) {
    const point_scan *s = context;
    slice key = pb_read_raw(from, sizeof(ch_series_key));
    point p = {.time_ns = ch_i64(from)};
    p.start_ns = ch_i64(from);
    uint64_t seq = ch_u64(from);
    uint64_t type = ch_u8(from);
    p.value = value_of_bits(type, ch_u64(from));
    pb_reader stored = pb_open(pb_read_bytes(from));
    point_extra extra = {.exemplars = SLICE("")};
    if (point_spec_wants_whole(s->spec)) extra.exemplars = pb_read_bytes(from);
    if (from->broken) return true;
    const opened_series *o = table_find(&s->opened, key);
    if (!o) return true;

    p.series = &o->series;
    if (pb_more(&stored) || !metric_is_number(p.series->metric)) p.extra = &extra;
    extra.flags = ch_u32(&stored);
    extra.count = ch_u64(&stored);
    extra.buckets = pb_read_raw(&stored, pb_left(&stored));
    if (table_count(&s->irregular)) { /* Only the irregular groups are being read again. */
        group_id id = group_of(s, &p);
        if (!table_find(&s->irregular, SLICE_OF_OBJECT(id))) return true;
    }
    return point_spec_give_point(s->spec, o->handle, &p, seq, err);
}

static ch_statement select_points(const point_scan *s) {
    ch_statement select = ch_select(s->state);
    ch_sql(&select, "stream, series, time_ns, start_ns, seq, type, bits, extra%s",
           point_spec_wants_whole(s->spec) ? ", exemplars" : "");
    return select;
}

/* The points come in the table's own order, in which those of each series are sorted by time. */
static bool fetch_points(point_scan *s, ch_statement *select, error *err) {
    ch_sql(select, " ORDER BY %s", ch_tables[CH_TABLE_POINTS].order);
    return ch_fetch(s->state, select, take_point, s, err);
}

static ch_statement select_range(const point_scan *s) {
    ch_note_expired_rows(s->state);
    ch_statement select = select_points(s);
    ch_put_from(s->state, &select, CH_TABLE_POINTS);
    ch_put_range(&select, "time_ns", s->state->scan->from_ns, s->state->scan->to_ns);
    put_series(s, &select, false);
    return select;
}

enum { NUMBER_FORMS = 1 << CH_FORM_NUMBER | 1 << CH_FORM_TOTAL, DISTRIBUTION_FORMS = 1 << CH_FORM_DISTRIBUTION };

/* `forms` has a bit for each ch_point_form. */
static void put_forms(ch_statement *select, unsigned forms) { ch_sql(select, " AND bitTest(%u, form)", forms); }

static unsigned markers_for(const point_spec *spec) { return point_spec_wants_markers(spec) ? 1 << CH_FORM_MARKER : 0; }

static bool read_points(point_scan *s, error *err) {
    ch_statement select = select_range(s);
    if (!point_spec_wants_whole(s->spec))
        put_forms(&select,
                  DISTRIBUTION_FORMS | (point_spec_wants_points(s->spec) ? NUMBER_FORMS : 0) | markers_for(s->spec));
    if (s->spec->kind == POINTS_WITH_EXEMPLARS) ch_sql(&select, " AND notEmpty(exemplars)");
    return fetch_points(s, &select, err);
}

bool ch_search_points(ch_scan_state *state, const record_spec *window, point_sink *sink, error *err) {
    point_spec spec = {.kind = POINTS_WHOLE, .point_sink = sink};
    point_scan s = point_scan_for(state, &spec);
    s.any_name = true;
    ch_note_rows_not_migrated(state);
    bool ok = open_series(&s, err);
    if (ok && table_count(&s.opened)) {
        ch_statement select = select_range(&s);
        ch_put_window(&select, window);
        ok = ch_fetch(state, &select, take_point, &s, err);
    }
    point_scan_free(&s);
    return ok;
}

/* ---- Downsamples ---- */

/* The members are the columns that read_groups selects. */
typedef struct {
    ch_series_key key;
    uint64_t form;
    int64_t subseries;
    uint64_t points;
    double sum, min, max;
    ch_packed_point first, last;
    uint64_t linked, linked_ns;
    int64_t start_ns; /* That of the first point. From cells it is 0, and that point's `since_ns` tells it. */
} group_row;

/* Whether a total never fell within the group. When a point is stored, it is *linked* to an earlier one that was no
 * higher, and `since_ns` is the time between them. If each point but the first has a link, and their times add up to
 * the whole, then each is linked to the point just before it. */
static bool never_fell(const group_row *g) {
    return g->linked - (g->first.since_ns > 0) == g->points - 1 &&
           g->linked_ns - g->first.since_ns == (uint64_t)(g->last.time_ns - g->first.time_ns);
}

static bool is_regular(const group_row *g, const metric *m) {
    if (g->points == 1) return true;
    if (!isfinite(g->min) || !isfinite(g->max)) return false;
    return metric_measures_what(m) != MEASURES_TOTAL || never_fell(g);
}

static point unpack_point(const ch_packed_point *packed, const series *of, int64_t start_ns) {
    return (point){.time_ns = packed->time_ns,
                   .start_ns = start_ns,
                   .series = of,
                   .value = value_of_bits(packed->type, packed->bits)};
}

static bool take_group(void *context, pb_reader *from, error *err) {
    point_scan *s = context;
    group_row g = {0};
    s->has_groups = true;
    ch_copy(from, &g, sizeof g);
    if (from->broken) return true;
    opened_series *o = table_find(&s->opened, SLICE_OF_OBJECT(g.key));
    if (!o || !scan_covers(s->state->scan, g.first.time_ns)) return true;
    downsample d = {
        .first = unpack_point(&g.first, &o->series, g.subseries),
        .last = unpack_point(&g.last, &o->series, g.subseries),
        .points = g.form == CH_FORM_MARKER ? 0 : g.points,
        .sum = g.sum,
        .min = g.min,
        .max = g.max,
    };
    if (downsample_is_markers(&d)) return point_spec_give_downsample(s->spec, o->handle, &d, g.last.seq, err);
    if (metric_measures_what(o->series.metric) == MEASURES_DELTA)
        d.first.start_ns = g.first.since_ns ? g.first.time_ns - (int64_t)g.first.since_ns : g.start_ns;
    if (is_regular(&g, o->series.metric)) return point_spec_give_downsample(s->spec, o->handle, &d, g.last.seq, err);

    if (d.first.time_ns < s->state->horizon.rows_ns) ch_note_expired_rows(s->state);
    o->irregular = true;
    s->irregular_from_ns = MIN(s->irregular_from_ns, d.first.time_ns);
    s->irregular_to_ns = MAX(s->irregular_to_ns, d.last.time_ns + 1);
    group_id id = group_of(s, &d.first);
    if (!table_upsert(&s->irregular, SLICE_OF_OBJECT(id), NULL)) return account_fail(s->state->scan->memory, err);
    return true;
}

/* Reads the points of the irregular groups, but only in the subranges that those groups came from: an hour may be read
 * partly from cells and partly from points. */
static bool read_irregular(point_scan *s, const ch_range_plan *plan, ch_read_from groups_from, error *err) {
    ch_range_plan as_rows = {.has_rows = true};
    for (const ch_subrange *range = plan->subranges; range < plan->subranges + plan->count; range++) {
        if (ch_subrange_reads(range) != groups_from) continue;
        as_rows.subranges[as_rows.count++] = (ch_subrange){.from_ns = range->from_ns, .to_ns = range->to_ns};
    }
    ch_statement select = select_points(s);
    ch_put_plan(s->state, &select, &as_rows, CH_FROM_ROWS);
    ch_put_range(&select, "time_ns", s->irregular_from_ns, s->irregular_to_ns);
    put_series(s, &select, true);
    put_forms(&select, NUMBER_FORMS);
    return fetch_points(s, &select, err);
}

static bool read_groups(point_scan *s, const ch_range_plan *plan, ch_read_from from, error *err) {
    assert(!point_spec_wants_points(s->spec));
    bool cells = from == CH_FROM_CELLS;
    const scan *asked = s->state->scan;
    const char *time = cells ? "start_ns" : "time_ns";
    ch_statement select = ch_select(s->state);
    ch_sql(&select, "max(stream), series, toUInt64(form), %s",
           cells ? "track, sum(rows), sum(total), min(lowest), max(highest), min(first), max(last), sum(linked), "
                   "sum(linked_ns), toInt64(0)"
                 : CH_SUBSERIES " AS track, count(), sum(" CH_NUMBER "), min(" CH_NUMBER "), max(" CH_NUMBER "), "
                                "min(" CH_PACKED_POINT "), max(" CH_PACKED_POINT
                                "), countIf(since_ns > 0), sum(since_ns), "
                                "argMin(start_ns, (time_ns, seq))");
    ch_put_plan(s->state, &select, plan, from);
    put_series(s, &select, false);
    put_forms(&select, NUMBER_FORMS | markers_for(s->spec));
    ch_sql(&select, " GROUP BY series, form, track, intDiv(%s, %" PRId64 ")", time, HOUR_NS);
    if (asked->step_ns % HOUR_NS) ch_sql(&select, ", intDiv(%s, %" PRId64 ")", time, asked->step_ns);
    if (plan->tentative) ch_put_all_or_none(s->state, &select, "toInt64(bitShiftRight(max(last), 192))");
    s->has_groups = false;
    s->irregular_from_ns = INT64_MAX;
    s->irregular_to_ns = 0;
    bool ok = ch_fetch(s->state, &select, take_group, s, err);
    if (ok && table_count(&s->irregular)) ok = read_irregular(s, plan, from, err);
    table_free(&s->irregular);
    table_init(&s->irregular, 0, asked->memory);
    return ok;
}

static bool read_series(point_scan *s, error *err) {
    if (!open_series(s, err)) return false;
    if (table_count(&s->opened) == 0) return true;
    if (point_spec_wants_points(s->spec)) return read_points(s, err);
    if (s->has_distributions && !read_points(s, err)) return false;
    if (!s->has_numbers) return true;
    ch_range_plan plan = ch_plan_range(s->state, s->state->scan->step_ns), cell, rows;
    if (ch_plan_split_end(s->state, &plan, &cell, &rows)) {
        if (!read_groups(s, &cell, CH_FROM_CELLS, err)) return false;
        if (!s->has_groups && !read_groups(s, &rows, CH_FROM_ROWS, err)) return false;
    }
    if (plan.has_cells && !read_groups(s, &plan, CH_FROM_CELLS, err)) return false;
    /* Subranges of rows are read one by one, because a downsample must not reach across the cells between them. */
    for (const ch_subrange *range = plan.subranges; range < plan.subranges + plan.count; range++) {
        if (ch_subrange_reads(range) != CH_FROM_ROWS) continue;
        ch_range_plan one = ch_plan_rows(range->from_ns, range->to_ns);
        if (!read_groups(s, &one, CH_FROM_ROWS, err)) return false;
    }
    return true;
}

bool ch_scan_points(ch_scan_state *state, point_spec *spec, error *err) {
    if (point_spec_wants_whole(spec)) ch_note_expired_rows(state);
    point_scan s = point_scan_for(state, spec);
    bool ok = read_series(&s, err) && ch_history_points(state, spec, err);
    point_scan_free(&s);
    return ok;
}
