#include "query/pages/endpoints.h"

#include "base/utf8.h"
#include "model/sketch.h"
#include "query/service_names.h"

/* Impact counts this many good requests besides the real ones, so that one failure in two is no emergency. */
#define IMPACT_DAMPING 10.0
/* The shares of failed and of slow requests whose impact is one half, and the impact of taking all the time. */
#define IMPACT_HALF_ERRORS 0.05
#define IMPACT_HALF_SLOW 0.25
#define IMPACT_OF_ALL_TIME 0.2

/* The requests of one group, in all or in one step. Its numbers are weights, as those of an aggregate are. */
typedef struct {
    aggregate timed; /* This has all the requests but the streams. */
    sketch durations;
    uint64_t timed_errors, streams, stream_errors;
    uint64_t late_satisfied, late_tolerating; /* How much of those in `timed` turned out later to have failed. */
} latency;

typedef struct {
    chart_label *labels;
    size_t label_count;
    latency total;
    bool estimated;
    double rank;    /* The lowest comes first. */
    slice name;     /* It is set only in an order by name, where it must count before the service's label. */
    size_t charted; /* One more than the number of its series, or 0 if it is in none. */
} group;

typedef struct {
    grid_key key;
    latency during;
} chart_cell;

/* The values that a source gives the keys, one after another. Sources that agree in those share one such struct, so its
 * address can stand for the values in a group's key. */
typedef struct {
    slice values;
} source_labels;

typedef struct {
    aggregate_sink sink;
    latency_options options;
    query *query;
    key_list keys;
    bool by_name;     /* One of the keys is @endpoint. */
    table sources;    /* A pointer to the source_labels of each source, by its id. */
    table label_sets; /* Each source_labels, by its values. */
    table groups;     /* Each group, by the address of its source_labels and by its name. */
    struct {
        hash128 source;
        const source_labels *found;
    } recent[64]; /* A cache in front of `sources`. */
    buffer key, text;
    double total_ns; /* The time that all groups took. */

    grid grid;
    endpoint_stat stat; /* The one whose chart is being plotted. */
} endpoint_groups;

/* ---- Groups ---- */

static const source_labels *make_source_labels(endpoint_groups *g, const source *from) {
    buffer_clear(&g->key);
    for (size_t i = 0; i < g->keys.count; i++) {
        keys_group_value(&g->keys, i, &(match_item){.source = from}, &g->text);
        pb_write_bytes(&g->key, buffer_slice(&g->text));
    }
    source_labels *made =
        g->key.failed || g->text.failed ? NULL : table_upsert(&g->label_sets, buffer_slice(&g->key), NULL);
    if (made) made->values = table_key(&g->label_sets, made);
    return made;
}

static const source_labels *source_labels_of(endpoint_groups *g, const source *from) {
    size_t slot = from->id.low % COUNT(g->recent);
    if (g->recent[slot].found && hash128_equal(g->recent[slot].source, from->id)) return g->recent[slot].found;
    const source_labels **known = table_upsert(&g->sources, SLICE_OF_OBJECT(from->id), NULL);
    if (!known) return NULL;
    if (!*known) *known = make_source_labels(g, from);
    g->recent[slot].source = from->id;
    g->recent[slot].found = *known;
    return *known;
}

static slice encode_group_key(endpoint_groups *g, const source_labels *from, slice name) {
    uintptr_t identity = (uintptr_t)from;
    buffer_clear(&g->key);
    BUFFER_PUSH(&g->key, identity);
    buffer_append(&g->key, name);
    return buffer_slice(&g->key);
}

static bool label_group(endpoint_groups *g, group *made, const source_labels *from) {
    made->labels = ARENA_ARRAY(&g->groups.memory, chart_label, g->keys.count);
    if (!made->labels) return false;
    made->label_count = g->keys.count;
    slice name = slice_tail(table_key(&g->groups, made), sizeof(uintptr_t));
    pb_reader values = pb_open(from->values);
    for (size_t i = 0; i < g->keys.count; i++) {
        slice of_source = pb_read_bytes(&values);
        made->labels[i] = (chart_label){g->keys.written[i], g->keys.terms[i].field == TERM_ENDPOINT ? name : of_source};
    }
    return true;
}

