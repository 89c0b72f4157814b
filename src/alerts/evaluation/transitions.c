/* The state machine of an alert, which rule_state.h draws. */
#include <math.h>

#include "alerts/evaluation/rule_state.h"
#include "base/trusted_clock.h"

/* An alert must stay good for this many intervals. Otherwise a value that hovers at its bound would fire and resolve by
 * turns. */
#define GOOD_INTERVALS 2
/* An alert whose group has no rows is not over, since they may only be late. After this long it is given up. */
#define HOLD_NS HOUR_NS
/* A task that has failed may not run again for a month. */
#define HOLD_TASK_NS (35 * DAY_NS)
#define FAILURES_TO_FIRE 5
/* A service may send with and without a namespace for this many windows, and still count as one. */
#define HANDOVER_WINDOWS 3

static void set_state(rule_state *rs, alert *a, alert_state state) {
    rs->changed |= a->state != state;
    a->state = state;
}

static void take_value(alert *a, const measurement *m) {
    a->value = m->value;
    a->count = m->count;
    a->usual = m->usual;
}

/* A window that is older than the last bad one changes nothing. */
static void note_bad(rule_state *rs, alert *a, const measurement *m, int64_t end_ns) {
    if (a->state == ALERT_OK) {
        set_state(rs, a, ALERT_PENDING);
        a->since_ns = end_ns;
    } else if (end_ns < a->bad_ns) {
        return;
    }
    take_value(a, m);
    a->bad_ns = end_ns;
    a->good_ns = 0;
}

static void fire_if_due(rule_state *rs, alert *a, const alert_rule *rule, int64_t lasted_ns) {
    if (lasted_ns >= rule->for_ns + a->longest_run_ns) set_state(rs, a, ALERT_FIRING);
    if (a->state == ALERT_FIRING) a->fired_until_ns = MAX(a->fired_until_ns, a->bad_ns);
}

/* However briefly an alert fired, it is notified before it resolves. */
static bool may_resolve(const alert *a) { return a->state != ALERT_FIRING || a->notified != NOTIFIED_NOBODY; }

static void note_good(rule_state *rs, alert *a, const measurement *m, evaluation_time at) {
    if (a->state == ALERT_FIRING) {
        if (!a->good_ns) a->good_ns = at.end_ns;
        if (at.end_ns - a->good_ns < GOOD_INTERVALS * at.interval_ns || !may_resolve(a)) return;
    }
    set_state(rs, a, ALERT_OK);
    take_value(a, m);
}

/* Ends an alert for lack of data, without its group having been seen to be good. */
static void give_up(rule_state *rs, alert *a) {
    if (!may_resolve(a)) return;
    set_state(rs, a, ALERT_OK);
    a->value = NAN;
    a->expected = false;
}

/* Tracks whether a group of a rule on absence has been steady for long enough to be missed. */
static void note_presence(rule_state *rs, alert *a, const alert_rule *rule, const measurement *m, int64_t end_ns) {
    if (m->count) {
        a->seen_ns = end_ns;
        a->longest_run_ns = m->longest_run_ns;
        if (!a->steady_since_ns) a->steady_since_ns = end_ns - rule->window_ns;
    } else if (m->verdict == MEASURED_BAD) {
        a->steady_since_ns = 0;
    }
    bool is_steady = m->count && end_ns - a->steady_since_ns >= rule->steady_ns;
    bool is_only = rule->by.len == 0 && rule->steady_ns == 0;
    if (a->expected || !(is_steady || is_only)) return;
    a->expected = true;
    rs->changed = true;
}

/* Time that only a step of the clock has added does not count. */
static bool is_long_gone(const alert *a, const alert_rule *rule, evaluation_time at) {
    int64_t overdue_ns = at.end_ns - a->seen_ns - RULE_STATE_FORGET_NS - rule->for_ns;
    return overdue_ns > 0 && overdue_ns > trusted_clock_lag_ns();
}

/* Applies a window in which the group has a measurement. */
static void step_with(rule_state *rs, alert *a, const alert_rule *rule, const measurement *m, evaluation_time at) {
    if (rule_expects_groups(rule)) {
        note_presence(rs, a, rule, m, at.end_ns);
        if (!a->expected) return;
        if (rule->by.len && is_long_gone(a, rule, at)) {
            give_up(rs, a);
            return;
        }
    }
    if (m->verdict == MEASURED_GOOD) {
        note_good(rs, a, m, at);
    } else if (m->verdict == MEASURED_BAD || a->state == ALERT_FIRING) {
        note_bad(rs, a, m, at.end_ns);
        fire_if_due(rs, a, rule, at.end_ns - a->since_ns);
    }
}

