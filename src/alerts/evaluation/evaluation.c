/* Decides which windows a rule has to look at. Most rounds that is one, the newest. Late rows cut both ways:
 *
 * They can hide something bad. So the windows that they fell into are measured again (a review), and a group that
 * turns out to have been bad for long enough fires then, as it would have on time.
 *
 * And until they come, they look like silence. So a rule on absence starts no alert while the silence may be the
 * server's own, or while the service is known to lag. */
#include "alerts/evaluation/evaluation.h"
#include "api/issue_upgrade.h"
#include "query/pages/presence.h"

/* Senders retry for about five minutes, so by then the server has heard from all that are alive. */
#define GRACE_MAX_NS (15 * MINUTE_NS)
/* A review moves by this share of a window, unless an interval is longer. */
#define STRIDES_PER_WINDOW 5
/* Of one rule in one round. What is left waits for the next. */
#define REVIEW_TIME_NS (5 * SECOND_NS)
/* A restart forgets which minutes had late rows, so it looks this far back. */
#define CATCH_UP_NS HOUR_NS
#define LEARNING_WINDOWS_MAX 100

static void widen(period *s, period more) {
    if (more.from_ns >= more.to_ns) return;
    *s = s->from_ns < s->to_ns ? (period){MIN(s->from_ns, more.from_ns), MAX(s->to_ns, more.to_ns)} : more;
}

static period period_of_minute(int32_t minute) { return (period){minute * MINUTE_NS, (minute + 1) * MINUTE_NS}; }

static signal_kind signal_of(const alert_rule *rule) {
    return rule->kind == RULE_LOG_COUNT ? SIGNAL_LOGS : rule->kind == RULE_METRIC ? SIGNAL_METRICS : SIGNAL_SPANS;
}

/* Late rows cannot reveal an absence. But a rule with both bounds also watches for too much. */
static bool is_reviewed(const alert_rule *rule) {
    return !rule_is_on_server(rule) && (!rule_detects_absence(rule) || rule->above >= rule->below);
}

void evaluation_defer_late(evaluation *ev, const late_minutes *late) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT && is_reviewed(ev->rule); signal++) {
        bool concerns = ev->rule->kind == RULE_NEW_ISSUE ? signal != SIGNAL_METRICS : signal == signal_of(ev->rule);
        for (size_t i = 0; concerns && i < late->count[signal]; i++)
            widen(&ev->rule_state->backlog, period_of_minute(late->minutes[signal][i]));
    }
}

/* The newest window */

static bool may_only_be_late(const evaluation *ev, const measurement *m) {
    const alert_rule *rule = ev->rule;
    if (!rule_detects_absence(rule) || (rule->kind == RULE_METRIC && m->value > rule->above)) return false;
    /* A count is wrong if any of its window is missing; one row is enough to show life. */
    bool counts_rows = rule->kind == RULE_LOG_COUNT || rule->agg == AGG_COUNT;
    bool needs_one = rule->kind == RULE_NO_DATA || rule->kind == RULE_TASK_OVERDUE || (counts_rows && rule->below <= 1);
    int64_t grace_ns = needs_one ? MIN(rule->window_ns, GRACE_MAX_NS) : rule->window_ns;
    return ev->time.end_ns - grace_ns < ev->time.ingesting_since_ns ||
           lateness_lags(ev->late, ev->project.id, labels_find(m->labels, SLICE("service")),
                         ev->now_ns - rule->window_ns, rule->window_ns / 10);
}

