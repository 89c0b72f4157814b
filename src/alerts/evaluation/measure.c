/* Turns a rule and a window into a reading for each group, by the same queries that the dashboard makes. */
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "alerts/evaluation/evaluation.h"
#include "alerts/evaluation/quantity.h"
#include "api/issue_lineage.h"
#include "query/metrics/neighbours.h"
#include "query/pages/counts.h"
#include "query/pages/endpoints.h"
#include "query/pages/presence.h"
#include "query/service_names.h"

/* One step that holds every time, so that a chart has one point for the whole window. */
#define ONE_STEP_NS (DAY_NS * 365 * 200)
/* Usual traffic is the median of this many windows before, which a burst or a restart does not move. */
#define USUAL_WINDOWS 5
/* Traffic that stays low for this long is the new usual. */
#define USUAL_HELD_NS DAY_NS

query evaluation_query(const evaluation *in, stretch range) {
    return (query){
        .engine = in->server->engine,
        .project = in->project.id,
        .from_ns = MAX(range.from_ns, 0),
        .to_ns = range.to_ns,
        .step_ns = ONE_STEP_NS,
        .filter = in->rule->filter,
        .apdex_ns = in->server->apdex_ns,
        .wants_service_ids = true,
        .families = in->server->families,
        .cancel = in->cancel,
        .memory = in->memory,
        .results.account = in->memory,
    };
}

/* Finds or adds. NULL without memory. */
static reading *reading_with(table *readings, uint64_t id, label_set labels) {
    bool added;
    reading *r = table_upsert(readings, SLICE_OF_OBJECT(id), &added);
    if (!r || !added) return r;
    r->id = id;
    r->labels = labels;
    return labels_keep(&r->labels, &readings->memory) ? r : NULL;
}

/* An alert's labels must not depend on which other services have rows, so a namespace gets a label of its own, last. */
static reading *reading_of(const evaluation *in, table *readings, label_set given) {
    chart_label items[KEYS_MAX + 1];
    label_set labels = {items, given.count};
    for (size_t i = 0; i < given.count; i++) {
        items[i] = given.items[i];
        slice namespace = service_id_namespace(items[i].value);
        if (namespace.len == 0) continue;
        items[i].value = service_id_name(items[i].value);
        items[given.count] = (chart_label){SLICE(SERVICE_NAMESPACE_KEY), namespace};
        labels.count = given.count + 1;
    }
    return reading_with(readings, watch_id_of(in->watch, labels), labels);
}

static double value_of_row(rule_kind kind, const endpoint_row *row) {
    switch (kind) {
    case RULE_ERROR_RATE:
        return row->estimated ? 100 * row->stats[STAT_ERROR_RATE] : 100 * (double)row->errors / (double)row->count;
    case RULE_P95: return row->stats[STAT_P95];
    case RULE_APDEX: return row->stats[STAT_APDEX];
    case RULE_TASK_FAILED: return (double)row->errors;
    default: return (double)row->count;
    }
}

static bool read_spans(const evaluation *in, query *q, table *readings, error *err) {
    const alert_rule *rule = in->rule;
    bool of_tasks = rule->kind == RULE_TASK_FAILED || rule->kind == RULE_TASK_OVERDUE;
    slice by = rule->by.len == 0 ? BY_NONE : slice_equal(rule->by, SLICE("service")) ? rule->by : BY_ENDPOINT;
    endpoint_options asked = {of_tasks ? ROLE_TASK : ROLE_ENDPOINT, by, STAT_COUNT};
    endpoint_row *rows;
    size_t count;
    if (!query_endpoints(q, &asked, &(query_page){.limit = SIZE_MAX}, &rows, &count, err)) return false;
    bool of_latency = rule->kind == RULE_P95 || rule->kind == RULE_APDEX;
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        if (of_latency && isnan(row->stats[STAT_P95])) continue; /* It has only streams. */
        reading *r = reading_of(in, readings, (label_set){row->labels, row->label_count});
        if (!r) return query_no_memory(q, err);
        r->value = value_of_row(rule->kind, row);
        r->count = of_latency ? row->count - row->streams : row->count;
        if (rule->kind == RULE_TASK_OVERDUE)
            r->patience_ns = (int64_t)fmin(row->stats[STAT_MAX] * MILLISECOND_NS, (double)rule->window_ns);
    }
    return true;
}

static unsigned counted_signals(const alert_rule *rule) {
    rule_signal wanted = rule->kind == RULE_LOG_COUNT ? RULE_LOGS : rule->signal;
    return wanted == RULE_ANY_SIGNAL ? QUERY_ALL_SIGNALS : 1u << wanted;
}

static reading *reading_of_service(const evaluation *in, table *readings, slice service_id) {
    chart_label label = {.key = SLICE("service"), .value = service_id};
    return reading_of(in, readings, (label_set){.items = &label, .count = in->rule->by.len ? 1 : 0});
}

