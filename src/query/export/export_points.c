/* Exports metric points. A scan gives one metric's points in no order, so a page keeps the earliest ones that it has
 * seen and lets go of the rest. To spare each page from reading all that is left, it scans only a window of time, as
 * wide as the page before suggests. */
#include "base/table.h"
#include "codec/otlp/encode.h"
#include "query/export/export.h"
#include "query/pages/counts.h"

#define WINDOW_MIN_NS SECOND_NS
/* Many small metrics take many scans. After this long, a page is given as it is. */
#define PAGE_TIME_NS SECOND_NS

typedef struct {
    int64_t time_ns;
    hash128 series;
} point_key;

typedef struct {
    point_key key;
    uint64_t arrival, given; /* Points that have one key are ordered by arrival, and then by when the scan gave them. */
    const source *source;
    const metric *metric;
    slice encoded;
} kept_point;

typedef struct {
    point_sink sink;
    account *memory;
    size_t limit;
    point_key after, ceiling; /* Only the points after the first key, and if `cut` up to the second, are wanted. */
    bool cut;                 /* There are points above the ceiling. */
    uint64_t given;           /* How many points the scan has given. */
    buffer points;            /* The array of kept_point. */
    size_t trim_at;           /* That is trimmed when it has this many. */
    arena bytes;              /* The encoded points live here. */
    table sources, metrics;   /* The points share these copies. */
    buffer scratch;
} point_collector;

static int compare_ids(hash128 a, hash128 b) {
    return a.high != b.high ? COMPARE(a.high, b.high) : COMPARE(a.low, b.low);
}

static int compare_keys(point_key a, point_key b) {
    return a.time_ns != b.time_ns ? COMPARE(a.time_ns, b.time_ns) : compare_ids(a.series, b.series);
}

static int by_time(const void *left, const void *right) {
    const kept_point *a = left, *b = right;
    int order = compare_keys(a->key, b->key);
    if (!order) order = COMPARE(a->arrival, b->arrival);
    return order ? order : COMPARE(a->given, b->given);
}

static int by_source_and_metric(const void *left, const void *right) {
    const kept_point *a = left, *b = right;
    if (a->source != b->source) return compare_ids(a->source->id, b->source->id);
    return a->metric != b->metric ? slice_compare(a->metric->encoded, b->metric->encoded) : by_time(a, b);
}

/* Sorts the points, and keeps `limit` of them and any more that have the last one's key. */
static bool trim(point_collector *c, error *err) {
    buffer_sort(&c->points, sizeof(kept_point), by_time);
    kept_point *points = BUFFER_ITEMS(&c->points, kept_point);
    size_t count = BUFFER_COUNT(&c->points, kept_point), kept = MIN(count, c->limit);
    while (kept < count && compare_keys(points[kept].key, points[kept - 1].key) == 0) kept++;
    c->trim_at = 2 * MAX(kept, c->limit);
    if (kept == count) return true;

    c->cut = true;
    c->ceiling = points[kept - 1].key;
    c->points.len = kept * sizeof(kept_point);
    arena old = c->bytes;
    c->bytes = (arena){.account = c->memory};
    bool ok = true;
    for (size_t i = 0; ok && i < kept; i++) ok = arena_keep(&c->bytes, &points[i].encoded);
    arena_free(&old);
    if (!ok) return account_fail(c->memory, err);
    return true;
}

static bool keep_source_and_metric(point_collector *c, const series *s, kept_point *p) {
    bool added;
    source *from = table_upsert(&c->sources, s->source->encoded, &added);
    if (from && added) source_init(from, table_key(&c->sources, from));
    metric *m = table_upsert(&c->metrics, s->metric->encoded, &added);
    if (m && added) metric_init(m, table_key(&c->metrics, m));
    p->source = from;
    p->metric = m;
    return from && m;
}

static bool open_series(point_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool add_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    point_collector *c = CONTAINER_OF(self, point_collector, sink);
    kept_point kept = {.key = {.time_ns = p->time_ns, .series = p->series->id}, .arrival = arrival, .given = c->given};
    c->given++;
    if (compare_keys(kept.key, c->after) <= 0 || (c->cut && compare_keys(kept.key, c->ceiling) > 0)) return true;

    buffer_clear(&c->scratch);
    otlp_put_point(&c->scratch, p);
    kept.encoded = buffer_slice(&c->scratch);
    if (c->scratch.failed || !arena_keep(&c->bytes, &kept.encoded) || !keep_source_and_metric(c, p->series, &kept) ||
        !BUFFER_PUSH(&c->points, kept))
        return account_fail(c->memory, err);
    if (BUFFER_COUNT(&c->points, kept_point) < c->trim_at) return true;
    return trim(c, err);
}

