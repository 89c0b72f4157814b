/* The scans of metrics.
 *
 * ClickHouse sums the numbers of one series, track, step and hour, from cells or from points, and that is a run unless
 * a total may have been reset in it or a value is infinite. Those stretches are read again point by point, as are all
 * histograms and summaries. */
#include "store/clickhouse/scans.h"

#include <math.h>

#include "store/clickhouse/scan_history.h"

/* A longer list costs more to send and parse than it saves. */
#define SERIES_LISTED_MAX 20000

typedef struct {
    uint64_t stream, series;
} series_key;

typedef struct {
    source source;
    metric metric;
} stream;

#define DEFINITION_COLUMNS "stream, series, source_bytes, metric_bytes, attributes"

/* All of it is borrowed. False if the row is not whole. */
static bool read_definition(pb_reader *from, series_key *key, stream *of, series *out) {
    ch_copy(from, key, sizeof *key);
    slice source_bytes = pb_read_bytes(from), metric_bytes = pb_read_bytes(from), attributes = pb_read_bytes(from);
    if (from->broken) return false;
    source_init(&of->source, source_bytes);
    metric_init(&of->metric, metric_bytes);
    *out = (series){series_id(series_metric_id(&of->source, &of->metric), attributes), &of->source, &of->metric,
                    attributes};
    return true;
}

/* What a count is kept by: a series, or only its stream. */
typedef struct {
    const char *columns;
    size_t bytes; /* Of a series_key. */
} counting_key;

static const counting_key by_series = {.columns = "stream, series", .bytes = sizeof(series_key)};
static const counting_key by_stream = {.columns = "stream", .bytes = sizeof(uint64_t)};

/* Fetches one definition for each key. */
static bool fetch_definitions(const ch_reading *r, counting_key key, ch_take_row *take, void *context, error *err) {
    ch_statement s = ch_select(r);
    ch_sql(&s, DEFINITION_COLUMNS);
    ch_put_from(r, &s, TABLE_SERIES);
    ch_put_days(r, &s);
    ch_sql(&s, " LIMIT 1 BY %s", key.columns);
    return ch_fetch(r, &s, take, context, err);
}

/* ---- The census: counts first, so that the definitions need not be kept. ---- */

typedef struct {
    uint64_t points, arrival;
} head_count;

typedef struct {
    ch_reading *reading;
    point_count_spec *spec;
    counting_key key;
    table counts;
} census;

static bool take_count(void *context, pb_reader *from, error *err) {
    census *c = context;
    slice key = pb_read_raw(from, c->key.bytes);
    uint64_t points = ch_u64(from), arrival = ch_u64(from);
    if (from->broken) return true;
    head_count *count = table_upsert(&c->counts, key, NULL);
    if (count) *count = (head_count){count->points + points, MAX(count->arrival, arrival)};
    return count || account_fail(c->reading->scan->memory, err);
}

static bool take_counted(void *context, pb_reader *from, error *err) {
    census *c = context;
    series_key key;
    stream of;
    series s;
    if (!read_definition(from, &key, &of, &s)) return true;
    const head_count *count = table_find(&c->counts, slice_head(SLICE_OF_OBJECT(key), c->key.bytes));
    if (!count || !match_series(&c->reading->feed.matcher, &s)) return true;
    return point_count_spec_give_series(c->spec, &s, err) &&
           point_count_spec_give_count(c->spec, s.source, s.metric, count->points, count->arrival, err);
}

static bool take_census(census *c, error *err) {
    ch_reading *r = c->reading;
    c->key = r->scan->filter->root || c->spec->kind == POINT_COUNTS_SERIES ? by_series : by_stream;
    ch_cover cover = ch_cover_range(r, 0);
    for (int cells = !cover.has_rows; cells <= cover.has_cells; cells++) {
        ch_statement s = ch_select(r);
        ch_sql(&s, "%s, %s", c->key.columns, cells ? "sum(rows), max(arrival)" : "count(), max(seq)");
        ch_put_cover(r, &s, &cover, cells);
        ch_sql(&s, " GROUP BY %s", c->key.columns);
        if (!ch_fetch(r, &s, take_count, c, err)) return false;
    }
    return table_count(&c->counts) == 0 || fetch_definitions(r, c->key, take_counted, c, err);
}

bool ch_scan_point_counts(engine *e, const scan *s, point_count_spec *spec, error *err) {
    ch_reading r;
    census c = {&r, spec};
    table_init(&c.counts, sizeof(head_count), s->memory);
    bool ok = ch_reading_open(&r, e, s, err) && take_census(&c, err) && ch_history_point_counts(&r, spec, err);
    table_free(&c.counts);
    return ch_reading_close(&r, ok, err);
}