static bool read_counts(const evaluation *in, query *q, table *readings, error *err) {
    service_row *rows;
    size_t count;
    if (!query_services(q, counted_signals(in->rule), &rows, &count, err)) return false;
    for (const service_row *row = rows; row < rows + count; row++) {
        reading *r = reading_of_service(in, readings, row->name);
        if (!r) return query_no_memory(q, err);
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) r->count += row->rows[signal];
        r->value = (double)r->count;
    }
    return true;
}

static bool read_metric(const evaluation *in, query *q, table *readings, error *err) {
    const alert_rule *rule = in->rule;
    /* A window that is shorter than the time between exports must still see the whole of each. */
    int64_t window_ns = MAX(rule->window_ns, INTERVAL_USUAL_NS);
    metric_options asked = {.name = rule->metric, .agg = rule->agg, .by = rule->by, .window_ns = window_ns};
    chart lines;
    if (!query_metric(q, &asked, &lines, err)) return false;
    if (asked.has_series && !watch_set_unit(in->watch, quantity_unit_of(&asked))) return error_no_memory(err);
    for (const chart_series *line = lines.series; line != lines.series + lines.count; line++) {
        if (line->point_count == 0 || isnan(line->points[0].value)) continue;
        reading *r = reading_of(in, readings, (label_set){line->labels, line->label_count});
        if (!r) return query_no_memory(q, err);
        r->value = CLAMP(line->points[0].value, -DBL_MAX, DBL_MAX);
        r->count = 1;
    }
    return true;
}

static bool read_stretch(const evaluation *in, stretch range, table *readings, error *err) {
    rule_kind kind = in->rule->kind;
    query q = evaluation_query(in, range);
    bool ok = issue_lineage_load_for_filter(in->server->catalog, &q, err) &&
              (kind == RULE_METRIC                              ? read_metric(in, &q, readings, err)
               : kind == RULE_LOG_COUNT || kind == RULE_NO_DATA ? read_counts(in, &q, readings, err)
                                                                : read_spans(in, &q, readings, err));
    arena_free(&q.results);
    return ok;
}

static bool read_rows(const evaluation *in, int64_t end_ns, table *readings, error *err) {
    rule_kind kind = in->rule->kind;
    stretch window = {.from_ns = end_ns - in->rule->window_ns, .to_ns = end_ns};
    /* Any sign of life counts, also one that came after the window. */
    if ((kind == RULE_NO_DATA || kind == RULE_TASK_OVERDUE) && end_ns == in->moment.end_ns)
        window.to_ns = in->now_ns + 1;
    if (!read_stretch(in, window, readings, err)) return false;
    if (table_count(readings)) in->watch->matched_ns = MAX(in->watch->matched_ns, end_ns);
    return true;
}

bool measure_has_spans(const evaluation *in, stretch range, bool *any, error *err) {
    table readings;
    table_init(&readings, sizeof(reading), in->memory);
    bool ok = read_stretch(in, range, &readings, err);
    *any = table_count(&readings) > 0;
    table_free(&readings);
    return ok;
}

static bool read_disk(const evaluation *in, table *readings, error *err) {
    double percent = vitals_disk_percent(in->vitals);
    if (isnan(percent)) return error_fail(err, ERR_IO, "the file system does not say how full it is");
    reading *space = reading_of(in, readings, (label_set){0});
    reading *damage = reading_of(in, readings, (label_set){&(chart_label){SLICE("problem"), SLICE("damage")}, 1});
    if (!space || !damage) return account_fail(in->memory, err);
    space->value = percent;
    damage->value = (double)in->vitals->losses;
    return true;
}

static bool read_refusals(const evaluation *in, table *readings, error *err) {
    const buffer *events = &in->vitals->refused;
    for (size_t i = 0; i < BUFFER_COUNT(events, refusal_event); i++) {
        const refusal_event *event = &BUFFER_ITEMS(events, refusal_event)[i];
        if (event->time_ns <= in->now_ns - in->rule->window_ns) continue;
        reading *r = reading_of(in, readings, (label_set){&(chart_label){SLICE("cause"), slice_of(event->cause)}, 1});
        if (!r) return account_fail(in->memory, err);
        r->count += event->count;
        r->value = (double)r->count;
    }
    return true;
}

/* The groups that are known, and had no rows. */
static bool add_zeros(const evaluation *in, table *readings, error *err) {
    bool has_one_group = in->rule->by.len == 0 && in->rule->kind != RULE_REFUSALS;
    if (has_one_group && !reading_of(in, readings, (label_set){0})) return account_fail(in->memory, err);
    for (size_t i = 0; i < watch_count(in->watch); i++) {
        const alert *a = watch_at(in->watch, i);
        if (!a->is_failure && !a->has_moved && !reading_with(readings, a->id, a->labels))
            return account_fail(in->memory, err);
    }
    return true;
}

static int by_number(const void *a, const void *b) { return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b); }

