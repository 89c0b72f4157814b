/* The kind of rule on one metric. */
#include <float.h>
#include <math.h>

#include "alerts/channels/notice.h"
#include "alerts/evaluation/describe.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/no_data.h"
#include "alerts/evaluation/quantity.h"
#include "alerts/kinds/kinds.h"
#include "base/spelling.h"
#include "base/utf8.h"
#include "query/metrics/neighbours.h"
#include "query/pages/counts.h"

#define NAME_SHOWN_BYTES 70

static bool measure_metric(const evaluation *ev, query *q, table *measurements, error *err) {
    const alert_rule *rule = ev->rule;
    /* A window that is shorter than the time between exports must still see the whole of each. */
    int64_t window_ns = MAX(rule->window_ns, INTERVAL_USUAL_NS);
    metric_options asked = {.name = rule->metric, .agg = rule->agg, .by = rule->by, .window_ns = window_ns};
    chart lines;
    if (!query_metric(q, &asked, &lines, err)) return false;
    if (asked.has_series) {
        if (!rule_state_set_unit(ev->rule_state, quantity_unit_of(&asked))) return error_no_memory(err);
    }
    for (const chart_series *line = lines.series; line != lines.series + lines.count; line++) {
        if (line->point_count == 0 || isnan(line->points[0].value)) continue;
        measurement *m = measurement_of(ev, measurements, (label_set){line->labels, line->label_count});
        if (!m) return query_no_memory(q, err);
        m->value = CLAMP(line->points[0].value, -DBL_MAX, DBL_MAX);
        m->count = 1;
    }
    return true;
}

static void describe_metric(const alert_finding *f, buffer *out) {
    buffer_printf(out, "%s of ", metric_agg_names[f->rule->agg]);
    notice_put_plain(out, f->rule->metric, SUBJECT_MAX_BYTES / 2, false);
    buffer_printf(out, " was %s over %s", f->value, f->window);
}

/* Explaining a lack of data */

typedef struct {
    bool found;
    char nearest[NAME_SHOWN_BYTES + 1]; /* If it was not found, a name that is spelt much the same, if there is one. */
} metric_search;

static period latest(const evaluation *ev, int64_t length_ns) {
    return (period){.from_ns = ev->time.end_ns - length_ns, .to_ns = ev->time.end_ns};
}

static bool find_metric(const evaluation *ev, period range, slice selection, metric_search *out, error *err) {
    query q = evaluation_query(ev, range);
    q.filter = selection;
    metric *rows;
    size_t count;
    spelling guess = {.typed = ev->rule->metric};
    bool ok = query_metric_list(&q, &rows, &count, err);
    *out = (metric_search){0};
    for (size_t i = 0; ok && i < count; i++) {
        slice name = rows[i].name;
        out->found |= slice_equal(name, ev->rule->metric);
        char *text = name.len <= NAME_SHOWN_BYTES ? arena_calloc(&q.results, name.len + 1, 1) : NULL;
        if (text) spelling_consider(&guess, memcpy(text, name.ptr, name.len));
    }
    if (!out->found && guess.nearest) snprintf(out->nearest, sizeof out->nearest, "%s", guess.nearest);
    arena_free(&q.results);
    return ok;
}

/* A search that fails finds nothing. */
static bool has_points(const evaluation *ev, period range, slice selection) {
    metric_search search;
    return find_metric(ev, range, selection, &search, &(error){0}) && search.found;
}

static bool search_points(const evaluation *ev, period range, bool *any, error *err) {
    metric_search search;
    bool ok = find_metric(ev, range, ev->rule->filter, &search, err);
    *any = search.found;
    return ok;
}

static bool looks_like_formula(slice name) {
    for (size_t i = 0; i < name.len; i++) {
        if (strchr("(){}+*/ ", name.ptr[i])) return true;
    }
    return false;
}

static void explain_metric(no_data_check *check) {
    const evaluation *ev = check->ev;
    const alert_rule *rule = ev->rule;
    slice name = utf8_truncate(rule->metric, NAME_SHOWN_BYTES);
    period window = latest(ev, rule->window_ns);
    metric_search search;
    if (!find_metric(ev, window, SLICE(""), &search, &(error){0})) search = (metric_search){0};

    if (search.found && rule->filter.len && !has_points(ev, window, rule->filter)) {
        buffer_printf(&check->reason, "No series of %.*s matched the filter in the last %s.", SLICE_ARGS(name),
                      check->window);
    } else if (search.found) {
        buffer_printf(&check->reason, "The points of %.*s in the last %s give no %s.", SLICE_ARGS(name), check->window,
                      metric_agg_names[rule->agg]);
    } else if (no_data_was_seen(ev, search_points)) {
        buffer_printf(&check->reason, "There were no points of %.*s in the last %s.", SLICE_ARGS(name), check->window);
    } else {
        buffer_printf(&check->reason, "No points%s have been seen of a metric named \"%.*s\".", check->matching,
                      SLICE_ARGS(name));
        if (search.nearest[0]) {
            buffer_printf(&check->reason, " Did you mean %s?", search.nearest);
        } else if (looks_like_formula(rule->metric)) {
            buffer_text(&check->reason, " A rule takes the name of one metric, not a formula.");
        }
    }
}

static void explain_no_points(no_data_check *check) {
    const alert_rule *rule = check->ev->rule;
    if (no_data_has_rows(check)) return;
    bool has_zero = rule_counts(rule) && (!rule_expects_groups(rule) || no_data_expects_any(check));
    if (has_zero && no_data_was_seen(check->ev, search_points)) return;
    explain_metric(check);
}

const rule_kind metric_rule = {
    .name = "metric",
    .number = 8,
    .source = RULE_ON_METRIC,
    .fields = RULE_WINDOWED_FIELDS | RULE_HAS_METRIC | RULE_HAS_ABOVE | RULE_HAS_BELOW,
    .defaults = {.by = "", .window_ns = 5 * MINUTE_NS, .above = NAN},
    .bounds = {.min = -INFINITY, .max = INFINITY, .meaning = "a number"},
    .page = "metrics/explore",
    .measure_rows = measure_metric,
    .describe_finding = describe_metric,
    .explain_no_data = explain_no_points,
};
