#include "alerts/evaluation/measure.h"

#include "api/issue_lineage.h"
#include "query/pages/counts.h"
#include "query/pages/presence.h"
#include "query/service_names.h"

measurement *measurement_with_id(table *measurements, uint64_t id, label_set labels) {
    bool added;
    measurement *m = table_upsert(measurements, SLICE_OF_OBJECT(id), &added);
    if (!m || !added) return m;
    m->id = id;
    m->labels = labels;
    return labels_keep(&m->labels, &measurements->memory) ? m : NULL;
}

/* An alert's labels must not depend on which other services have rows, so a namespace gets a label of its own, last. */
measurement *measurement_of(const evaluation *ev, table *measurements, label_set given) {
    assert(given.count <= KEYS_MAX);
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

unsigned measure_counted_signals(const alert_rule *rule) {
    if (rule->kind->source == RULE_ON_LOGS) return 1u << SIGNAL_LOGS;
    switch (rule->signal) {
    case RULE_SPANS: return 1u << SIGNAL_SPANS;
    case RULE_LOGS: return 1u << SIGNAL_LOGS;
    case RULE_METRICS: return 1u << SIGNAL_METRICS;
    case RULE_ANY_SIGNAL: return QUERY_ALL_SIGNALS;
    }
    UNREACHABLE();
}

measurement *measurement_of_service(const evaluation *ev, table *measurements, slice service_id) {
    chart_label label = {.key = SLICE("service"), .value = service_id};
    return measurement_of(ev, measurements, (label_set){.items = &label, .count = ev->rule->by.len ? 1 : 0});
}

static bool measure_period(const evaluation *ev, period range, table *measurements, error *err) {
    query q = evaluation_query(ev, range);
    bool ok = issue_lineage_load_for_filter(ev->server->catalog, &q, err) &&
              ev->rule->kind->measure_rows(ev, &q, measurements, err);
    arena_free(&q.results);
    return ok;
}

bool measure_window(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    period window = {.from_ns = end_ns - ev->rule->window_ns, .to_ns = end_ns};
    /* Any sign of life counts, also one that came after the window. */
    if (ev->rule->kind->needs_one_row && end_ns == ev->time.end_ns) window.to_ns = ev->now_ns + 1;
    if (!measure_period(ev, window, measurements, err)) return false;
    if (table_count(measurements)) ev->rule_state->matched_ns = MAX(ev->rule_state->matched_ns, end_ns);
    return true;
}

bool measure_has_rows(const evaluation *ev, period range, bool *any, error *err) {
    table measurements;
    table_init(&measurements, sizeof(measurement), ev->memory);
    bool ok = measure_period(ev, range, &measurements, err);
    *any = table_count(&measurements) > 0;
    table_free(&measurements);
    return ok;
}

/* Adds a measurement of 0 for each group that is known and had no rows. */
static bool add_zeros(const evaluation *ev, table *measurements, error *err) {
    bool has_one_group = ev->rule->by.len == 0 && !ev->rule->kind->label_keys;
    if (has_one_group) {
        if (!measurement_of(ev, measurements, (label_set){0})) return account_fail(ev->memory, err);
    }
    for (size_t i = 0; i < rule_state_alert_count(ev->rule_state); i++) {
        const alert *a = rule_state_alert_at(ev->rule_state, i);
        if (a->is_failure || a->has_moved) continue;
        if (!measurement_with_id(measurements, a->id, a->labels)) return account_fail(ev->memory, err);
    }
    return true;
}

measurement_verdict measure_verdict(const alert_rule *rule, const measurement *m) {
    if (rule->kind->needs_one_row) return m->count ? MEASURED_GOOD : MEASURED_BAD;
    if (!rule_is_breached_by(rule, m->value)) return MEASURED_GOOD;
    bool needs_enough_rows = rule_has(rule, RULE_HAS_MIN_COUNT) && !rule->kind->compares_with_usual;
    return needs_enough_rows && m->count < rule->min_count ? MEASURED_INCONCLUSIVE : MEASURED_BAD;
}

/* Adds the groups that had no rows, and gives each its verdict. */
static bool complete(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    const alert_rule *rule = ev->rule;
    rule_state_follow_namespaces(ev->rule_state, rule, measurements);
    if (rule_counts(rule)) {
        if (!add_zeros(ev, measurements, err)) return false;
    }
    for (size_t i = 0; i < table_count(measurements); i++) {
        measurement *m = table_at(measurements, i);
        m->verdict = measure_verdict(rule, m);
    }
    if (!rule->kind->adjust) return true;
    return rule->kind->adjust(ev, end_ns, measurements, err);
}

bool measure(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    table_init(measurements, sizeof(measurement), ev->memory);
    if (rule_is_on_server(ev->rule)) {
        if (!ev->rule->kind->measure_server(ev, measurements, err)) return false;
    } else {
        if (!measure_window(ev, end_ns, measurements, err)) return false;
    }
    return complete(ev, end_ns, measurements, err);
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

bool measure_presence(const evaluation *ev, period range, window_visitor *visit, error *err) {
    query q = evaluation_query(ev, range);
    q.step_ns = ev->rule->window_ns;
    service_presence *rows;
    size_t count;
    bool ok = issue_lineage_load_for_filter(ev->server->catalog, &q, err) &&
              query_presence(&q, measure_counted_signals(ev->rule), &rows, &count, err);
    int64_t end_ns = q.from_ns + q.step_ns;
    for (size_t step = 0; ok && end_ns <= q.to_ns; step++, end_ns += q.step_ns) {
        table measurements;
        table_init(&measurements, sizeof(measurement), ev->memory);
        ok = read_presence(ev, rows, count, step, &measurements, err) && complete(ev, end_ns, &measurements, err);
        if (ok) visit(ev->rule_state, ev->rule, &measurements, end_ns);
        table_free(&measurements);
    }
    arena_free(&q.results);
    return ok;
}
