/* Turns a rule and a window into a measurement for each group, by the same queries that the dashboard makes. */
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

query evaluation_query(const evaluation *ev, period range) {
    return (query){
        .engine = ev->server->engine,
        .project = ev->project.id,
        .from_ns = MAX(range.from_ns, 0),
        .to_ns = range.to_ns,
        .step_ns = ONE_STEP_NS,
        .filter = ev->rule->filter,
        .apdex_ns = ev->server->apdex_ns,
        .wants_service_ids = true,
        .families = ev->server->families,
        .cancel = ev->cancel,
        .memory = ev->memory,
        .results.account = ev->memory,
    };
}

/* Finds or adds. NULL without memory. */
static measurement *measurement_with_id(table *measurements, uint64_t id, label_set labels) {
    bool added;
    measurement *m = table_upsert(measurements, SLICE_OF_OBJECT(id), &added);
    if (!m || !added) return m;
    m->id = id;
    m->labels = labels;
    return labels_keep(&m->labels, &measurements->memory) ? m : NULL;
}

/* An alert's labels must not depend on which other services have rows, so a namespace gets a label of its own, last. */
static measurement *measurement_of(const evaluation *ev, table *measurements, label_set given) {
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
    return measurement_with_id(measurements, rule_state_id_of(ev->rule_state, labels), labels);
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

static bool read_spans(const evaluation *ev, query *q, table *measurements, error *err) {
    const alert_rule *rule = ev->rule;
    bool of_tasks = rule->kind == RULE_TASK_FAILED || rule->kind == RULE_TASK_OVERDUE;
    slice by = rule->by.len == 0 ? BY_NONE : slice_equal(rule->by, SLICE("service")) ? rule->by : BY_ENDPOINT;
    endpoint_options asked = {of_tasks ? ROLE_TASK : ROLE_ENDPOINT, by, STAT_COUNT};
    endpoint_row *rows;
    size_t count;
    if (!query_endpoints(q, &asked, &(query_page){.limit = SIZE_MAX}, &rows, &count, err)) return false;
    bool of_latency = rule->kind == RULE_P95 || rule->kind == RULE_APDEX;
    for (const endpoint_row *row = rows; row < rows + count; row++) {
        if (of_latency && isnan(row->stats[STAT_P95])) continue; /* It has only streams. */
        measurement *m = measurement_of(ev, measurements, (label_set){row->labels, row->label_count});
        if (!m) return query_no_memory(q, err);
        m->value = value_of_row(rule->kind, row);
        m->count = of_latency ? row->count - row->streams : row->count;
        if (rule->kind == RULE_TASK_OVERDUE)
            m->longest_run_ns = (int64_t)fmin(row->stats[STAT_MAX] * MILLISECOND_NS, (double)rule->window_ns);
    }
    return true;
}

static unsigned counted_signals(const alert_rule *rule) {
    rule_signal wanted = rule->kind == RULE_LOG_COUNT ? RULE_LOGS : rule->signal;
    return wanted == RULE_ANY_SIGNAL ? QUERY_ALL_SIGNALS : 1u << wanted;
}

static measurement *measurement_of_service(const evaluation *ev, table *measurements, slice service_id) {
    chart_label label = {.key = SLICE("service"), .value = service_id};
    return measurement_of(ev, measurements, (label_set){.items = &label, .count = ev->rule->by.len ? 1 : 0});
}

static bool read_counts(const evaluation *ev, query *q, table *measurements, error *err) {
    service_row *rows;
    size_t count;
    if (!query_services(q, counted_signals(ev->rule), &rows, &count, err)) return false;
    for (const service_row *row = rows; row < rows + count; row++) {
        measurement *m = measurement_of_service(ev, measurements, row->name);
        if (!m) return query_no_memory(q, err);
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) m->count += row->rows[signal];
        m->value = (double)m->count;
    }
    return true;
}

static bool read_metric(const evaluation *ev, query *q, table *measurements, error *err) {
    const alert_rule *rule = ev->rule;
    /* A window that is shorter than the time between exports must still see the whole of each. */
    int64_t window_ns = MAX(rule->window_ns, INTERVAL_USUAL_NS);
    metric_options asked = {.name = rule->metric, .agg = rule->agg, .by = rule->by, .window_ns = window_ns};
    chart lines;
    if (!query_metric(q, &asked, &lines, err)) return false;
    if (asked.has_series && !rule_state_set_unit(ev->rule_state, quantity_unit_of(&asked))) return error_no_memory(err);
    for (const chart_series *line = lines.series; line != lines.series + lines.count; line++) {
        if (line->point_count == 0 || isnan(line->points[0].value)) continue;
        measurement *m = measurement_of(ev, measurements, (label_set){line->labels, line->label_count});
        if (!m) return query_no_memory(q, err);
        m->value = CLAMP(line->points[0].value, -DBL_MAX, DBL_MAX);
        m->count = 1;
    }
    return true;
}