/* Returns NULL if the memory is refused. */
static group *group_of(endpoint_groups *g, const record *group_key) {
    const source_labels *from = source_labels_of(g, group_key->source);
    if (!from) return NULL;
    slice name = g->by_name ? *group_key->entry : SLICE("");
    group *found = table_find(&g->groups, encode_group_key(g, from, name));
    if (found) return g->key.failed ? NULL : found;
    if (g->by_name && table_count(&g->groups) >= ENDPOINTS_MAX) {
        name = SLICE(SCAN_OTHER);
        g->query->caveats.names_folded = true;
    }
    bool added;
    found = table_upsert(&g->groups, encode_group_key(g, from, name), &added);
    if (!found || g->key.failed) return NULL;
    if (added && !label_group(g, found, from)) return NULL;
    return found;
}

/* Works out how the requests of some late failures were counted for Apdex. The spans that counted them were nested with
 * the failed ones, and so took about as long. */
static void add_late_failures(latency *l, const aggregate *failures, int64_t apdex_ns) {
    aggregate counted = {0};
    aggregate_add_span(&counted, (int64_t)(failures->total_ns / MAX(failures->weight, 1)), false, apdex_ns,
                       failures->weight);
    l->late_satisfied += counted.satisfied;
    l->late_tolerating += counted.tolerating;
}

static bool latency_add(latency *l, const endpoint_groups *g, arena *memory, const record *group_key,
                        const aggregate *rows, slice encoded) {
    uint64_t scale = aggregate_scale_of(group_key);
    aggregate weighted = aggregate_scaled(*rows, scale);
    if (group_key->failed && group_key->marks & MARK_STREAM) {
        l->stream_errors += weighted.weight;
    } else if (group_key->failed) {
        l->timed_errors += weighted.weight;
    }
    if (LIKELY(span_is_timed(group_key))) {
        aggregate_add(&l->timed, &weighted);
        if (!g->options.wants_sketch) return true;
        return sketch_add_encoded(&l->durations, memory, encoded, scale);
    }
    if (!(group_key->marks & MARK_LATE_FAILURE)) {
        l->streams += weighted.weight;
    } else if (!(group_key->marks & MARK_STREAM)) {
        add_late_failures(l, &weighted, g->options.apdex_ns);
    }
    return true;
}

static bool add_to_total(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                         error *err) {
    endpoint_groups *g = CONTAINER_OF(self, endpoint_groups, sink);
    group *into = group_of(g, group_key);
    if (!into) return query_no_memory(g->query, err);
    if (group_key->marks & MARK_SAMPLED) {
        into->estimated = true;
        g->query->weighted = true;
    }
    if (!latency_add(&into->total, g, &g->groups.memory, group_key, rows, encoded_sketch))
        return query_no_memory(g->query, err);
    return true;
}

static bool add_to_chart(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                         error *err) {
    endpoint_groups *g = CONTAINER_OF(self, endpoint_groups, sink);
    const group *of = group_of(g, group_key);
    if (!of) return query_no_memory(g->query, err);
    if (!of->charted) return true;
    chart_cell *cell = grid_cell(&g->grid, of->charted - 1, group_key->time_ns);
    if (!cell || !latency_add(&cell->during, g, &g->grid.cells.memory, group_key, rows, encoded_sketch))
        return query_no_memory(g->query, err);
    return true;
}

/* ---- Figures ---- */

static double milliseconds(double duration_ns) { return duration_ns / (double)MILLISECOND_NS; }

static double spans_of(double weight) { return weight / WEIGHT_OF_ONE; }
static uint64_t errors_of(const latency *l) { return l->timed_errors + l->stream_errors; }

/* A range or a filter may take a late failure without the span that counted its request. */
static uint64_t requests_of(const latency *l) { return MAX(l->timed.weight + l->streams, errors_of(l)); }

static double total_ns_of(const latency *l) { return spans_of((double)l->timed.total_ns); }

/* Returns the timed requests, with the late failures among the frustrated. */
static aggregate satisfaction_of(const latency *l) {
    aggregate t = l->timed;
    t.satisfied -= MIN(t.satisfied, l->late_satisfied);
    t.tolerating -= MIN(t.tolerating, l->late_tolerating);
    return t;
}

