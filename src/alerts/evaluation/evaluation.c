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

static void widen(stretch *s, stretch more) {
    if (more.from_ns >= more.to_ns) return;
    *s = s->from_ns < s->to_ns ? (stretch){MIN(s->from_ns, more.from_ns), MAX(s->to_ns, more.to_ns)} : more;
}

static stretch stretch_of_minute(int32_t minute) { return (stretch){minute * MINUTE_NS, (minute + 1) * MINUTE_NS}; }

static signal_kind signal_of(const alert_rule *rule) {
    return rule->kind == RULE_LOG_COUNT ? SIGNAL_LOGS : rule->kind == RULE_METRIC ? SIGNAL_METRICS : SIGNAL_SPANS;
}

/* Late rows cannot reveal an absence. But a rule with both bounds also watches for too much. */
static bool is_reviewed(const alert_rule *rule) {
    return !rule_is_on_server(rule) && (!rule_watches_absence(rule) || rule->above >= rule->below);
}

void judge_later(evaluation *in, const late_minutes *late) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT && is_reviewed(in->rule); signal++) {
        bool concerns = in->rule->kind == RULE_NEW_ISSUE ? signal != SIGNAL_METRICS : signal == signal_of(in->rule);
        for (size_t i = 0; concerns && i < late->count[signal]; i++)
            widen(&in->watch->backlog, stretch_of_minute(late->minutes[signal][i]));
    }
}

/* The newest window */

static bool may_only_be_late(const evaluation *in, const reading *r) {
    const alert_rule *rule = in->rule;
    if (!rule_watches_absence(rule) || (rule->kind == RULE_METRIC && r->value > rule->above)) return false;
    /* A count is wrong if any of its window is missing; one row is enough to show life. */
    bool counts_rows = rule->kind == RULE_LOG_COUNT || rule->agg == AGG_COUNT;
    bool needs_one = rule->kind == RULE_NO_DATA || rule->kind == RULE_TASK_OVERDUE || (counts_rows && rule->below <= 1);
    int64_t grace_ns = needs_one ? MIN(rule->window_ns, GRACE_MAX_NS) : rule->window_ns;
    return in->moment.end_ns - grace_ns < in->moment.hearing_since_ns ||
           lateness_lags(in->late, in->project.id, labels_find(r->labels, SLICE("service")),
                         in->now_ns - rule->window_ns, rule->window_ns / 10);
}

static bool step(evaluation *in, error *err) {
    table readings;
    bool ok = measure(in, in->moment.end_ns, &readings, err);
    for (size_t i = 0; ok && i < table_count(&readings); i++) {
        reading *r = table_at(&readings, i);
        if (r->verdict == READING_BAD && may_only_be_late(in, r)) r->verdict = READING_DOUBTFUL;
    }
    if (ok) {
        watch_step(in->watch, in->rule, &readings, in->moment);
        no_data_note(in, &readings);
    }
    table_free(&readings);
    return ok;
}

/* A query for each window, or for a sample of them if they are many. */
static bool learn_by_window(evaluation *in, error *err) {
    int64_t window_ns = in->rule->window_ns, span_ns = MAX(in->rule->steady_ns, window_ns);
    int64_t stride_ns = MAX(window_ns, span_ns / LEARNING_WINDOWS_MAX);
    bool ok = true;
    for (int64_t back = (span_ns + stride_ns - 1) / stride_ns; ok && back > 0; back--) {
        int64_t end_ns = in->moment.end_ns - back * stride_ns;
        table readings;
        ok = measure(in, end_ns, &readings, err);
        if (ok) watch_learn(in->watch, in->rule, &readings, end_ns);
        table_free(&readings);
    }
    return ok;
}

/* Finds the groups that were there before the start, and which of them were steady. */
static bool learn(evaluation *in, error *err) {
    int64_t window_ns = in->rule->window_ns;
    /* One more than it takes to be steady, since a service may have gone silent in the last. */
    int64_t windows = (in->rule->steady_ns + window_ns - 1) / window_ns + 1;
    if (in->rule->steady_ns == 0 || windows > PRESENCE_STEPS_MAX) return learn_by_window(in, err);
    int64_t to_ns = in->moment.end_ns - in->moment.end_ns % window_ns;
    return measure_presence(in, (stretch){.from_ns = to_ns - windows * window_ns, .to_ns = to_ns}, watch_learn, err);
}