static void put_points(buffer *out, buffer *list) {
    buffer_sort(list, sizeof(kept_point), by_source_and_metric);
    const kept_point *p = BUFFER_ITEMS(list, kept_point);
    for (size_t i = 0, count = BUFFER_COUNT(list, kept_point); i < count;) {
        const source *from = p[i].source;
        otlp_open_messages source_begun = otlp_begin_source(out, from);
        while (i < count && p[i].source == from) {
            const metric *m = p[i].metric;
            otlp_open_messages metric_begun = otlp_begin_metric(out, m);
            for (; i < count && p[i].source == from && p[i].metric == m; i++) buffer_append(out, p[i].encoded);
            otlp_end(out, metric_begun);
        }
        otlp_end(out, source_begun);
    }
}

static int64_t multiply_capped(int64_t duration_ns, int factor) {
    return MIN(duration_ns, INT64_MAX / factor) * factor;
}

/* Adds as many points as fit from the next window of the position's metric, and moves the position behind them. Once
 * the metric has no more, the position's time is the end of the range. */
static bool add_window(engine *e, scan window, export_page *page, error *err) {
    assert(page->count < page->limit);
    export_position *at = &page->position;
    window.from_ns = MAX(window.from_ns, at->row.time_ns);
    if (at->window_ns && at->window_ns < window.to_ns - window.from_ns) window.to_ns = window.from_ns + at->window_ns;

    point_collector c = {
        .sink = {.name = at->name, .open = open_series, .add = add_point},
        .memory = window.memory,
        .limit = page->limit - page->count,
        .after = {.time_ns = at->row.time_ns, .series = at->series},
    };
    c.points.account = c.bytes.account = c.scratch.account = c.memory;
    table_init(&c.sources, sizeof(source), c.memory);
    table_init(&c.metrics, sizeof(metric), c.memory);
    bool ok = engine_scan_whole_points(e, &window, &c.sink, err) && trim(&c, err);
    if (ok && c.cut) {
        int64_t covered_ns = c.ceiling.time_ns - BUFFER_ITEMS(&c.points, kept_point)->key.time_ns;
        *at = (export_position){.row.time_ns = c.ceiling.time_ns,
                                .name = at->name,
                                .series = c.ceiling.series,
                                .window_ns = MAX(multiply_capped(covered_ns, 2), WINDOW_MIN_NS)};
    } else if (ok) {
        *at = (export_position){
            .row.time_ns = window.to_ns, .name = at->name, .window_ns = multiply_capped(at->window_ns, 4)};
    }
    if (ok) {
        page->count += BUFFER_COUNT(&c.points, kept_point);
        put_points(&page->request, &c.points);
    }
    buffer_free(&c.points);
    buffer_free(&c.scratch);
    arena_free(&c.bytes);
    table_free(&c.sources);
    table_free(&c.metrics);
    return ok && buffer_ok(&page->request, err);
}

/* The metrics that have a point in the range, in order of their names. They are listed when they are first needed. */
typedef struct {
    metric *rows;
    size_t count;
    bool listed;
} metric_names;

/* Moves to the start of the next metric, or else clears `more`. */
static bool next_metric(query *q, metric_names *names, export_page *page, error *err) {
    if (!names->listed && !query_metric_list(q, &names->rows, &names->count, err)) return false;
    names->listed = true;
    for (; names->count && slice_compare(names->rows->name, page->position.name) <= 0; names->count--) names->rows++;
    page->more = names->count > 0;
    if (page->more) page->position = (export_position){.name = names->rows->name};
    return true;
}

bool query_export_points(query *q, slice name, export_page *page, error *err) {
    scan points;
    if (!query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &points, err)) return false;
    metric only = {.name = name};
    metric_names names = {.rows = &only, .count = 1, .listed = name.len > 0};
    int64_t end_ns = clock_steady_ns() + PAGE_TIME_NS;
    for (bool first = true;; first = false) {
        page->more = page->position.name.len && page->position.row.time_ns < q->to_ns;
        if (!page->more && !next_metric(q, &names, page, err)) return false;
        if (!page->more || page->count >= page->limit || (!first && clock_steady_ns() > end_ns)) return true;
        if (!add_window(q->engine, points, page, err)) return false;
    }
}