static double apdex_of(const latency *l) {
    aggregate t = satisfaction_of(l);
    return aggregate_apdex(&t);
}

/* The extremes are known exactly, and each weighs at least one span. Whole nanoseconds keep the reply short. */
static double percentile_ms(latency *l, unsigned percent) {
    uint64_t rank = rank_of_percentile(percent, l->timed.weight);
    double low = (double)l->timed.min_ns, high = (double)l->timed.max_ns;
    double estimate = low;
    if (rank + WEIGHT_OF_ONE > l->timed.weight) {
        estimate = high;
    } else if (rank > WEIGHT_OF_ONE) {
        estimate = sketch_at_rank(&l->durations, rank);
    }
    return milliseconds(round(CLAMP(estimate, low, high)));
}

static double stat_of(latency *l, endpoint_stat stat) {
    bool is_timed = l->timed.weight > 0;
    switch (stat) {
    case STAT_COUNT: return (double)sampling_round(requests_of(l));
    case STAT_ERRORS: return (double)sampling_round(errors_of(l));
    case STAT_ERROR_RATE: return (double)errors_of(l) / (double)requests_of(l);
    case STAT_MEAN: return is_timed ? milliseconds((double)l->timed.total_ns / (double)l->timed.weight) : NAN;
    case STAT_P50: return is_timed ? percentile_ms(l, 50) : NAN;
    case STAT_P95: return is_timed ? percentile_ms(l, 95) : NAN;
    case STAT_P99: return is_timed ? percentile_ms(l, 99) : NAN;
    case STAT_MAX: return is_timed ? milliseconds((double)l->timed.max_ns) : NAN;
    case STAT_TOTAL_TIME: return milliseconds(total_ns_of(l));
    case STAT_APDEX: return is_timed ? apdex_of(l) : NAN;
    case STAT_IMPACT:
    case STAT_NAME: return 0;
    }
    UNREACHABLE();
}

/* Makes the next scan aggregate what a stat needs. */
static void want_stat(endpoint_groups *g, endpoint_stat stat) {
    g->options.wants_sketch |= stat == STAT_P50 || stat == STAT_P95 || stat == STAT_P99;
    if (stat == STAT_APDEX || stat == STAT_IMPACT) g->options.apdex_ns = g->query->apdex_ns;
}

static double time_share(const endpoint_groups *g, const latency *l) {
    return g->total_ns > 0 ? total_ns_of(l) / g->total_ns : 0;
}

/* A task is never slow, because the Apdex threshold is meant for someone who waits. */
static double impact_of(const endpoint_groups *g, const latency *l, impact_reason *reason) {
    aggregate t = satisfaction_of(l);
    double requests = (double)MAX(t.weight, l->timed_errors) + IMPACT_DAMPING * WEIGHT_OF_ONE;
    double unsatisfied = (double)t.weight - (double)(l->timed_errors + t.satisfied) - (double)t.tolerating / 2;
    double failed = (double)l->timed_errors / requests;
    double slow = g->options.role == ROLE_TASK ? 0 : MAX(unsatisfied, 0) / requests;
    const double scores[] = {
        [IMPACT_ERRORS] = failed / (failed + IMPACT_HALF_ERRORS),
        [IMPACT_SLOW] = slow / (slow + IMPACT_HALF_SLOW),
        [IMPACT_TIME] = IMPACT_OF_ALL_TIME * time_share(g, l),
    };
    *reason = IMPACT_TIME;
    if (scores[IMPACT_SLOW] > scores[*reason]) *reason = IMPACT_SLOW;
    if (scores[IMPACT_ERRORS] > scores[*reason]) *reason = IMPACT_ERRORS;
    return scores[*reason];
}

/* ---- Order ---- */

static int by_rank(const void *left, const void *right) {
    const group *a = *(group *const *)left, *b = *(group *const *)right;
    int order = COMPARE(a->rank, b->rank);
    if (!order) order = slice_compare(a->name, b->name);
    for (size_t i = 0; !order && i < a->label_count; i++) order = slice_compare(a->labels[i].value, b->labels[i].value);
    return order;
}

static int by_rank_reversed(const void *a, const void *b) { return by_rank(b, a); }