/* Earlier windows */

/* Bad windows of one group, one after another. */
typedef struct {
    int64_t since_ns, until_ns;
    bool undecided; /* Later windows could still make it fire, or end it. */
} episode;

typedef struct {
    evaluation *in;
    int64_t stride_ns;
    int64_t deadline_ns; /* Steady time. */
    table episodes;      /* By id. */
} review;

/* Whether a bad window is more than the tail of an alert that has been announced. */
static bool is_notable(const evaluation *in, const reading *r, int64_t end_ns) {
    const alert *a = watch_find(in->watch, r->id);
    bool is_absence = rule_watches_absence(in->rule) && r->value < in->rule->below;
    return r->verdict == READING_BAD && !is_absence &&
           (!a || end_ns - (a->state == ALERT_FIRING ? 0 : in->rule->window_ns) > a->fired_until_ns);
}

static bool follow(review *v, const reading *r, int64_t end_ns, error *err) {
    const evaluation *in = v->in;
    alert *a = watch_find(in->watch, r->id);
    bool waits = rule_waits_for_success(in->rule);
    if (r->verdict == READING_WELL && waits) {
        episode *e = table_find(&v->episodes, SLICE_OF_OBJECT(r->id));
        if (a && a->state != ALERT_OK && end_ns > a->bad_ns && !a->well_ns) a->well_ns = end_ns;
        if (e) e->undecided = false;
    }
    if (!is_notable(in, r, end_ns)) return true;
    episode *e = table_upsert(&v->episodes, SLICE_OF_OBJECT(r->id), NULL);
    if (!e) return account_fail(in->memory, err);
    if (e->until_ns != end_ns - v->stride_ns) e->since_ns = end_ns;
    e->until_ns = end_ns;
    bool lasted = end_ns - e->since_ns >= in->rule->for_ns;
    bool goes_on = a && a->state == ALERT_PENDING && end_ns + v->stride_ns >= a->since_ns;
    e->undecided = waits || !lasted;
    if (lasted || goes_on || waits) watch_backdate(in->watch, in->rule, r, e->since_ns, end_ns);
    return true;
}

static bool has_undecided(const review *v, int64_t end_ns) {
    for (size_t i = 0; i < table_count(&v->episodes); i++) {
        const episode *e = table_at(&v->episodes, i);
        if (e->undecided && (e->until_ns == end_ns || rule_waits_for_success(v->in->rule))) return true;
    }
    return false;
}

/* Moves `*first_ns` back to where an episode that reaches it may have begun. */
static bool back_up(review *v, int64_t *first_ns, error *err) {
    bool ok = true, is_bad = true;
    for (int64_t limit_ns = *first_ns - v->in->rule->for_ns; ok && is_bad && *first_ns > limit_ns;) {
        table readings;
        ok = measure(v->in, *first_ns, &readings, err);
        is_bad = false;
        for (size_t i = 0; ok && i < table_count(&readings); i++)
            is_bad |= is_notable(v->in, table_at(&readings, i), *first_ns);
        table_free(&readings);
        if (is_bad) *first_ns -= v->stride_ns;
    }
    return ok;
}

/* Measures the windows that hold any of `rows`, and shortens it as it goes. It is left with what there was no time for.
 */
static bool review_stretch(review *v, stretch *rows, error *err) {
    const evaluation *in = v->in;
    int64_t first_ns = rows->from_ns - rows->from_ns % v->stride_ns + v->stride_ns, end_ns = first_ns;
    if (first_ns < in->moment.end_ns && !back_up(v, &end_ns, err)) return false;
    for (; end_ns < in->moment.end_ns; end_ns += v->stride_ns) {
        if (end_ns - in->rule->window_ns >= rows->to_ns && !has_undecided(v, end_ns - v->stride_ns)) break;
        if (end_ns > first_ns && clock_steady_ns() > v->deadline_ns) return true;
        table readings;
        bool ok = measure(in, end_ns, &readings, err);
        for (size_t i = 0; ok && i < table_count(&readings); i++) ok = follow(v, table_at(&readings, i), end_ns, err);
        table_free(&readings);
        if (!ok) return false;
        rows->from_ns = MAX(rows->from_ns, MIN(end_ns, rows->to_ns - 1));
    }
    *rows = (stretch){0};
    return true;
}

