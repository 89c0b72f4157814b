/* Most rounds measure only the newest window. Late rows can make that wrong in two ways.
 *
 * They can hide something bad, so backfill.c measures again the windows that they fell into.
 *
 * And until they come, they look like silence. So a rule on absence starts no alert while the silence may be the
 * server's own, or while the service is known to lag. */
#include "alerts/evaluation/evaluation.h"

#include "alerts/evaluation/backfill.h"
#include "alerts/evaluation/measure.h"
#include "alerts/evaluation/no_data.h"
#include "query/pages/presence.h"

/* This step holds every time, so that a chart has one point for the whole window. */
#define ONE_STEP_NS (DAY_NS * 365 * 200)
/* Senders retry for about five minutes, so by then the server has heard from all that are alive. */
#define GRACE_MAX_NS (15 * MINUTE_NS)
#define LEARNING_WINDOWS_MAX 100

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

/* Whether the rows whose absence made a measurement bad may still arrive. */
static bool may_only_be_late(const evaluation *ev, const measurement *m) {
    const alert_rule *rule = ev->rule;
    if (!rule_detects_absence(rule) || (rule_is_on_metric(rule) && m->value > rule->above)) return false;
    /* A count is wrong if any of its window is missing; one row is enough to show life. */
    bool counts_rows = rule->kind->source == RULE_ON_LOGS || rule->agg == AGG_COUNT;
    bool needs_one = rule->kind->needs_one_row || (counts_rows && rule->below <= 1);
    int64_t grace_ns = needs_one ? MIN(rule->window_ns, GRACE_MAX_NS) : rule->window_ns;
    return ev->time.end_ns - grace_ns < ev->time.ingesting_since_ns ||
           lateness_lags(ev->late, ev->project.id, labels_find(m->labels, SLICE("service")),
                         ev->now_ns - rule->window_ns, rule->window_ns / 10);
}

static bool evaluate_newest(evaluation *ev, error *err) {
    table measurements;
    bool ok = measure(ev, ev->time.end_ns, &measurements, err);
    for (size_t i = 0; ok && i < table_count(&measurements); i++) {
        measurement *m = table_at(&measurements, i);
        if (m->verdict == MEASURED_BAD && may_only_be_late(ev, m)) m->verdict = MEASURED_INCONCLUSIVE;
    }
    if (ok) {
        rule_state_step(ev->rule_state, ev->rule, &measurements, ev->time);
        no_data_note(ev, &measurements);
    }
    table_free(&measurements);
    return ok;
}

/* Makes a query for each window, or for a sample of them if they are many. */
static bool learn_by_window(evaluation *ev, error *err) {
    int64_t window_ns = ev->rule->window_ns, span_ns = MAX(ev->rule->steady_ns, window_ns);
    assert(window_ns > 0);
    int64_t stride_ns = MAX(window_ns, span_ns / LEARNING_WINDOWS_MAX);
    bool ok = true;
    for (int64_t back = (span_ns + stride_ns - 1) / stride_ns; ok && back > 0; back--) {
        int64_t end_ns = ev->time.end_ns - back * stride_ns;
        table measurements;
        ok = measure(ev, end_ns, &measurements, err);
        if (ok) rule_state_learn(ev->rule_state, ev->rule, &measurements, end_ns);
        table_free(&measurements);
    }
    return ok;
}

/* Finds the groups that were there before the start, and which of them were steady. */
static bool learn(evaluation *ev, error *err) {
    int64_t window_ns = ev->rule->window_ns;
    /* This is one window more than it takes to be steady, since a service may have gone silent in the last. */
    int64_t windows = (ev->rule->steady_ns + window_ns - 1) / window_ns + 1;
    if (ev->rule->steady_ns == 0 || windows > PRESENCE_STEPS_MAX) return learn_by_window(ev, err);
    int64_t to_ns = ev->time.end_ns - ev->time.end_ns % window_ns;
    return measure_presence(ev, (period){.from_ns = to_ns - windows * window_ns, .to_ns = to_ns}, rule_state_learn,
                            err);
}

bool evaluation_run(evaluation *ev, const late_minutes *late, error *err) {
    const rule_kind *kind = ev->rule->kind;
    if (kind->evaluate) return kind->evaluate(ev, late, err);

    if (!ev->rule_state->learned && rule_expects_groups(ev->rule)) {
        if (!learn(ev, err)) return false;
    }
    if (!evaluate_newest(ev, err)) return false;
    if (backfill_applies(ev->rule)) backfill_run(ev, late);
    evaluation_finish(ev);
    return true;
}

void evaluation_finish(evaluation *ev) {
    rule_state *rs = ev->rule_state;
    rs->changed |= !rs->learned;
    rs->learned = true;
    rs->end_ns = ev->time.end_ns;
}