/* Applies a window in which the group has none. */
static void step_without(rule_state *rs, alert *a, const alert_rule *rule, evaluation_time at) {
    bool waits = rule->kind->waits_for_success;
    if (a->good_ns || (a->state == ALERT_PENDING && !waits)) {
        note_good(rs, a, &(measurement){.value = NAN}, at);
    } else if (at.end_ns - MAX(a->bad_ns, at.ingesting_since_ns) >= (waits ? HOLD_TASK_NS : HOLD_NS)) {
        give_up(rs, a);
    } else if (waits) {
        fire_if_due(rs, a, rule, at.end_ns - a->since_ns);
    }
}

void rule_state_step(rule_state *rs, const alert_rule *rule, const table *measurements, evaluation_time at) {
    rs->unlisted = 0;
    for (size_t i = 0; i < table_count(measurements); i++) {
        const measurement *m = table_at(measurements, i);
        bool is_bad = m->verdict == MEASURED_BAD;
        alert *a;
        if (is_bad || rule_expects_groups(rule)) {
            a = rule_state_add(rs, m->id, m->labels);
        } else {
            a = rule_state_find(rs, m->id);
        }
        if (a) step_with(rs, a, rule, m, at);
        rs->unlisted += is_bad && !a;
    }
    for (size_t i = 0; i < rule_state_alert_count(rs); i++) {
        alert *a = rule_state_alert_at(rs, i);
        if (a->state != ALERT_OK && !a->is_failure && !table_find(measurements, SLICE_OF_OBJECT(a->id)))
            step_without(rs, a, rule, at);
    }
}

void rule_state_learn(rule_state *rs, const alert_rule *rule, const table *measurements, int64_t end_ns) {
    for (size_t i = 0; i < table_count(measurements); i++) {
        const measurement *m = table_at(measurements, i);
        alert *a = rule_state_add(rs, m->id, m->labels);
        if (a) note_presence(rs, a, rule, m, end_ns);
    }
}

void rule_state_backdate(rule_state *rs, const alert_rule *rule, const measurement *m, int64_t since_ns,
                         int64_t end_ns) {
    alert *a = rule_state_add(rs, m->id, m->labels);
    if (!a) return;
    note_bad(rs, a, m, end_ns);
    if (a->state == ALERT_PENDING) a->since_ns = MIN(a->since_ns, since_ns);
    fire_if_due(rs, a, rule, end_ns - since_ns);
}

void rule_state_note_outcome(rule_state *rs, const error *failure, int64_t now_ns) {
    chart_label label = {SLICE("problem"), SLICE("evaluation")};
    label_set labels = {&label, 1};
    uint64_t id = ~rule_state_id_of(rs, labels); /* No group has it, whatever its labels. */
    rs->failures = failure ? rs->failures + 1 : 0;
    if (failure) rs->problem = *failure;

    /* This alert is let in even if the groups have reached the limit. */
    rs->alerts_max++;
    alert *a = rule_state_find(rs, id);
    if (rs->failures >= FAILURES_TO_FIRE) a = rule_state_add(rs, id, labels);
    rs->alerts_max--;
    if (!a) return;
    if (!failure && may_resolve(a)) set_state(rs, a, ALERT_OK);
    if (rs->failures >= FAILURES_TO_FIRE && a->state != ALERT_FIRING) {
        a->is_failure = true;
        a->since_ns = now_ns;
        rule_state_set_detail(rs, a, slice_of(rs->problem.message));
        set_state(rs, a, ALERT_FIRING);
    }
}

/* Whether one group began about when the other ended. A rolling deploy has both for a while, and so has a window. */
static bool is_successor(const alert *after, const alert *before, const alert_rule *rule) {
    return after->state == ALERT_OK && before->state == ALERT_OK && before->seen_ns &&
           after->steady_since_ns >= before->seen_ns - HANDOVER_WINDOWS * rule->window_ns;
}

void rule_state_follow_namespaces(rule_state *rs, const alert_rule *rule, const table *measurements) {
    for (size_t i = 0; i < table_count(measurements); i++) {
        const measurement *m = table_at(measurements, i);
        size_t count = m->labels.count;
        if (count == 0 || !slice_equal(m->labels.items[count - 1].key, SLICE(SERVICE_NAMESPACE_KEY))) continue;
        alert *before = rule_state_find(rs, rule_state_id_of(rs, (label_set){m->labels.items, count - 1}));
        if (!before || before->has_moved || before->is_failure || table_find(measurements, SLICE_OF_OBJECT(before->id)))
            continue;
        const alert *after = rule_state_find(rs, m->id);
        if (after && !is_successor(after, before, rule)) continue;
        alert moved = *before;
        if (moved.notified != NOTIFIED_NOBODY) moved.notified_id = before->id;
        moved.id = m->id;
        moved.labels = m->labels;
        if (!rule_state_put_alert(rs, &moved)) continue;
        *before = (alert){.id = before->id, .labels = before->labels, .value = NAN, .has_moved = true};
        rs->changed = true;
    }
}
