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
    const evaluation *in;
    const table *readings;
    char window[UNITS_TEXT_MAX];
    const char *matching; /* Follows a plural. */
    buffer words;
} diagnosis;

static stretch last(const evaluation *in, int64_t length_ns) {
    return (stretch){.from_ns = in->moment.end_ns - length_ns, .to_ns = in->moment.end_ns};
}

typedef struct {
    bool found;
    char nearest[NAME_SHOWN_BYTES + 1]; /* Otherwise, a name that is spelt much the same, if there is one. */
} metric_search;

static bool find_metric(const evaluation *in, stretch range, slice selection, metric_search *out, error *err) {
    query q = evaluation_query(in, range);
    q.filter = selection;
    metric *rows;
    size_t count;
    spelling guess = {.typed = in->rule->metric};
    bool ok = query_metric_list(&q, &rows, &count, err);
    *out = (metric_search){0};
    for (size_t i = 0; ok && i < count; i++) {
        slice name = rows[i].name;
        out->found |= slice_equal(name, in->rule->metric);
        char *text = name.len <= NAME_SHOWN_BYTES ? arena_calloc(&q.results, name.len + 1, 1) : NULL;
        if (text) spelling_consider(&guess, memcpy(text, name.ptr, name.len));
    }
    if (!out->found && guess.nearest) snprintf(out->nearest, sizeof out->nearest, "%s", guess.nearest);
    arena_free(&q.results);
    return ok;
}

/* A search that fails finds nothing. */
static bool has_points(const evaluation *in, stretch range, slice selection) {
    metric_search search;
    return find_metric(in, range, selection, &search, &(error){0}) && search.found;
}

/* Whether the rule's task or metric has been there lately. Only the time before the watch's first round is searched,
 * and only once: measure notes what comes later. */
static bool was_seen(const evaluation *in) {
    watch *w = in->watch;
    if (!w->matched_ns && !w->looked_back) {
        error err;
        metric_search search = {0};
        stretch past = last(in, LOOK_BACK_NS);
        bool ok = in->rule->kind == RULE_METRIC ? find_metric(in, past, in->rule->filter, &search, &err)
                                                : measure_has_spans(in, past, &search.found, &err);
        w->looked_back = ok || err.kind == ERR_TIMEOUT;
        if (search.found) w->matched_ns = in->moment.end_ns;
    }
    return w->matched_ns && w->matched_ns > in->moment.end_ns - LOOK_BACK_NS - in->rule->window_ns;
}

static bool looks_like_formula(slice name) {
    for (size_t i = 0; i < name.len; i++) {
        if (strchr("(){}+*/ ", name.ptr[i])) return true;
    }
    return false;
}

static void explain_metric(diagnosis *d) {
    const evaluation *in = d->in;
    const alert_rule *rule = in->rule;
    slice name = utf8_truncate(rule->metric, NAME_SHOWN_BYTES);
    stretch window = last(in, rule->window_ns);
    metric_search search;
    if (!find_metric(in, window, SLICE(""), &search, &(error){0})) search = (metric_search){0};

    if (search.found && rule->filter.len && !has_points(in, window, rule->filter)) {
        buffer_printf(&d->words, "No series of %.*s matched the filter in the last %s.", SLICE_ARGS(name), d->window);
    } else if (search.found) {
        buffer_printf(&d->words, "The points of %.*s in the last %s give no %s.", SLICE_ARGS(name), d->window,
                      rule_agg_names[rule->agg]);
    } else if (was_seen(in)) {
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
    const alert_rule *rule = d->in->rule;
    bool is_drop = rule->kind == RULE_TRAFFIC_DROP;
    double most = 0;
    for (size_t i = 0; i < table_count(d->readings); i++) {
        const reading *r = table_at(d->readings, i);
        most = fmax(most, is_drop ? r->usual : (double)r->count);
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

static bool has_rows(const table *readings) {
    for (size_t i = 0; i < table_count(readings); i++) {
        if (((const reading *)table_at(readings, i))->count) return true;
    }
    return false;
}

static bool expects_any(const watch *w) {
    for (size_t i = 0; i < watch_count(w); i++) {
        if (watch_at(w, i)->expected) return true;
    }
    return false;
}

static void check_metric(diagnosis *d) {
    const evaluation *in = d->in;
    if (has_rows(d->readings)) return;
    bool has_zero = rule_counts(in->rule) && (!rule_expects_groups(in->rule) || expects_any(in->watch));
    if (!has_zero || !was_seen(in)) explain_metric(d);
}

static void check_absence(diagnosis *d) {
    const alert_rule *rule = d->in->rule;
    char steady[UNITS_TEXT_MAX];
    if (expects_any(d->in->watch)) return;
    if (rule->steady_ns && has_rows(d->readings)) {
        buffer_printf(&d->words, "No service has yet sent for %s without a gap of %s, so none would be missed.",
                      units_format_duration(steady, rule->steady_ns), d->window);
        return;
    }
    const char *rows = rule->kind == RULE_TASK_OVERDUE ? "tasks" : rule->kind == RULE_LOG_COUNT ? "logs" : "services";
    buffer_printf(&d->words, "No %s%s have been seen lately, so none would be missed.", rows, d->matching);
}

static void check(diagnosis *d) {
    const alert_rule *rule = d->in->rule;
    switch (rule->kind) {
    case RULE_ERROR_RATE:
    case RULE_P95:
    case RULE_APDEX:
    case RULE_TRAFFIC_DROP: check_requests(d); break;
    case RULE_METRIC: check_metric(d); break;
    case RULE_TASK_FAILED:
        if (!was_seen(d->in)) buffer_printf(&d->words, "No tasks%s have been seen.", d->matching);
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

void no_data_note(const evaluation *in, const table *readings) {
    diagnosis d = {.in = in, .readings = readings, .matching = in->rule->filter.len ? " that match the filter" : ""};
    units_format_duration(d.window, in->rule->window_ns);
    int64_t deadline_ns = in->cancel->deadline_ns;
    in->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2; /* The rest of the inquiry needs time too. */
    check(&d);
    in->cancel->deadline_ns = deadline_ns;

    watch *w = in->watch;
    slice words = utf8_truncate(buffer_slice(&d.words), sizeof w->no_data - 1);
    snprintf(w->no_data, sizeof w->no_data, "%.*s", SLICE_ARGS(words));
    buffer_free(&d.words);
}