static void review_or_defer(review *v, stretch rows) {
    evaluation *in = v->in;
    error err;
    rows.from_ns = MAX(rows.from_ns, in->moment.end_ns - LATE_MAX_NS - MINUTE_NS);
    if (rows.from_ns < rows.to_ns && clock_steady_ns() < v->deadline_ns && !review_stretch(v, &rows, &err))
        v->deadline_ns = 0;
    widen(&in->watch->backlog, rows);
    table_free(&v->episodes);
}

/* The newest window has been judged, so a failure here only puts work off. */
static void review_all(evaluation *in, const late_minutes *late) {
    watch *w = in->watch;
    int64_t window_ns = in->rule->window_ns, interval_ns = in->moment.interval_ns, end_ns = in->moment.end_ns;
    int64_t stride_ns = MAX(window_ns / STRIDES_PER_WINDOW / interval_ns * interval_ns, MIN(interval_ns, window_ns));
    review v = {in, stride_ns, clock_steady_ns() + REVIEW_TIME_NS};
    table_init(&v.episodes, sizeof(episode), in->memory);
    stretch backlog = w->backlog;
    w->backlog = (stretch){0};

    /* The windows since the last round: none, unless rounds were missed or a window is shorter than an interval. */
    review_or_defer(&v, (stretch){MAX(MAX(w->end_ns, w->started_ns), end_ns - CATCH_UP_NS), end_ns});
    const int32_t *minutes = late->minutes[signal_of(in->rule)];
    for (size_t i = 0, count = late->count[signal_of(in->rule)]; i < count;) {
        stretch rows = stretch_of_minute(minutes[i++]);
        while (i < count && minutes[i] * MINUTE_NS < rows.to_ns + window_ns)
            widen(&rows, stretch_of_minute(minutes[i++]));
        review_or_defer(&v, rows);
    }
    review_or_defer(&v, backlog);
    w->changed |= w->backlog.to_ns != backlog.to_ns;
}

/* Issues */

/* All of time, or as much as a query can cover. */
static bool learn_issues(evaluation *in, error *err) {
    int64_t started_ns = in->watch->started_ns, deadline_ns = in->cancel->deadline_ns;
    in->cancel->deadline_ns -= (deadline_ns - clock_steady_ns()) / 2;
    bool ok = new_issues_find(in, (stretch){0, started_ns}, false, err);
    in->cancel->deadline_ns = deadline_ns;
    return ok || (err->kind == ERR_TIMEOUT &&
                  new_issues_find(in, (stretch){started_ns - 2 * LATE_MAX_NS, started_ns}, false, err));
}

/* An issue is new however late it comes, so this needs no windows: it looks from the oldest row not yet seen. */
static bool judge_issues(evaluation *in, const late_minutes *late, error *err) {
    watch *w = in->watch;
    if (!w->learned && !learn_issues(in, err)) return false;
    stretch unseen = {w->end_ns ? w->end_ns : in->moment.end_ns - LATE_MAX_NS, INT64_MAX};
    judge_later(in, late);
    widen(&unseen, w->backlog);
    w->backlog = (stretch){0};
    return new_issues_find(in, unseen, true, err);
}

bool judge(evaluation *in, const late_minutes *late, error *err) {
    watch *w = in->watch;
    if (in->rule->kind == RULE_NEW_ISSUE) {
        if (issue_upgrade_is_running()) { /* The first round after it looks back to where the last one ended. */
            judge_later(in, late);
            return true;
        }
        if (!judge_issues(in, late, err)) return false;
    } else {
        if ((!w->learned && rule_expects_groups(in->rule) && !learn(in, err)) || !step(in, err)) return false;
        if (is_reviewed(in->rule)) review_all(in, late);
    }
    w->changed |= !w->learned;
    w->learned = true;
    w->end_ns = in->moment.end_ns;
    return true;
}
