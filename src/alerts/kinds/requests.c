/* The kinds of rule on a service's requests: error_rate, p95, apdex and traffic_drop. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/no_data.h"
#include "alerts/kinds/kinds.h"
#include "alerts/kinds/spans.h"

static void explain_no_requests(no_data_check *check) {
    const alert_rule *rule = check->ev->rule;
    bool is_drop = rule->kind->compares_with_usual;
    double most = 0;
    for (size_t i = 0; i < table_count(check->measurements); i++) {
        const measurement *m = table_at(check->measurements, i);
        most = fmax(most, is_drop ? m->usual : (double)m->count);
    }
    const char *when = is_drop ? "a usual" : "the last";
    if (most == 0) {
        buffer_printf(&check->reason, "There %s no requests%s in %s %s.", is_drop ? "are" : "were", check->matching,
                      when, check->window);
    } else if (most < (double)rule->min_count) {
        buffer_printf(&check->reason, "It needs %.0f requests in %s %s, and the busiest group had %.0f.",
                      (double)rule->min_count, when, check->window, most);
    }
}

/* error_rate */

static void read_error_rate(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    (void)rule;
    m->value = row->estimated ? 100 * row->stats[STAT_ERROR_RATE] : 100 * (double)row->errors / (double)row->count;
}

static bool measure_error_rate(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, false, read_error_rate, measurements, err);
}

static void describe_error_rate(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%s of %" PRIu64 " request%s failed in %s", f->value, PLURAL(f->alert->count), f->window);
}

const rule_kind error_rate_rule = {
    .name = "error_rate",
    .number = 1,
    .source = RULE_ON_REQUESTS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_ABOVE | RULE_HAS_MIN_COUNT,
    .defaults = {.by = "service", .window_ns = 5 * MINUTE_NS, .above = 5},
    .bounds = PERCENTAGE_BOUNDS,
    .page = "endpoints",
    .unit = "%",
    .measure_rows = measure_error_rate,
    .describe_finding = describe_error_rate,
    .find_evidence = spans_find_failure,
    .explain_no_data = explain_no_requests,
};

/* p95 */

static void read_p95(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    (void)rule;
    m->value = row->stats[STAT_P95];
}

static bool measure_p95(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, true, read_p95, measurements, err);
}

static void describe_p95(const alert_finding *f, buffer *out) {
    buffer_printf(out, "P95 was %s ms over %" PRIu64 " request%s in %s", f->value, PLURAL(f->alert->count), f->window);
}

/* A percentile is an estimate, so a request may be a little faster than it and still be an example. */
static const filter_node *build_slow(filter_builder *b, const evaluation *ev, const alert *a) {
    (void)ev;
    double least_ns = round(a->value * 0.98 * 1000) * MICROSECOND_NS;
    return filter_build_compare(b, TERM_DURATION, TEST_AT_LEAST, least_ns < 0x1p63 ? (int64_t)least_ns : INT64_MAX);
}

static void find_slow(const evaluation *ev, const alert *a, buffer *out) {
    spans_find_example(ev, a, true, build_slow, out);
}

/* It has no `unit`, so that a value stays in the milliseconds in which its bound was set. */
const rule_kind p95_rule = {
    .name = "p95",
    .number = 2,
    .source = RULE_ON_REQUESTS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_ABOVE | RULE_HAS_MIN_COUNT,
    .defaults = {.by = "service", .window_ns = 5 * MINUTE_NS, .above = NAN},
    .bounds = {.min = 0, .max = INFINITY, .meaning = "a number of milliseconds"},
    .page = "endpoints",
    .bound_suffix = " ms",
    .measure_rows = measure_p95,
    .describe_finding = describe_p95,
    .find_evidence = find_slow,
    .explain_no_data = explain_no_requests,
};

/* apdex */

static void read_apdex(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    (void)rule;
    m->value = row->stats[STAT_APDEX];
}

static bool measure_apdex(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, true, read_apdex, measurements, err);
}