static bool step(evaluation *ev, error *err) {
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

/* A query for each window, or for a sample of them if they are many. */
static bool learn_by_window(evaluation *ev, error *err) {
    int64_t window_ns = ev->rule->window_ns, span_ns = MAX(ev->rule->steady_ns, window_ns);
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
    /* One more than it takes to be steady, since a service may have gone silent in the last. */
    int64_t windows = (ev->rule->steady_ns + window_ns - 1) / window_ns + 1;
    if (ev->rule->steady_ns == 0 || windows > PRESENCE_STEPS_MAX) return learn_by_window(ev, err);
    int64_t to_ns = ev->time.end_ns - ev->time.end_ns % window_ns;
    return measure_presence(ev, (period){.from_ns = to_ns - windows * window_ns, .to_ns = to_ns}, rule_state_learn,
                            err);
}

/* Earlier windows */

/* Bad windows of one group, one after another. */
typedef struct {
    int64_t since_ns, until_ns;
    bool undecided; /* Later windows could still make it fire, or end it. */
} episode;

typedef struct {
    evaluation *ev;
    int64_t stride_ns;
    int64_t deadline_ns; /* Steady time. */
    table episodes;      /* By id. */
} review;

/* Whether a bad window is more than the tail of an alert that has been notified. */
static bool is_notable(const evaluation *ev, const measurement *m, int64_t end_ns) {
    const alert *a = rule_state_find(ev->rule_state, m->id);
    bool is_absence = rule_detects_absence(ev->rule) && m->value < ev->rule->below;
    return m->verdict == MEASURED_BAD && !is_absence &&
           (!a || end_ns - (a->state == ALERT_FIRING ? 0 : ev->rule->window_ns) > a->fired_until_ns);
}

static bool follow(review *v, const measurement *m, int64_t end_ns, error *err) {
    const evaluation *ev = v->ev;
    alert *a = rule_state_find(ev->rule_state, m->id);
    bool waits = rule_waits_for_success(ev->rule);
    if (m->verdict == MEASURED_GOOD && waits) {
        episode *e = table_find(&v->episodes, SLICE_OF_OBJECT(m->id));
        if (a && a->state != ALERT_OK && end_ns > a->bad_ns && !a->good_ns) a->good_ns = end_ns;
        if (e) e->undecided = false;
    }
    if (!is_notable(ev, m, end_ns)) return true;
    episode *e = table_upsert(&v->episodes, SLICE_OF_OBJECT(m->id), NULL);
    if (!e) return account_fail(ev->memory, err);
    if (e->until_ns != end_ns - v->stride_ns) e->since_ns = end_ns;
    e->until_ns = end_ns;
    bool lasted = end_ns - e->since_ns >= ev->rule->for_ns;
    bool goes_on = a && a->state == ALERT_PENDING && end_ns + v->stride_ns >= a->since_ns;
    e->undecided = waits || !lasted;
    if (lasted || goes_on || waits) rule_state_backdate(ev->rule_state, ev->rule, m, e->since_ns, end_ns);
    return true;
}

static bool has_undecided(const review *v, int64_t end_ns) {
    for (size_t i = 0; i < table_count(&v->episodes); i++) {
        const episode *e = table_at(&v->episodes, i);
        if (e->undecided && (e->until_ns == end_ns || rule_waits_for_success(v->ev->rule))) return true;
    }
    return false;
}

/* Moves `*first_ns` back to where an episode that reaches it may have begun. */
static bool back_up(review *v, int64_t *first_ns, error *err) {
    bool ok = true, is_bad = true;
    for (int64_t limit_ns = *first_ns - v->ev->rule->for_ns; ok && is_bad && *first_ns > limit_ns;) {
        table measurements;
        ok = measure(v->ev, *first_ns, &measurements, err);
        is_bad = false;
        for (size_t i = 0; ok && i < table_count(&measurements); i++)
            is_bad |= is_notable(v->ev, table_at(&measurements, i), *first_ns);
        table_free(&measurements);
        if (is_bad) *first_ns -= v->stride_ns;
    }
    return ok;
}

/* Measures the windows that hold any of `rows`, and shortens it as it goes. It is left with what there was no time for.
 */
static bool review_stretch(review *v, period *rows, error *err) {
    const evaluation *ev = v->ev;
    int64_t first_ns = rows->from_ns - rows->from_ns % v->stride_ns + v->stride_ns, end_ns = first_ns;
    if (first_ns < ev->time.end_ns && !back_up(v, &end_ns, err)) return false;
    for (; end_ns < ev->time.end_ns; end_ns += v->stride_ns) {
        if (end_ns - ev->rule->window_ns >= rows->to_ns && !has_undecided(v, end_ns - v->stride_ns)) break;
        if (end_ns > first_ns && clock_steady_ns() > v->deadline_ns) return true;
        table measurements;
        bool ok = measure(ev, end_ns, &measurements, err);
        for (size_t i = 0; ok && i < table_count(&measurements); i++)
            ok = follow(v, table_at(&measurements, i), end_ns, err);
        table_free(&measurements);
        if (!ok) return false;
        rows->from_ns = MAX(rows->from_ns, MIN(end_ns, rows->to_ns - 1));
    }
    *rows = (period){0};
    return true;
}

static void review_or_defer(review *v, period rows) {
    evaluation *ev = v->ev;
    error err;
    rows.from_ns = MAX(rows.from_ns, ev->time.end_ns - LATE_MAX_NS - MINUTE_NS);
    if (rows.from_ns < rows.to_ns && clock_steady_ns() < v->deadline_ns && !review_stretch(v, &rows, &err))
        v->deadline_ns = 0;
    widen(&ev->rule_state->backlog, rows);
    table_free(&v->episodes);
}

/* The newest window has been evaluated, so a failure here only puts work off. */
static void review_all(evaluation *ev, const late_minutes *late) {
    rule_state *rs = ev->rule_state;
    int64_t window_ns = ev->rule->window_ns, interval_ns = ev->time.interval_ns, end_ns = ev->time.end_ns;
    int64_t stride_ns = MAX(window_ns / STRIDES_PER_WINDOW / interval_ns * interval_ns, MIN(interval_ns, window_ns));
    review v = {ev, stride_ns, clock_steady_ns() + REVIEW_TIME_NS};
    table_init(&v.episodes, sizeof(episode), ev->memory);
    period backlog = rs->backlog;
    rs->backlog = (period){0};

    /* The windows since the last round: none, unless rounds were missed or a window is shorter than an interval. */
    review_or_defer(&v, (period){MAX(MAX(rs->end_ns, rs->started_ns), end_ns - CATCH_UP_NS), end_ns});
    const int32_t *minutes = late->minutes[signal_of(ev->rule)];
    for (size_t i = 0, count = late->count[signal_of(ev->rule)]; i < count;) {
        period rows = period_of_minute(minutes[i++]);
        while (i < count && minutes[i] * MINUTE_NS < rows.to_ns + window_ns)
            widen(&rows, period_of_minute(minutes[i++]));
        review_or_defer(&v, rows);
    }
    review_or_defer(&v, backlog);
    rs->changed |= rs->backlog.to_ns != backlog.to_ns;
}

/* Issues */

/* All of time, or as much as a query can cover. */
static bool learn_issues(evaluation *ev, error *err) {
    int64_t started_ns = ev->rule_state->started_ns, deadline_ns = ev->cancel->deadline_ns;
    ev->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2;
    bool ok = new_issues_find(ev, (period){0, started_ns}, false, err);
    ev->cancel->deadline_ns = deadline_ns;
    return ok || (err->kind == ERR_TIMEOUT &&
                  new_issues_find(ev, (period){started_ns - 2 * LATE_MAX_NS, started_ns}, false, err));
}

/* An issue is new however late it comes, so this needs no windows: it looks from the oldest row not yet seen. */
static bool judge_issues(evaluation *ev, const late_minutes *late, error *err) {
    rule_state *rs = ev->rule_state;
    if (!rs->learned && !learn_issues(ev, err)) return false;
    period unseen = {rs->end_ns ? rs->end_ns : ev->time.end_ns - LATE_MAX_NS, INT64_MAX};
    evaluation_defer_late(ev, late);
    widen(&unseen, rs->backlog);
    rs->backlog = (period){0};
    return new_issues_find(ev, unseen, true, err);
}

bool evaluation_run(evaluation *ev, const late_minutes *late, error *err) {
    rule_state *rs = ev->rule_state;
    if (ev->rule->kind == RULE_NEW_ISSUE) {
        if (issue_upgrade_is_running()) { /* The first round after it looks back to where the last one ended. */
            evaluation_defer_late(ev, late);
            return true;
        }
        if (!judge_issues(ev, late, err)) return false;
    } else {
        if ((!rs->learned && rule_expects_groups(ev->rule) && !learn(ev, err)) || !step(ev, err)) return false;
        if (is_reviewed(ev->rule)) review_all(ev, late);
    }
    rs->changed |= !rs->learned;
    rs->learned = true;
    rs->end_ns = ev->time.end_ns;
    return true;
}