static double usual_count(const evaluation *in, const table *before, uint64_t id, int64_t end_ns) {
    /* An outage would soon become the usual, and so resolve itself. */
    const alert *a = watch_find(in->watch, id);
    if (a && a->state != ALERT_OK && end_ns - a->since_ns < USUAL_HELD_NS) return a->usual;
    uint64_t counts[USUAL_WINDOWS];
    for (size_t i = 0; i < USUAL_WINDOWS; i++) {
        const reading *then = table_find(&before[i], SLICE_OF_OBJECT(id));
        counts[i] = then ? then->count : 0;
    }
    qsort(counts, USUAL_WINDOWS, sizeof *counts, by_number);
    uint64_t median = counts[USUAL_WINDOWS / 2];
    return (double)median;
}

static bool compare_with_usual(const evaluation *in, int64_t end_ns, table *readings, error *err) {
    table before[USUAL_WINDOWS];
    bool ok = true;
    for (size_t i = 0; i < USUAL_WINDOWS; i++) {
        table_init(&before[i], sizeof(reading), in->memory);
        ok = ok && read_rows(in, end_ns - (int64_t)(i + 1) * in->rule->window_ns, &before[i], err);
        for (size_t j = 0; ok && j < table_count(&before[i]); j++) {
            const reading *then = table_at(&before[i], j);
            ok = reading_with(readings, then->id, then->labels) || account_fail(in->memory, err);
        }
    }
    for (size_t i = 0; ok && i < table_count(readings); i++) {
        reading *r = table_at(readings, i);
        r->usual = usual_count(in, before, r->id, end_ns);
        bool enough = r->usual >= (double)MAX(in->rule->min_count, 1);
        r->value = enough ? fmax(100 * (r->usual - (double)r->count) / r->usual, 0) : NAN;
    }
    for (size_t i = 0; i < USUAL_WINDOWS; i++) table_free(&before[i]);
    return ok;
}

static reading_verdict verdict_on(const alert_rule *rule, const reading *r) {
    if (rule->kind == RULE_NO_DATA || rule->kind == RULE_TASK_OVERDUE) return r->count ? READING_WELL : READING_BAD;
    if (rule_means_damage(rule, r->labels)) return r->value > 0 ? READING_BAD : READING_WELL;
    if (!rule_is_breached_by(rule, r->value)) return READING_WELL;
    bool is_share = rule->kind == RULE_ERROR_RATE || rule->kind == RULE_P95 || rule->kind == RULE_APDEX;
    return is_share && r->count < rule->min_count ? READING_DOUBTFUL : READING_BAD;
}

/* Adds the groups that had no rows, and gives each its verdict. */
static bool complete(const evaluation *in, int64_t end_ns, table *readings, error *err) {
    const alert_rule *rule = in->rule;
    watch_follow_namespaces(in->watch, rule, readings);
    if (rule_counts(rule) && !add_zeros(in, readings, err)) return false;
    if (rule->kind == RULE_TRAFFIC_DROP && !compare_with_usual(in, end_ns, readings, err)) return false;
    for (size_t i = 0; i < table_count(readings); i++) {
        reading *r = table_at(readings, i);
        r->verdict = verdict_on(rule, r);
    }
    return true;
}

bool measure(const evaluation *in, int64_t end_ns, table *readings, error *err) {
    table_init(readings, sizeof(reading), in->memory);
    bool ok = in->rule->kind == RULE_DISK       ? read_disk(in, readings, err)
              : in->rule->kind == RULE_REFUSALS ? read_refusals(in, readings, err)
                                                : read_rows(in, end_ns, readings, err);
    return ok && complete(in, end_ns, readings, err);
}

static bool read_presence(const evaluation *in, const service_presence *rows, size_t count, size_t step,
                          table *readings, error *err) {
    for (const service_presence *row = rows; row < rows + count; row++) {
        if (!row->in_step[step]) continue;
        reading *r = reading_of_service(in, readings, row->service);
        if (!r) return account_fail(in->memory, err);
        r->count = 1;
    }
    return true;
}

bool measure_presence(const evaluation *in, stretch range, window_taker *take, error *err) {
    query q = evaluation_query(in, range);
    q.step_ns = in->rule->window_ns;
    service_presence *rows;
    size_t count;
    bool ok = issue_lineage_load_for_filter(in->server->catalog, &q, err) &&
              query_presence(&q, counted_signals(in->rule), &rows, &count, err);
    int64_t end_ns = q.from_ns + q.step_ns;
    for (size_t step = 0; ok && end_ns <= q.to_ns; step++, end_ns += q.step_ns) {
        table readings;
        table_init(&readings, sizeof(reading), in->memory);
        ok = read_presence(in, rows, count, step, &readings, err) && complete(in, end_ns, &readings, err);
        if (ok) take(in->watch, in->rule, &readings, end_ns);
        table_free(&readings);
    }
    arena_free(&q.results);
    return ok;
}