/* ---- Aggregates: definitions first, so that the counts of all steps need not be kept. ---- */

typedef struct {
    ch_reading *reading;
    aggregate_sink *sink;
    counting_key key;
    table sources; /* Of source, by its bytes. */
    table wanted;  /* Of pointers to those, by key. */
} point_aggregates;

static bool take_source(void *context, pb_reader *from, error *err) {
    point_aggregates *t = context;
    series_key key;
    stream of;
    series s;
    if (!read_definition(from, &key, &of, &s) || !match_series(&t->reading->feed.matcher, &s)) return true;
    bool added;
    source *kept = table_upsert(&t->sources, of.source.encoded, &added);
    const source **place = table_upsert(&t->wanted, slice_head(SLICE_OF_OBJECT(key), t->key.bytes), NULL);
    if (!kept || !place) return account_fail(t->reading->scan->memory, err);
    if (added) source_init(kept, table_key(&t->sources, kept));
    *place = kept;
    return true;
}

static bool take_step(void *context, pb_reader *from, error *err) {
    point_aggregates *t = context;
    slice key = pb_read_raw(from, t->key.bytes);
    record group_key = {.time_ns = ch_i64(from)};
    aggregate points = {.count = ch_u64(from)};
    const source **place = from->broken ? NULL : table_find(&t->wanted, key);
    if (!place) return true;
    group_key.source = *place;
    return t->sink->add(t->sink, &group_key, &points, SLICE(""), err);
}

static bool aggregate_points(point_aggregates *t, error *err) {
    ch_reading *r = t->reading;
    int64_t step_ns = r->scan->step_ns;
    if (!fetch_definitions(r, t->key, take_source, t, err)) return false;
    if (table_count(&t->wanted) == 0) return true;
    ch_cover cover = ch_cover_range(r, step_ns);
    for (int cells = !cover.has_rows; cells <= cover.has_cells; cells++) {
        const char *time = cells ? "start_ns" : "time_ns";
        ch_statement s = ch_select(r);
        ch_sql(&s, "%s, min(%s), %s", t->key.columns, time, cells ? "sum(rows)" : "count()");
        ch_put_cover(r, &s, &cover, cells);
        ch_sql(&s, " GROUP BY %s", t->key.columns);
        if (step_ns) ch_sql(&s, ", intDiv(%s, %" PRId64 ")", time, step_ns);
        if (!ch_fetch(r, &s, take_step, t, err)) return false;
    }
    return true;
}

bool ch_scan_point_aggregates(engine *e, const scan *s, aggregate_sink *sink, error *err) {
    ch_reading r;
    point_aggregates t = {.reading = &r, .sink = sink, .key = s->filter->root ? by_series : by_stream};
    table_init(&t.sources, sizeof(source), s->memory);
    table_init(&t.wanted, sizeof(const source *), s->memory);
    bool ok = ch_reading_open(&r, e, s, err) && aggregate_points(&t, err) && ch_history_point_aggregates(&r, sink, err);
    table_free(&t.sources);
    table_free(&t.wanted);
    return ch_reading_close(&r, ok, err);
}

/* ---- Opening series ---- */

typedef struct {
    series series;
    void *handle;
    bool irregular; /* It has a stretch to be read again. */
} opened;

typedef struct {
    uint64_t series;
    int64_t track, step, hour;
} stretch_key;

typedef struct {
    ch_reading *reading;
    point_spec *spec;
    bool any_name;
    table streams, opened; /* Only those that the sink wants. */
    bool skips_some, has_numbers, has_distributions;
    bool has_sums;   /* Of the statement that is running. */
    table irregular; /* By stretch_key. */
    int64_t irregular_from_ns, irregular_to_ns;
} downsample_scan;

static downsample_scan downsample_scan_for(ch_reading *r, const scan *s, point_spec *spec) {
    downsample_scan made = {r, spec};
    table_init(&made.streams, sizeof(stream), s->memory);
    table_init(&made.opened, sizeof(opened), s->memory);
    table_init(&made.irregular, 0, s->memory);
    return made;
}

static void downsample_scan_free(downsample_scan *s) {
    table_free(&s->streams);
    table_free(&s->opened);
    table_free(&s->irregular);
}