static void describe_apdex(const alert_finding *f, buffer *out) {
    buffer_printf(out, "Apdex was %s over %" PRIu64 " request%s in %s", f->value, PLURAL(f->alert->count), f->window);
}

static const filter_node *build_unsatisfied(filter_builder *b, const evaluation *ev, const alert *a) {
    const filter_node *failed = spans_build_failed(b, ev, a);
    return filter_build_or(b, failed, filter_build_compare(b, TERM_DURATION, TEST_GREATER, ev->server->apdex_ns));
}

static void find_unsatisfied(const evaluation *ev, const alert *a, buffer *out) {
    spans_find_example(ev, a, true, build_unsatisfied, out);
}

const rule_kind apdex_rule = {
    .name = "apdex",
    .number = 3,
    .source = RULE_ON_REQUESTS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_BELOW | RULE_HAS_MIN_COUNT,
    .defaults = {.by = "service", .window_ns = 5 * MINUTE_NS, .above = NAN},
    .bounds = {.min = 0, .max = 1, .meaning = "a score above 0 and at most 1"},
    .page = "endpoints",
    .measure_rows = measure_apdex,
    .describe_finding = describe_apdex,
    .find_evidence = find_unsatisfied,
    .explain_no_data = explain_no_requests,
};

/* traffic_drop */

/* Usual traffic is the median of this many windows before, which a burst or a restart does not move. */
#define USUAL_WINDOWS 5
/* Traffic that stays low for this long is the new usual. */
#define USUAL_HELD_NS DAY_NS

static void read_traffic_drop(const alert_rule *rule, const endpoint_row *row, measurement *m) {
    (void)rule;
    m->value = (double)row->count;
}

static bool measure_traffic_drop(const evaluation *ev, query *q, table *measurements, error *err) {
    return spans_measure(ev, q, false, read_traffic_drop, measurements, err);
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

/* Adds the groups that only the windows before had, and turns each value into the percentage by which the count is
 * below the usual. */
static bool compare_with_usual(const evaluation *ev, int64_t end_ns, table *measurements, error *err) {
    table before[USUAL_WINDOWS];
    bool ok = true;
    for (size_t i = 0; i < USUAL_WINDOWS; i++) {
        table_init(&before[i], sizeof(measurement), ev->memory);
        ok = ok && measure_window(ev, end_ns - (int64_t)(i + 1) * ev->rule->window_ns, &before[i], err);
        for (size_t j = 0; ok && j < table_count(&before[i]); j++) {
            const measurement *then = table_at(&before[i], j);
            if (!measurement_with_id(measurements, then->id, then->labels)) ok = account_fail(ev->memory, err);
        }
    }
    for (size_t i = 0; ok && i < table_count(measurements); i++) {
        measurement *m = table_at(measurements, i);
        m->usual = usual_count(ev, before, m->id, end_ns);
        bool enough = m->usual >= (double)MAX(ev->rule->min_count, 1);
        m->value = enough ? fmax(100 * (m->usual - (double)m->count) / m->usual, 0) : NAN;
        m->verdict = measure_verdict(ev->rule, m);
    }
    for (size_t i = 0; i < USUAL_WINDOWS; i++) table_free(&before[i]);
    return ok;
}

static void describe_traffic_drop(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%" PRIu64 " request%s in %s, down %s from the usual %.0f", PLURAL(f->alert->count), f->window,
                  f->value, f->alert->usual);
}

const rule_kind traffic_drop_rule = {
    .name = "traffic_drop",
    .number = 4,
    .source = RULE_ON_REQUESTS,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_ABOVE | RULE_HAS_MIN_COUNT,
    .defaults = {.by = "service", .window_ns = 10 * MINUTE_NS, .above = 50},
    .bounds = PERCENTAGE_BOUNDS,
    .page = "endpoints",
    .unit = "%",
    .counts_rows = true,
    .compares_with_usual = true,
    .measure_rows = measure_traffic_drop,
    .describe_finding = describe_traffic_drop,
    .adjust = compare_with_usual,
    .explain_no_data = explain_no_requests,
};
