/* The scans that count metric points: over the whole range, or by step. */
#include "store/clickhouse/read/range_plan.h"
#include "store/clickhouse/read/scan_history.h"
#include "store/clickhouse/read/scans.h"
#include "store/clickhouse/read/series_definition.h"

/* What points are counted by: their series, or only their stream where that is enough. */
typedef struct {
    const char *columns;
    size_t bytes; /* The key is this much of the start of a ch_series_key. */
} counting_key;

static const counting_key by_series = {.columns = "stream, series", .bytes = sizeof(ch_series_key)};
static const counting_key by_stream = {.columns = "stream", .bytes = sizeof(uint64_t)};

/* Fetches one definition for each key. */
static bool fetch_definitions(ch_scan_state *state, counting_key key, ch_take_row *take, void *context, error *err) {
    ch_statement s = ch_select_definitions(state);
    ch_sql(&s, " LIMIT 1 BY %s", key.columns);
    return ch_fetch(state, &s, take, context, err);
}

/* ---- Over the whole range. The counts are read first, so that the definitions need not be kept. ---- */

typedef struct {
    uint64_t points, arrival;
} point_count;

typedef struct {
    ch_scan_state *state;
    point_count_spec *spec;
    counting_key key;
    table counts; /* It maps each key to its point_count. */
} count_scan;

static bool take_count(void *context, pb_reader *from, error *err) {
    count_scan *c = context;
    slice key = pb_read_raw(from, c->key.bytes);
    uint64_t points = ch_u64(from);
    uint64_t arrival = ch_u64(from);
    if (from->broken) return true;
    point_count *count = table_upsert(&c->counts, key, NULL);
    if (!count) return account_fail(c->state->scan->memory, err);
    count->points += points;
    count->arrival = MAX(count->arrival, arrival);
    return true;
}

static bool read_counts(count_scan *c, const ch_range_plan *plan, ch_read_from from, error *err) {
    ch_statement s = ch_select(c->state);
    ch_sql(&s, "%s, %s", c->key.columns, from == CH_FROM_CELLS ? "sum(rows), max(arrival)" : "count(), max(seq)");
    ch_put_plan(c->state, &s, plan, from);
    ch_sql(&s, " GROUP BY %s", c->key.columns);
    return ch_fetch(c->state, &s, take_count, c, err);
}

static bool take_counted_definition(void *context, pb_reader *from, error *err) {
    count_scan *c = context;
    ch_series_definition found;
    if (!ch_read_definition(from, &found)) return true;
    const point_count *count = table_find(&c->counts, slice_head(SLICE_OF_OBJECT(found.key), c->key.bytes));
    if (!count || !match_series(&c->state->feed.matcher, &found.series)) return true;
    return point_count_spec_give_series(c->spec, &found.series, err) &&
           point_count_spec_give_count(c->spec, &found.source, &found.metric, count->points, count->arrival, err);
}

static bool count_range(count_scan *c, error *err) {
    ch_range_plan plan = ch_plan_range(c->state, 0);
    if (plan.has_rows && !read_counts(c, &plan, CH_FROM_ROWS, err)) return false;
    if (plan.has_cells && !read_counts(c, &plan, CH_FROM_CELLS, err)) return false;
    if (table_count(&c->counts) == 0) return true;
    return fetch_definitions(c->state, c->key, take_counted_definition, c, err);
}

bool ch_scan_point_counts(ch_scan_state *state, point_count_spec *spec, error *err) {
    bool needs_series = state->scan->filter->root || spec->kind == POINT_COUNTS_SERIES;
    count_scan c = {.state = state, .spec = spec, .key = needs_series ? by_series : by_stream};
    table_init(&c.counts, sizeof(point_count), state->scan->memory);
    bool ok = count_range(&c, err) && ch_history_point_counts(state, spec, err);
    table_free(&c.counts);
    return ok;
}

/* ---- By step. The definitions are read first, so that the counts of all steps need not be kept. ---- */

typedef struct {
    ch_scan_state *state;
    aggregate_sink *sink;
    counting_key key;
    table sources;  /* It maps the encoded form of a source to the `source`. */
    table matching; /* It maps each key that the filter matches to a pointer into `sources`. */
} step_scan;

static bool take_matching_definition(void *context, pb_reader *from, error *err) {
    step_scan *t = context;
    ch_series_definition found;
    if (!ch_read_definition(from, &found)) return true;
    if (!match_series(&t->state->feed.matcher, &found.series)) return true;
    bool added;
    source *kept = table_upsert(&t->sources, found.source.encoded, &added);
    const source **entry = table_upsert(&t->matching, slice_head(SLICE_OF_OBJECT(found.key), t->key.bytes), NULL);
    if (!kept || !entry) return account_fail(t->state->scan->memory, err);
    if (added) source_init(kept, table_key(&t->sources, kept));
    *entry = kept;
    return true;
}

static bool take_step(void *context, pb_reader *from, error *err) {
    step_scan *t = context;
    slice key = pb_read_raw(from, t->key.bytes);
    record group_key = {.time_ns = ch_i64(from)};
    aggregate points = {.count = ch_u64(from)};
    if (from->broken) return true;
    const source **entry = table_find(&t->matching, key);
    if (!entry) return true;
    group_key.source = *entry;
    return t->sink->add(t->sink, &group_key, &points, SLICE(""), err);
}

static bool read_steps(step_scan *t, const ch_range_plan *plan, ch_read_from from, error *err) {
    int64_t step_ns = t->state->scan->step_ns;
    const char *time = from == CH_FROM_CELLS ? "start_ns" : "time_ns";
    ch_statement s = ch_select(t->state);
    ch_sql(&s, "%s, min(%s), %s", t->key.columns, time, from == CH_FROM_CELLS ? "sum(rows)" : "count()");
    ch_put_plan(t->state, &s, plan, from);
    ch_sql(&s, " GROUP BY %s", t->key.columns);
    if (step_ns) ch_sql(&s, ", intDiv(%s, %" PRId64 ")", time, step_ns);
    return ch_fetch(t->state, &s, take_step, t, err);
}

static bool count_steps(step_scan *t, error *err) {
    if (!fetch_definitions(t->state, t->key, take_matching_definition, t, err)) return false;
    if (table_count(&t->matching) == 0) return true;
    ch_range_plan plan = ch_plan_range(t->state, t->state->scan->step_ns);
    if (plan.has_rows && !read_steps(t, &plan, CH_FROM_ROWS, err)) return false;
    if (plan.has_cells && !read_steps(t, &plan, CH_FROM_CELLS, err)) return false;
    return true;
}

bool ch_scan_point_aggregates(ch_scan_state *state, aggregate_sink *sink, error *err) {
    const scan *asked = state->scan;
    step_scan t = {.state = state, .sink = sink, .key = asked->filter->root ? by_series : by_stream};
    table_init(&t.sources, sizeof(source), asked->memory);
    table_init(&t.matching, sizeof(const source *), asked->memory);
    bool ok = count_steps(&t, err) && ch_history_point_aggregates(state, sink, err);
    table_free(&t.sources);
    table_free(&t.matching);
    return ok;
}