static bool keep_series(downsample_scan *s, series_key key, series given, void *handle) {
    bool added;
    stream *of = table_upsert(&s->streams, SLICE_OF_OBJECT(key.stream), &added);
    opened *kept = table_upsert(&s->opened, SLICE_OF_OBJECT(key), NULL);
    if (!of || !kept || !arena_keep(&s->opened.memory, &given.attributes)) return false;
    if (added) {
        slice source_bytes = given.source->encoded, metric_bytes = given.metric->encoded;
        if (!arena_keep(&s->streams.memory, &source_bytes) || !arena_keep(&s->streams.memory, &metric_bytes))
            return false;
        source_init(&of->source, source_bytes);
        metric_init(&of->metric, metric_bytes);
    }
    *kept = (opened){{given.id, &of->source, &of->metric, given.attributes}, handle};
    *(metric_is_number(&of->metric) ? &s->has_numbers : &s->has_distributions) = true;
    return true;
}

static bool take_definition(void *context, pb_reader *from, error *err) {
    downsample_scan *s = context;
    series_key key;
    stream of;
    series given;
    if (!read_definition(from, &key, &of, &given)) return true;
    void *handle = NULL;
    if ((s->any_name || slice_equal(of.metric.name, s->spec->name)) &&
        match_series(&s->reading->feed.matcher, &given) && !point_spec_open_series(s->spec, &given, &handle, err))
        return false;
    s->skips_some |= !handle;
    return !handle || keep_series(s, key, given, handle) || account_fail(s->reading->scan->memory, err);
}

static void put_name(const downsample_scan *s, ch_statement *select) {
    if (!s->any_name) ch_sql(select, " AND name = %" PRIu64, hash_bytes(s->spec->name));
}

static bool open_series(downsample_scan *s, error *err) {
    ch_statement select = ch_select(s->reading);
    ch_sql(&select, DEFINITION_COLUMNS);
    ch_put_from(s->reading, &select, TABLE_SERIES);
    ch_put_days(s->reading, &select);
    put_name(s, &select);
    ch_sql(&select, " LIMIT 1 BY stream, series");
    return ch_fetch(s->reading, &select, take_definition, s, err);
}

static void put_series(const downsample_scan *s, ch_statement *select, bool only_irregular) {
    put_name(s, select);
    size_t mark = select->text.len, listed = 0;
    for (size_t i = 0; (s->skips_some || only_irregular) && i < table_count(&s->opened); i++) {
        const opened *o = table_at(&s->opened, i);
        if ((o->irregular || !only_irregular) && listed++ < SERIES_LISTED_MAX)
            ch_sql(select, "%s%" PRIu64, listed > 1 ? ", " : " AND series IN (", o->series.id.low);
    }
    if (listed) ch_sql(select, ")");
    if (listed > SERIES_LISTED_MAX) select->text.len = mark;
}

/* ---- Points ---- */

static stretch_key stretch_of(const downsample_scan *s, const point *p) {
    int64_t step_ns = s->reading->scan->step_ns;
    return (stretch_key){p->series->id.low, point_subseries(p), step_ns ? p->time_ns / step_ns : 0,
                         p->time_ns / HOUR_NS};
}

static value value_of_bits(uint64_t type, uint64_t bits) {
    return (value){type == VALUE_INT || type == VALUE_DOUBLE ? (value_type)type : VALUE_EMPTY, 0, {(int64_t)bits}};
}

static bool take_point(void *context, pb_reader *from, error *err) {
    const downsample_scan *s = context;
    slice key = pb_read_raw(from, sizeof(series_key));
    point p = {.time_ns = ch_i64(from)};
    p.start_ns = ch_i64(from);
    uint64_t seq = ch_u64(from), type = ch_u8(from);
    p.value = value_of_bits(type, ch_u64(from));
    pb_reader stored = pb_open(pb_read_bytes(from));
    point_extra extra = {.exemplars = point_spec_wants_whole(s->spec) ? pb_read_bytes(from) : SLICE("")};
    const opened *o = from->broken ? NULL : table_find(&s->opened, key);
    if (!o) return true;

    p.series = &o->series;
    if (pb_more(&stored) || !metric_is_number(p.series->metric)) p.extra = &extra;
    extra.flags = ch_u32(&stored);
    extra.count = ch_u64(&stored);
    extra.buckets = pb_read_raw(&stored, pb_left(&stored));
    if (table_count(&s->irregular)) {
        stretch_key stretch = stretch_of(s, &p);
        if (!table_find(&s->irregular, SLICE_OF_OBJECT(stretch))) return true;
    }
    return point_spec_give_point(s->spec, o->handle, &p, seq, err);
}