/* The name is empty unless the groups are by endpoint. */
static slice endpoint_name_of(const endpoint_groups *g, const group *of) {
    for (size_t i = 0; i < of->label_count; i++) {
        if (g->keys.terms[i].field == TERM_ENDPOINT) return of->labels[i].value;
    }
    return SLICE("");
}

static void sort_groups(endpoint_groups *g, const endpoint_options *wanted) {
    unsigned __int128 total_ns = 0;
    for (size_t i = 0; i < table_count(&g->groups); i++)
        total_ns += ((group *)table_at(&g->groups, i))->total.timed.total_ns;
    g->total_ns = spans_of((double)total_ns);
    for (size_t i = 0; i < table_count(&g->groups); i++) {
        group *next = table_at(&g->groups, i);
        impact_reason reason;
        double figure =
            wanted->sort == STAT_IMPACT ? impact_of(g, &next->total, &reason) : stat_of(&next->total, wanted->sort);
        next->rank = wanted->ascending ? figure : -figure;
        if (isnan(figure)) next->rank = INFINITY;
        if (wanted->sort == STAT_NAME) next->name = endpoint_name_of(g, next);
    }
    table_sort(&g->groups, wanted->sort == STAT_NAME && !wanted->ascending ? by_rank_reversed : by_rank);
}

/* ---- The first scan ---- */

static bool choose_keys(endpoint_groups *g, slice by, error *err) {
    if (slice_equal(by, BY_NONE)) return true;
    if (!keys_parse(g->query, "by", by.len ? by : SLICE("service,@endpoint"), FILTER_SPANS, &g->keys, err))
        return false;
    if (by.len == 0) g->keys.written[1] = SLICE("name");
    for (size_t i = 0; i < g->keys.count; i++) {
        const filter_term *key = &g->keys.terms[i];
        g->by_name |= key->field == TERM_ENDPOINT;
        if (key->field == TERM_ENDPOINT || key->field == TERM_ATTRIBUTE || key_is_of_source(key)) continue;
        return error_fail(err, ERR_INVALID, "by: '%.*s' is not service, @endpoint, @scope or a resource's attribute",
                          SLICE_ARGS(utf8_truncate(g->keys.written[i], 64)));
    }
    return true;
}

static void groups_init(endpoint_groups *g, query *q, span_role role) {
    *g = (endpoint_groups){.sink.add = add_to_total, .options.role = role, .query = q};
    g->key.account = g->text.account = q->memory;
    table_init(&g->sources, sizeof(const source_labels *), q->memory);
    table_init(&g->label_sets, sizeof(source_labels), q->memory);
    table_init(&g->groups, sizeof(group), q->memory);
    grid_init(&g->grid, q, sizeof(chart_cell));
}

static void groups_free(endpoint_groups *g) {
    table_free(&g->sources);
    table_free(&g->label_sets);
    table_free(&g->groups);
    buffer_free(&g->key);
    buffer_free(&g->text);
    grid_free(&g->grid);
}

static bool name_services(endpoint_groups *g, error *err) {
    service_names names;
    service_names_init(&names, g->query);
    for (size_t i = 0; i < table_count(&g->groups); i++)
        service_names_add_labels(&names, &g->keys, ((group *)table_at(&g->groups, i))->labels);
    return service_names_finish(&names, err);
}

/* Aggregates the spans by group, and sorts the groups. It gives the scan, so that the caller can run it again. */
static bool scan_groups(endpoint_groups *g, const endpoint_options *wanted, scan *spans, error *err) {
    query *q = g->query;
    want_stat(g, wanted->sort);
    if (!choose_keys(g, wanted->by, err) || !query_scan(q, SIGNAL_SPANS, FILTER_SPANS, spans, err) ||
        !engine_aggregate_latencies(q->engine, spans, g->options, &g->sink, err) || !name_services(g, err))
        return false;
    sort_groups(g, wanted);
    return true;
}

static chart_label *keep_labels(query *q, const group *of) {
    chart_label *kept = ARENA_ARRAY(&q->results, chart_label, of->label_count);
    for (size_t i = 0; kept && i < of->label_count; i++) {
        kept[i] = of->labels[i];
        if (!arena_keep(&q->results, &kept[i].value)) return NULL;
    }
    return kept;
}

/* ---- The table ---- */

