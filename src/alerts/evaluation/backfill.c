#include "alerts/evaluation/backfill.h"

#include "alerts/evaluation/measure.h"

/* The windows of a backfill are this share of a window apart, unless an interval is longer. */
#define STRIDES_PER_WINDOW 5
/* One rule may take this long in one round. What is left waits for the next. */
#define BACKFILL_TIME_NS (5 * SECOND_NS)
/* A restart forgets which minutes had late rows, so the first round looks this far back. */
#define CATCH_UP_NS HOUR_NS

void period_widen(period *p, period more) {
    if (more.from_ns >= more.to_ns) return;
    if (p->from_ns >= p->to_ns) {
        *p = more;
        return;
    }
    p->from_ns = MIN(p->from_ns, more.from_ns);
    p->to_ns = MAX(p->to_ns, more.to_ns);
}

static period period_of_minute(int32_t minute) { return (period){minute * MINUTE_NS, (minute + 1) * MINUTE_NS}; }

/* Returns the signal whose late rows a rule with windows is backfilled for. */
static signal_kind signal_of(const alert_rule *rule) {
    switch (rule->kind->source) {
    case RULE_ON_REQUESTS:
    case RULE_ON_TASKS:
    case RULE_ON_SERVICES: return SIGNAL_SPANS;
    case RULE_ON_LOGS: return SIGNAL_LOGS;
    case RULE_ON_METRIC: return SIGNAL_METRICS;
    case RULE_ON_EXCEPTIONS:
    case RULE_ON_SERVER: break;
    }
    UNREACHABLE();
}

static bool reads_signal(const alert_rule *rule, signal_kind signal) {
    if (rule->kind->source == RULE_ON_EXCEPTIONS) return signal == SIGNAL_SPANS || signal == SIGNAL_LOGS;
    return signal == signal_of(rule);
}

/* Late rows cannot reveal an absence. But a rule with both bounds also watches for too much. */
bool backfill_applies(const alert_rule *rule) {
    return !rule_is_on_server(rule) && (!rule_detects_absence(rule) || rule->above >= rule->below);
}

void evaluation_defer_late(evaluation *ev, const late_minutes *late) {
    if (!backfill_applies(ev->rule)) return;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!reads_signal(ev->rule, signal)) continue;
        for (size_t i = 0; i < late->count[signal]; i++)
            period_widen(&ev->rule_state->backlog, period_of_minute(late->minutes[signal][i]));
    }
}

/* A run of bad windows of one group. */
typedef struct {
    int64_t since_ns, until_ns;
    bool undecided; /* Later windows could still make it fire, or end it. */
} streak;

typedef struct {
    evaluation *ev;
    int64_t stride_ns;
    int64_t deadline_ns; /* On the steady clock. */
    table streaks;       /* Holds each group's streak, by id. */
} backfill;

/* Whether a bad window is more than the tail of an alert that has been notified. */
static bool is_unreported(const evaluation *ev, const measurement *m, int64_t end_ns) {
    const alert *a = rule_state_find(ev->rule_state, m->id);
    bool is_absence = rule_detects_absence(ev->rule) && m->value < ev->rule->below;
    if (m->verdict != MEASURED_BAD || is_absence) return false;
    if (!a) return true;
    int64_t new_from_ns = a->state == ALERT_FIRING ? end_ns : end_ns - ev->rule->window_ns;
    return new_from_ns > a->fired_until_ns;
}

/* Applies one group's measurement of an earlier window, and fires its alert if the streak has lasted. */
static bool extend_streak(backfill *b, const measurement *m, int64_t end_ns, error *err) {
    const evaluation *ev = b->ev;
    alert *a = rule_state_find(ev->rule_state, m->id);
    bool waits = ev->rule->kind->waits_for_success;
    if (m->verdict == MEASURED_GOOD && waits) {
        streak *run = table_find(&b->streaks, SLICE_OF_OBJECT(m->id));
        if (a && a->state != ALERT_OK && end_ns > a->bad_ns && !a->good_ns) a->good_ns = end_ns;
        if (run) run->undecided = false;
    }
    if (!is_unreported(ev, m, end_ns)) return true;
    streak *run = table_upsert(&b->streaks, SLICE_OF_OBJECT(m->id), NULL);
    if (!run) return account_fail(ev->memory, err);
    if (run->until_ns != end_ns - b->stride_ns) run->since_ns = end_ns;
    run->until_ns = end_ns;
    bool lasted = end_ns - run->since_ns >= ev->rule->for_ns;
    bool goes_on = a && a->state == ALERT_PENDING && end_ns + b->stride_ns >= a->since_ns;
    run->undecided = waits || !lasted;
    if (lasted || goes_on || waits) rule_state_backdate(ev->rule_state, ev->rule, m, run->since_ns, end_ns);
    return true;
}