static ch_statement select_points(const downsample_scan *s) {
    ch_statement select = ch_select(s->reading);
    ch_sql(&select, "stream, series, time_ns, start_ns, seq, type, bits, extra%s",
           point_spec_wants_whole(s->spec) ? ", exemplars" : "");
    return select;
}

/* In the table's own order, which keeps each series' points in theirs. */
static bool fetch_points(downsample_scan *s, ch_statement *select, error *err) {
    ch_sql(select, " ORDER BY %s", ch_tables[TABLE_ROWS + SIGNAL_METRICS].order);
    return ch_fetch(s->reading, select, take_point, s, err);
}

static ch_statement select_range(const downsample_scan *s) {
    ch_need_rows(s->reading);
    ch_statement select = select_points(s);
    ch_put_from(s->reading, &select, TABLE_ROWS + SIGNAL_METRICS);
    ch_put_range(&select, "time_ns", s->reading->scan->from_ns, s->reading->scan->to_ns);
    put_series(s, &select, false);
    return select;
}

enum { NUMBERS = 1 << FORM_NUMBER | 1 << FORM_TOTAL, DISTRIBUTIONS = 1 << FORM_DISTRIBUTION };

/* `forms` has a bit for each point_form. */
static void put_forms(ch_statement *select, unsigned forms) { ch_sql(select, " AND bitTest(%u, form)", forms); }

static unsigned markers_for(const point_spec *spec) { return point_spec_wants_markers(spec) ? 1 << FORM_MARKER : 0; }

static bool read_points(downsample_scan *s, error *err) {
    ch_statement select = select_range(s);
    if (!point_spec_wants_whole(s->spec))
        put_forms(&select, DISTRIBUTIONS | (point_spec_wants_points(s->spec) ? NUMBERS : 0) | markers_for(s->spec));
    if (s->spec->kind == POINTS_WITH_EXEMPLARS) ch_sql(&select, " AND notEmpty(exemplars)");
    return fetch_points(s, &select, err);
}

bool ch_list_points(ch_reading *r, const record_spec *window, point_spec *spec, error *err) {
    downsample_scan s = downsample_scan_for(r, r->scan, spec);
    s.any_name = true;
    ch_miss_history(r);
    bool ok = open_series(&s, err);
    if (ok && table_count(&s.opened)) {
        ch_statement select = select_range(&s);
        ch_put_window(&select, window);
        ok = ch_fetch(r, &select, take_point, &s, err);
    }
    downsample_scan_free(&s);
    return ok;
}

/* ---- Runs ---- */

typedef struct {
    series_key key;
    uint64_t form;
    int64_t track;
    uint64_t points;
    double sum, min, max;
    ch_end first, last;
    uint64_t linked, linked_ns;
    int64_t start_ns; /* Of the first point. A cell has 0, and that point's `since_ns` instead. */
} summed;

/* Each point but the first is linked to an earlier one that was no higher. Their distances add up to the whole only if
 * that is always the point just before. */
static bool never_fell(const summed *g) {
    return g->linked - (g->first.since_ns > 0) == g->points - 1 &&
           g->linked_ns - g->first.since_ns == (uint64_t)(g->last.time_ns - g->first.time_ns);
}

static bool take_sum(void *context, pb_reader *from, error *err) {
    downsample_scan *s = context;
    summed g = {0};
    s->has_sums = true;
    ch_copy(from, &g, sizeof g);
    opened *o = from->broken ? NULL : table_find(&s->opened, SLICE_OF_OBJECT(g.key));
    if (!o || !scan_covers(s->reading->scan, g.first.time_ns)) return true;
    downsample r = {{g.first.time_ns, g.track, &o->series, value_of_bits(g.first.type, g.first.bits)},
                    {g.last.time_ns, g.track, &o->series, value_of_bits(g.last.type, g.last.bits)},
                    g.form == FORM_MARKER ? 0 : g.points,
                    g.sum,
                    g.min,
                    g.max};
    if (downsample_is_markers(&r)) return point_spec_give_downsample(s->spec, o->handle, &r, g.last.seq, err);
    if (metric_measures_what(o->series.metric) == MEASURES_DELTA)
        r.first.start_ns = g.first.since_ns ? g.first.time_ns - (int64_t)g.first.since_ns : g.start_ns;
    if (g.points == 1 || (isfinite(g.min) && isfinite(g.max) &&
                          (metric_measures_what(o->series.metric) != MEASURES_TOTAL || never_fell(&g))))
        return s->spec->downsample_sink->add(s->spec->downsample_sink, o->handle, &r, g.last.seq, err);

    if (r.first.time_ns < s->reading->horizon.rows_ns) ch_need_rows(s->reading);
    o->irregular = true;
    s->irregular_from_ns = MIN(s->irregular_from_ns, r.first.time_ns);
    s->irregular_to_ns = MAX(s->irregular_to_ns, r.last.time_ns + 1);
    stretch_key stretch = stretch_of(s, &r.first);
    return table_upsert(&s->irregular, SLICE_OF_OBJECT(stretch), NULL) || account_fail(s->reading->scan->memory, err);
}