static bool list_rows(endpoint_groups *g, query_page *page, endpoint_row **rows, size_t *count, error *err) {
    query *q = g->query;
    *count = query_page_size(page, table_count(&g->groups));
    *rows = ARENA_ARRAY(&q->results, endpoint_row, *count);
    if (!*rows) return query_no_memory(q, err);
    for (size_t i = 0; i < *count; i++) {
        group *listed = table_at(&g->groups, page->offset + i);
        latency *l = &listed->total;
        endpoint_row *row = &(*rows)[i];
        *row = (endpoint_row){.labels = keep_labels(q, listed),
                              .label_count = listed->label_count,
                              .count = sampling_round(requests_of(l)),
                              .errors = sampling_round(errors_of(l)),
                              .streams = sampling_round(l->streams),
                              .estimated = listed->estimated};
        if (!row->labels) return query_no_memory(q, err);
        for (endpoint_stat stat = 0; stat < ENDPOINT_STATS; stat++) row->stats[stat] = stat_of(l, stat);
        row->time_share = time_share(g, l);
        row->impact = impact_of(g, l, &row->reason);
    }
    return true;
}

bool query_endpoints(query *q, const endpoint_options *wanted, query_page *page, endpoint_row **rows, size_t *count,
                     error *err) {
    endpoint_groups g;
    scan spans;
    groups_init(&g, q, wanted->role);
    for (endpoint_stat stat = 0; stat < ENDPOINT_STATS; stat++) want_stat(&g, stat);
    bool ok = scan_groups(&g, wanted, &spans, err) && list_rows(&g, page, rows, count, err);
    groups_free(&g);
    return ok;
}

/* ---- Charts ---- */

static bool stat_of_cell(void *context, void *cell, double *out) {
    *out = stat_of(&((chart_cell *)cell)->during, ((endpoint_groups *)context)->stat);
    return !isnan(*out);
}

/* Makes a chart without points, and tells each group which series it is in. */
static bool choose_series(endpoint_groups *g, query_page *page, bool rest, chart *out, error *err) {
    query *q = g->query;
    size_t listed = query_page_size(page, table_count(&g->groups));
    out->count = listed + (rest && page->more);
    out->series = ARENA_ARRAY(&q->results, chart_series, out->count);
    if (!out->series) return query_no_memory(q, err);
    for (size_t i = 0; i < listed; i++) {
        group *shown = table_at(&g->groups, page->offset + i);
        shown->charted = i + 1;
        out->series[i] = (chart_series){.labels = keep_labels(q, shown), .label_count = shown->label_count};
        if (!out->series[i].labels) return query_no_memory(q, err);
    }
    if (out->count == listed) return true;
    out->series[listed].is_rest = true;
    for (size_t i = page->offset + listed; i < table_count(&g->groups); i++)
        ((group *)table_at(&g->groups, i))->charted = out->count;
    return true;
}

/* This takes two scans, of which the first chooses the series. A sketch for every step of every endpoint would be far
 * more than the page needs. */
bool query_endpoint_charts(query *q, const endpoint_options *wanted, query_page *page, const endpoint_stat *stats,
                           size_t stat_count, bool rest, chart *charts, error *err) {
    endpoint_groups g;
    scan spans;
    chart empty = {0};
    groups_init(&g, q, wanted->role);
    bool ok = scan_groups(&g, wanted, &spans, err) && choose_series(&g, page, rest, &empty, err);
    if (ok && empty.count) {
        g.sink.add = add_to_chart;
        g.options = (latency_options){.role = wanted->role};
        for (size_t i = 0; i < stat_count; i++) want_stat(&g, stats[i]);
        spans.step_ns = q->step_ns;
        ok = engine_aggregate_latencies(q->engine, &spans, g.options, &g.sink, err);
    }
    for (size_t i = 0; ok && i < stat_count; i++) {
        g.stat = stats[i];
        charts[i] = (chart){.series = arena_dup(&q->results, empty.series, empty.count * sizeof *empty.series),
                            .count = empty.count};
        if (!charts[i].series) ok = query_no_memory(q, err);
        if (ok) ok = grid_plot(&g.grid, q, stat_of_cell, &g, &charts[i], err);
    }
    groups_free(&g);
    return ok;
}