/* Whether any streak needs the windows after the one that ends at `end_ns`. */
static bool has_undecided(const backfill *b, int64_t end_ns) {
    for (size_t i = 0; i < table_count(&b->streaks); i++) {
        const streak *run = table_at(&b->streaks, i);
        if (run->undecided && (run->until_ns == end_ns || b->ev->rule->kind->waits_for_success)) return true;
    }
    return false;
}

/* Moves `*first_ns` back to where a streak that reaches it may have begun. */
static bool back_up(backfill *b, int64_t *first_ns, error *err) {
    bool ok = true, is_bad = true;
    for (int64_t limit_ns = *first_ns - b->ev->rule->for_ns; ok && is_bad && *first_ns > limit_ns;) {
        table measurements;
        ok = measure(b->ev, *first_ns, &measurements, err);
        is_bad = false;
        for (size_t i = 0; ok && i < table_count(&measurements); i++)
            is_bad |= is_unreported(b->ev, table_at(&measurements, i), *first_ns);
        table_free(&measurements);
        if (is_bad) *first_ns -= b->stride_ns;
    }
    return ok;
}

/* Measures the windows that overlap `*rows`. Afterwards `*rows` is the part that there was no time for. */
static bool backfill_period(backfill *b, period *rows, error *err) {
    const evaluation *ev = b->ev;
    int64_t first_ns = rows->from_ns - rows->from_ns % b->stride_ns + b->stride_ns;
    int64_t end_ns = first_ns;
    if (first_ns < ev->time.end_ns) {
        if (!back_up(b, &end_ns, err)) return false;
    }
    for (; end_ns < ev->time.end_ns; end_ns += b->stride_ns) {
        if (end_ns - ev->rule->window_ns >= rows->to_ns && !has_undecided(b, end_ns - b->stride_ns)) break;
        if (end_ns > first_ns && clock_steady_ns() > b->deadline_ns) return true;
        table measurements;
        bool ok = measure(ev, end_ns, &measurements, err);
        for (size_t i = 0; ok && i < table_count(&measurements); i++)
            ok = extend_streak(b, table_at(&measurements, i), end_ns, err);
        table_free(&measurements);
        if (!ok) return false;
        rows->from_ns = MAX(rows->from_ns, MIN(end_ns, rows->to_ns - 1));
    }
    *rows = (period){0};
    return true;
}

/* Backfills as much of the period as there is time for, and adds the rest to the backlog. */
static void backfill_or_defer(backfill *b, period rows) {
    evaluation *ev = b->ev;
    error err;
    rows.from_ns = MAX(rows.from_ns, ev->time.end_ns - LATE_MAX_NS - MINUTE_NS);
    if (rows.from_ns < rows.to_ns && clock_steady_ns() < b->deadline_ns) {
        if (!backfill_period(b, &rows, &err)) b->deadline_ns = 0; /* After a failure, all the rest is deferred. */
    }
    period_widen(&ev->rule_state->backlog, rows);
    table_free(&b->streaks);
}

void backfill_run(evaluation *ev, const late_minutes *late) {
    rule_state *rs = ev->rule_state;
    int64_t window_ns = ev->rule->window_ns, interval_ns = ev->time.interval_ns, end_ns = ev->time.end_ns;
    int64_t stride_ns = MAX(window_ns / STRIDES_PER_WINDOW / interval_ns * interval_ns, MIN(interval_ns, window_ns));
    backfill b = {.ev = ev, .stride_ns = stride_ns, .deadline_ns = clock_steady_ns() + BACKFILL_TIME_NS};
    table_init(&b.streaks, sizeof(streak), ev->memory);
    period backlog = rs->backlog;
    rs->backlog = (period){0};

    /* First come the windows since the last round. There are none, unless rounds were missed or a window is shorter
     * than an interval. */
    backfill_or_defer(&b, (period){MAX(MAX(rs->end_ns, rs->started_ns), end_ns - CATCH_UP_NS), end_ns});
    /* Late minutes that are less than a window apart make one period. */
    const int32_t *minutes = late->minutes[signal_of(ev->rule)];
    for (size_t i = 0, count = late->count[signal_of(ev->rule)]; i < count;) {
        period rows = period_of_minute(minutes[i++]);
        while (i < count && minutes[i] * MINUTE_NS < rows.to_ns + window_ns)
            period_widen(&rows, period_of_minute(minutes[i++]));
        backfill_or_defer(&b, rows);
    }
    backfill_or_defer(&b, backlog);
    rs->changed |= rs->backlog.to_ns != backlog.to_ns;
}