/* Only from where the sums were, since an hour may have both cells and points of its own. */
static bool read_irregular(downsample_scan *s, ch_cover cover, bool cells, error *err) {
    size_t count = 0;
    for (size_t i = 0; i < cover.count; i++) {
        struct ch_stretch part = cover.stretches[i];
        if (cells == (part.width_ns != 0)) cover.stretches[count++] = (struct ch_stretch){0, part.from_ns, part.to_ns};
    }
    cover.count = count;
    ch_statement select = select_points(s);
    ch_put_cover(s->reading, &select, &cover, false);
    ch_put_range(&select, "time_ns", s->irregular_from_ns, s->irregular_to_ns);
    put_series(s, &select, true);
    put_forms(&select, NUMBERS);
    return fetch_points(s, &select, err);
}

static bool read_sums(downsample_scan *s, const ch_cover *cover, bool cells, error *err) {
    const scan *asked = s->reading->scan;
    const char *time = cells ? "start_ns" : "time_ns";
    ch_statement select = ch_select(s->reading);
    ch_sql(&select, "max(stream), series, toUInt64(form), %s",
           cells ? "track, sum(rows), sum(total), min(lowest), max(highest), min(first), max(last), sum(linked), "
                   "sum(linked_ns), toInt64(0)"
                 : CH_TRACK " AS track, count(), sum(" CH_NUMBER "), min(" CH_NUMBER "), max(" CH_NUMBER "), "
                            "min(" CH_END "), max(" CH_END "), countIf(since_ns > 0), sum(since_ns), "
                            "argMin(start_ns, (time_ns, seq))");
    ch_put_cover(s->reading, &select, cover, cells);
    put_series(s, &select, false);
    put_forms(&select, NUMBERS | markers_for(s->spec));
    ch_sql(&select, " GROUP BY series, form, track, intDiv(%s, %" PRId64 ")", time, HOUR_NS);
    if (asked->step_ns % HOUR_NS) ch_sql(&select, ", intDiv(%s, %" PRId64 ")", time, asked->step_ns);
    if (cover->tentative) ch_put_all_or_none(s->reading, &select, "toInt64(bitShiftRight(max(last), 192))");
    s->has_sums = false;
    s->irregular_from_ns = INT64_MAX;
    s->irregular_to_ns = 0;
    bool ok = ch_fetch(s->reading, &select, take_sum, s, err) &&
              (table_count(&s->irregular) == 0 || read_irregular(s, *cover, cells, err));
    table_free(&s->irregular);
    table_init(&s->irregular, 0, asked->memory);
    return ok;
}

static bool read_downsamples(downsample_scan *s, error *err) {
    if (!open_series(s, err)) return false;
    if (table_count(&s->opened) == 0) return true;
    if (point_spec_wants_points(s->spec)) return read_points(s, err);
    if (s->has_distributions && !read_points(s, err)) return false;
    if (!s->has_numbers) return true;
    ch_cover cover = ch_cover_range(s->reading, s->reading->scan->step_ns), cell, rows;
    if (ch_cover_take_end(s->reading, &cover, &cell, &rows) &&
        !(read_sums(s, &cell, true, err) && (s->has_sums || read_sums(s, &rows, false, err))))
        return false;
    if (cover.has_cells && !read_sums(s, &cover, true, err)) return false;
    /* One by one, because a run must not reach across the cells between them. */
    for (const struct ch_stretch *part = cover.stretches; part < cover.stretches + cover.count; part++) {
        if (!part->width_ns && !read_sums(s, &(ch_cover){{*part}, 1}, false, err)) return false;
    }
    return true;
}

bool ch_scan_points(engine *e, const scan *asked, point_spec *spec, error *err) {
    ch_reading r;
    downsample_scan s = downsample_scan_for(&r, asked, spec);
    bool ok = ch_reading_open(&r, e, asked, err);
    if (point_spec_wants_whole(spec)) ch_need_rows(&r);
    ok = ok && read_downsamples(&s, err) && ch_history_downsamples(&r, spec, err);
    downsample_scan_free(&s);
    return ch_reading_close(&r, ok, err);
}
