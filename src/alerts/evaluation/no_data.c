/* Tells a rule that has found nothing wrong from one that could not have, and says what that one lacks.
 *
 * A share, a percentile or an average needs rows in the window. A count of 0 is a finding: of logs always, since no
 * errors is what one hopes for, and of a task's failures or a counter's increases once that task or counter has been
 * seen. A rule on absence needs a group to miss. */
#include <math.h>

#include "alerts/evaluation/evaluation.h"
#include "base/spelling.h"
#include "base/units.h"
#include "base/utf8.h"
#include "query/pages/counts.h"

/* Long enough for a monthly task. */
#define LOOK_BACK_NS (35 * DAY_NS)
#define NAME_SHOWN_BYTES 70

typedef struct {
    const evaluation *ev;
    const table *measurements;
    char window[UNITS_TEXT_MAX];
    const char *matching; /* Follows a plural. */
    buffer words;
} diagnosis;

static period last(const evaluation *ev, int64_t length_ns) {
    return (period){.from_ns = ev->time.end_ns - length_ns, .to_ns = ev->time.end_ns};
}

typedef struct {
    bool found;
    char nearest[NAME_SHOWN_BYTES + 1]; /* Otherwise, a name that is spelt much the same, if there is one. */
} metric_search;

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

/* Whether the rule's task or metric has been there lately. Only the time before the rule state's first round is
 * searched, and only once: measure notes what comes later. */
static bool was_seen(const evaluation *ev) {
    rule_state *rs = ev->rule_state;
    if (!rs->matched_ns && !rs->looked_back) {
        error err;
        metric_search search = {0};
        period past = last(ev, LOOK_BACK_NS);
        bool ok = ev->rule->kind == RULE_METRIC ? find_metric(ev, past, ev->rule->filter, &search, &err)
                                                : measure_has_spans(ev, past, &search.found, &err);
        rs->looked_back = ok || err.kind == ERR_TIMEOUT;
        if (search.found) rs->matched_ns = ev->time.end_ns;
    }
    return rs->matched_ns && rs->matched_ns > ev->time.end_ns - LOOK_BACK_NS - ev->rule->window_ns;
}

static bool looks_like_formula(slice name) {
    for (size_t i = 0; i < name.len; i++) {
        if (strchr("(){}+*/ ", name.ptr[i])) return true;
    }
    return false;
}

static void explain_metric(diagnosis *d) {
    const evaluation *ev = d->ev;
    const alert_rule *rule = ev->rule;
    slice name = utf8_truncate(rule->metric, NAME_SHOWN_BYTES);
    period window = last(ev, rule->window_ns);
    metric_search search;
    if (!find_metric(ev, window, SLICE(""), &search, &(error){0})) search = (metric_search){0};

    if (search.found && rule->filter.len && !has_points(ev, window, rule->filter)) {
        buffer_printf(&d->words, "No series of %.*s matched the filter in the last %s.", SLICE_ARGS(name), d->window);
    } else if (search.found) {
        buffer_printf(&d->words, "The points of %.*s in the last %s give no %s.", SLICE_ARGS(name), d->window,
                      metric_agg_names[rule->agg]);
    } else if (was_seen(ev)) {
        buffer_printf(&d->words, "There were no points of %.*s in the last %s.", SLICE_ARGS(name), d->window);
    } else {
        buffer_printf(&d->words, "No points%s have been seen of a metric named \"%.*s\".", d->matching,
                      SLICE_ARGS(name));
        if (search.nearest[0]) {
            buffer_printf(&d->words, " Did you mean %s?", search.nearest);
        } else if (looks_like_formula(rule->metric)) {
            buffer_text(&d->words, " A rule takes the name of one metric, not a formula.");
        }
    }
}

static void check_requests(diagnosis *d) {
    const alert_rule *rule = d->ev->rule;
    bool is_drop = rule->kind == RULE_TRAFFIC_DROP;
    double most = 0;
    for (size_t i = 0; i < table_count(d->measurements); i++) {
        const measurement *m = table_at(d->measurements, i);
        most = fmax(most, is_drop ? m->usual : (double)m->count);
    }
    const char *when = is_drop ? "a usual" : "the last";
    if (most == 0) {
        buffer_printf(&d->words, "There %s no requests%s in %s %s.", is_drop ? "are" : "were", d->matching, when,
                      d->window);
    } else if (most < (double)rule->min_count) {
        buffer_printf(&d->words, "It needs %.0f requests in %s %s, and the busiest group had %.0f.",
                      (double)rule->min_count, when, d->window, most);
    }
}

static bool has_rows(const table *measurements) {
    for (size_t i = 0; i < table_count(measurements); i++) {
        if (((const measurement *)table_at(measurements, i))->count) return true;
    }
    return false;
}

static bool expects_any(const rule_state *rs) {
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        if (rule_state_alert_at(rs, i)->expected) return true;
    }
    return false;
}

static void check_metric(diagnosis *d) {
    const evaluation *ev = d->ev;
    if (has_rows(d->measurements)) return;
    bool has_zero = rule_counts(ev->rule) && (!rule_expects_groups(ev->rule) || expects_any(ev->rule_state));
    if (!has_zero || !was_seen(ev)) explain_metric(d);
}

static void check_absence(diagnosis *d) {
    const alert_rule *rule = d->ev->rule;
    char steady[UNITS_TEXT_MAX];
    if (expects_any(d->ev->rule_state)) return;
    if (rule->steady_ns && has_rows(d->measurements)) {
        buffer_printf(&d->words, "No service has yet sent for %s without a gap of %s, so none would be missed.",
                      units_format_duration(steady, rule->steady_ns), d->window);
        return;
    }
    const char *rows = rule->kind == RULE_TASK_OVERDUE ? "tasks" : rule->kind == RULE_LOG_COUNT ? "logs" : "services";
    buffer_printf(&d->words, "No %s%s have been seen lately, so none would be missed.", rows, d->matching);
}

static void check(diagnosis *d) {
    const alert_rule *rule = d->ev->rule;
    switch (rule->kind) {
    case RULE_ERROR_RATE:
    case RULE_P95:
    case RULE_APDEX:
    case RULE_TRAFFIC_DROP: check_requests(d); break;
    case RULE_METRIC: check_metric(d); break;
    case RULE_TASK_FAILED:
        if (!was_seen(d->ev)) buffer_printf(&d->words, "No tasks%s have been seen.", d->matching);
        break;
    case RULE_TASK_OVERDUE:
    case RULE_NO_DATA:
    case RULE_LOG_COUNT:
        if (rule_expects_groups(rule)) check_absence(d);
        break;
    case RULE_NEW_ISSUE:
    case RULE_DISK:
    case RULE_REFUSALS: break;
    }
}

void no_data_note(const evaluation *ev, const table *measurements) {
    diagnosis d = {
        .ev = ev, .measurements = measurements, .matching = ev->rule->filter.len ? " that match the filter" : ""};
    units_format_duration(d.window, ev->rule->window_ns);
    int64_t deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2; /* The rest of the evaluation needs time too. */
    check(&d);
    ev->cancel->deadline_ns = deadline_ns;

    rule_state *rs = ev->rule_state;
    slice words = utf8_truncate(buffer_slice(&d.words), sizeof rs->no_data - 1);
    snprintf(rs->no_data, sizeof rs->no_data, "%.*s", SLICE_ARGS(words));
    buffer_free(&d.words);
}