static bool read_stretch(const evaluation *ev, period range, table *measurements, error *err) {
    rule_kind kind = ev->rule->kind;
    query q = evaluation_query(ev, range);
    bool ok = issue_lineage_load_for_filter(ev->server->catalog, &q, err) &&
              (kind == RULE_METRIC                              ? read_metric(ev, &q, measurements, err)
               : kind == RULE_LOG_COUNT || kind == RULE_NO_DATA ? read_counts(ev, &q, measurements, err)
                                                                : read_spans(ev, &q, measurements, err));
    arena_free(&q.results);
    return ok;
}

static bool read_rows(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    rule_kind kind = ev->rule->kind;
    period window = {.from_ns = end_ns - ev->rule->window_ns, .to_ns = end_ns};
    /* Any sign of life counts, also one that came after the window. */
    if ((kind == RULE_NO_DATA || kind == RULE_TASK_OVERDUE) && end_ns == ev->time.end_ns) window.to_ns = ev->now_ns + 1;
    if (!read_stretch(ev, window, measurements, err)) return false;
    if (table_count(measurements)) ev->rule_state->matched_ns = MAX(ev->rule_state->matched_ns, end_ns);
    return true;
}

bool measure_has_spans(const evaluation *ev, period range, bool *any, error *err) {
    table measurements;
    table_init(&measurements, sizeof(measurement), ev->memory);
    bool ok = read_stretch(ev, range, &measurements, err);
    *any = table_count(&measurements) > 0;
    table_free(&measurements);
    return ok;
}

static bool read_disk(const evaluation *ev, table *measurements, error *err) {
    double percent = health_disk_percent(ev->health);
    if (isnan(percent)) return error_fail(err, ERR_IO, "the file system does not say how full it is");
    measurement *space = measurement_of(ev, measurements, (label_set){0});
    measurement *damage =
        measurement_of(ev, measurements, (label_set){&(chart_label){SLICE("problem"), SLICE("damage")}, 1});
    if (!space || !damage) return account_fail(ev->memory, err);
    space->value = percent;
    damage->value = (double)ev->health->losses;
    return true;
}

static bool read_refusals(const evaluation *ev, table *measurements, error *err) {
    const buffer *events = &ev->health->refused;
    for (size_t i = 0; i < BUFFER_COUNT(events, refusal_event); i++) {
        const refusal_event *event = &BUFFER_ITEMS(events, refusal_event)[i];
        if (event->time_ns <= ev->now_ns - ev->rule->window_ns) continue;
        measurement *m =
            measurement_of(ev, measurements, (label_set){&(chart_label){SLICE("cause"), slice_of(event->cause)}, 1});
        if (!m) return account_fail(ev->memory, err);
        m->count += event->count;
        m->value = (double)m->count;
    }
    return true;
}

/* The groups that are known, and had no rows. */
static bool add_zeros(const evaluation *ev, table *measurements, error *err) {
    bool has_one_group = ev->rule->by.len == 0 && ev->rule->kind != RULE_REFUSALS;
    if (has_one_group && !measurement_of(ev, measurements, (label_set){0})) return account_fail(ev->memory, err);
    for (size_t i = 0; i < rule_state_alert_count(ev->rule_state); i++) {
        const alert *a = rule_state_alert_at(ev->rule_state, i);
        if (!a->is_failure && !a->has_moved && !measurement_with_id(measurements, a->id, a->labels))
            return account_fail(ev->memory, err);
    }
    return true;
}

static int by_number(const void *a, const void *b) { return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b); }

static double usual_count(const evaluation *ev, const table *before, uint64_t id, int64_t end_ns) {
    /* An outage would soon become the usual, and so resolve itself. */
    const alert *a = rule_state_find(ev->rule_state, id);
    if (a && a->state != ALERT_OK && end_ns - a->since_ns < USUAL_HELD_NS) return a->usual;
    uint64_t counts[USUAL_WINDOWS];
    for (size_t i = 0; i < USUAL_WINDOWS; i++) {
        const measurement *then = table_find(&before[i], SLICE_OF_OBJECT(id));
        counts[i] = then ? then->count : 0;
    }
    qsort(counts, USUAL_WINDOWS, sizeof *counts, by_number);
    uint64_t median = counts[USUAL_WINDOWS / 2];
    return (double)median;
}

static bool compare_with_usual(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    table before[USUAL_WINDOWS];
    bool ok = true;
    for (size_t i = 0; i < USUAL_WINDOWS; i++) {
        table_init(&before[i], sizeof(measurement), ev->memory);
        ok = ok && read_rows(ev, end_ns - (int64_t)(i + 1) * ev->rule->window_ns, &before[i], err);
        for (size_t j = 0; ok && j < table_count(&before[i]); j++) {
            const measurement *then = table_at(&before[i], j);
            ok = measurement_with_id(measurements, then->id, then->labels) || account_fail(ev->memory, err);
        }
    }
    for (size_t i = 0; ok && i < table_count(measurements); i++) {
        measurement *m = table_at(measurements, i);
        m->usual = usual_count(ev, before, m->id, end_ns);
        bool enough = m->usual >= (double)MAX(ev->rule->min_count, 1);
        m->value = enough ? fmax(100 * (m->usual - (double)m->count) / m->usual, 0) : NAN;
    }
    for (size_t i = 0; i < USUAL_WINDOWS; i++) table_free(&before[i]);
    return ok;
}

static measurement_verdict verdict_on(const alert_rule *rule, const measurement *m) {
    if (rule->kind == RULE_NO_DATA || rule->kind == RULE_TASK_OVERDUE) return m->count ? MEASURED_GOOD : MEASURED_BAD;
    if (rule_means_damage(rule, m->labels)) return m->value > 0 ? MEASURED_BAD : MEASURED_GOOD;
    if (!rule_is_breached_by(rule, m->value)) return MEASURED_GOOD;
    bool is_share = rule->kind == RULE_ERROR_RATE || rule->kind == RULE_P95 || rule->kind == RULE_APDEX;
    return is_share && m->count < rule->min_count ? MEASURED_INCONCLUSIVE : MEASURED_BAD;
}

/* Adds the groups that had no rows, and gives each its verdict. */
static bool complete(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    const alert_rule *rule = ev->rule;
    rule_state_follow_namespaces(ev->rule_state, rule, measurements);
    if (rule_counts(rule) && !add_zeros(ev, measurements, err)) return false;
    if (rule->kind == RULE_TRAFFIC_DROP && !compare_with_usual(ev, end_ns, measurements, err)) return false;
    for (size_t i = 0; i < table_count(measurements); i++) {
        measurement *m = table_at(measurements, i);
        m->verdict = verdict_on(rule, m);
    }
    return true;
}

bool measure(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    table_init(measurements, sizeof(measurement), ev->memory);
    bool ok = ev->rule->kind == RULE_DISK       ? read_disk(ev, measurements, err)
              : ev->rule->kind == RULE_REFUSALS ? read_refusals(ev, measurements, err)
                                                : read_rows(ev, end_ns, measurements, err);
    return ok && complete(ev, end_ns, measurements, err);
}

static bool read_presence(const evaluation *ev, const service_presence *rows, size_t count, size_t step,
                          table *measurements, error *err) {
    for (const service_presence *row = rows; row < rows + count; row++) {
        if (!row->in_step[step]) continue;
        measurement *m = measurement_of_service(ev, measurements, row->service);
        if (!m) return account_fail(ev->memory, err);
        m->count = 1;
    }
    return true;
}

bool measure_presence(const evaluation *ev, period range, window_visitor *take, error *err) {
    query q = evaluation_query(ev, range);
    q.step_ns = ev->rule->window_ns;
    service_presence *rows;
    size_t count;
    bool ok = issue_lineage_load_for_filter(ev->server->catalog, &q, err) &&
              query_presence(&q, counted_signals(ev->rule), &rows, &count, err);
    int64_t end_ns = q.from_ns + q.step_ns;
    for (size_t step = 0; ok && end_ns <= q.to_ns; step++, end_ns += q.step_ns) {
        table measurements;
        table_init(&measurements, sizeof(measurement), ev->memory);
        ok = read_presence(ev, rows, count, step, &measurements, err) && complete(ev, end_ns, &measurements, err);
        if (ok) take(ev->rule_state, ev->rule, &measurements, end_ns);
        table_free(&measurements);
    }
    arena_free(&q.results);
    return ok;
}
