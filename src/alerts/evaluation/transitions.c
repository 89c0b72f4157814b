#include "alerts/evaluation/rule_state.h"

#include <math.h>

#include "base/trusted_clock.h"

/* A value that hovers at its bound would otherwise fire and resolve by turns. */
#define WELL_INTERVALS 2
/* An alert without rows is not over: they may only be late. After this long it is given up. */
#define HOLD_NS HOUR_NS
#define HOLD_TASK_NS (35 * DAY_NS)
#define FAILURES_TO_FIRE 5

static void set_state(watch *w, alert *a, alert_state state) {
    w->changed |= a->state != state;
    a->state = state;
}

static void take_value(alert *a, const reading *r) {
    a->value = r->value;
    a->count = r->count;
    a->usual = r->usual;
}

static void note_bad(watch *w, alert *a, const reading *r, int64_t end_ns) {
    if (a->state == ALERT_OK) {
        set_state(w, a, ALERT_PENDING);
        a->since_ns = end_ns;
    } else if (end_ns < a->bad_ns) {
        return;
    }
    take_value(a, r);
    a->bad_ns = end_ns;
    a->well_ns = 0;
}

static void fire_if_due(watch *w, alert *a, const alert_rule *rule, int64_t lasted_ns) {
    if (lasted_ns >= rule->for_ns + a->patience_ns) set_state(w, a, ALERT_FIRING);
    if (a->state == ALERT_FIRING) a->fired_until_ns = MAX(a->fired_until_ns, a->bad_ns);
}

/* However briefly it fired, it is announced first. */
static bool may_resolve(const alert *a) { return a->state != ALERT_FIRING || a->told != TOLD_NOBODY; }

static void note_well(watch *w, alert *a, const reading *r, watch_moment m) {
    if (a->state == ALERT_FIRING) {
        if (!a->well_ns) a->well_ns = m.end_ns;
        if (m.end_ns - a->well_ns < WELL_INTERVALS * m.interval_ns || !may_resolve(a)) return;
    }
    set_state(w, a, ALERT_OK);
    take_value(a, r);
}

static void give_up(watch *w, alert *a) {
    if (!may_resolve(a)) return;
    set_state(w, a, ALERT_OK);
    a->value = NAN;
    a->expected = false;
}

static void note_presence(watch *w, alert *a, const alert_rule *rule, const reading *r, int64_t end_ns) {
    if (r->count) {
        a->seen_ns = end_ns;
        a->patience_ns = r->patience_ns;
        if (!a->steady_since_ns) a->steady_since_ns = end_ns - rule->window_ns;
    } else if (r->verdict == READING_BAD) {
        a->steady_since_ns = 0;
    }
    bool is_steady = r->count && end_ns - a->steady_since_ns >= rule->steady_ns;
    bool is_only = rule->by.len == 0 && rule->steady_ns == 0;
    if (a->expected || !(is_steady || is_only)) return;
    a->expected = w->changed = true;
}

/* A step of the clock does not make it so. */
static bool is_long_gone(const alert *a, const alert_rule *rule, watch_moment m) {
    int64_t overdue_ns = m.end_ns - a->seen_ns - WATCH_FORGET_NS - rule->for_ns;
    return overdue_ns > 0 && overdue_ns > trusted_clock_lag_ns();
}

static void step_with(watch *w, alert *a, const alert_rule *rule, const reading *r, watch_moment m) {
    if (rule_expects_groups(rule)) {
        note_presence(w, a, rule, r, m.end_ns);
        if (!a->expected) return;
        if (rule->by.len && is_long_gone(a, rule, m)) {
            give_up(w, a);
            return;
        }
    }
    if (r->verdict == READING_WELL) {
        note_well(w, a, r, m);
    } else if (r->verdict == READING_BAD || a->state == ALERT_FIRING) {
        note_bad(w, a, r, m.end_ns);
        fire_if_due(w, a, rule, m.end_ns - a->since_ns);
    }
}

static void step_without(watch *w, alert *a, const alert_rule *rule, watch_moment m) {
    bool waits = rule_waits_for_success(rule);
    if (a->well_ns || (a->state == ALERT_PENDING && !waits)) {
        note_well(w, a, &(reading){.value = NAN}, m);
    } else if (m.end_ns - MAX(a->bad_ns, m.hearing_since_ns) >= (waits ? HOLD_TASK_NS : HOLD_NS)) {
        give_up(w, a);
    } else if (waits) {
        fire_if_due(w, a, rule, m.end_ns - a->since_ns);
    }
}

void watch_step(watch *w, const alert_rule *rule, const table *readings, watch_moment moment) {
    w->unlisted = 0;
    for (size_t i = 0; i < table_count(readings); i++) {
        const reading *r = table_at(readings, i);
        bool is_bad = r->verdict == READING_BAD;
        alert *a = is_bad || rule_expects_groups(rule) ? watch_add(w, r->id, r->labels) : watch_find(w, r->id);
        if (a) step_with(w, a, rule, r, moment);
        w->unlisted += is_bad && !a;
    }
    for (size_t i = 0; i < watch_count(w); i++) {
        alert *a = watch_at(w, i);
        if (a->state != ALERT_OK && !a->is_failure && !table_find(readings, SLICE_OF_OBJECT(a->id)))
            step_without(w, a, rule, moment);
    }
}

void watch_learn(watch *w, const alert_rule *rule, const table *readings, int64_t end_ns) {
    for (size_t i = 0; i < table_count(readings); i++) {
        const reading *r = table_at(readings, i);
        alert *a = watch_add(w, r->id, r->labels);
        if (a) note_presence(w, a, rule, r, end_ns);
    }
}

void watch_backdate(watch *w, const alert_rule *rule, const reading *r, int64_t since_ns, int64_t end_ns) {
    alert *a = watch_add(w, r->id, r->labels);
    if (!a) return;
    note_bad(w, a, r, end_ns);
    if (a->state == ALERT_PENDING) a->since_ns = MIN(a->since_ns, since_ns);
    fire_if_due(w, a, rule, end_ns - since_ns);
}

void watch_note_outcome(watch *w, const error *failure, int64_t now_ns) {
    chart_label label = {SLICE("problem"), SLICE("evaluation")};
    label_set labels = {&label, 1};
    uint64_t id = ~watch_id_of(w, labels); /* No group has it, whatever its labels. */
    w->failures = failure ? w->failures + 1 : 0;
    if (failure) w->problem = *failure;

    w->room++;
    alert *a = w->failures >= FAILURES_TO_FIRE ? watch_add(w, id, labels) : watch_find(w, id);
    w->room--;
    if (a && !failure && may_resolve(a)) set_state(w, a, ALERT_OK);
    if (a && w->failures >= FAILURES_TO_FIRE && a->state != ALERT_FIRING) {
        a->is_failure = true;
        a->since_ns = now_ns;
        watch_set_detail(w, a, slice_of(w->problem.message));
        set_state(w, a, ALERT_FIRING);
    }
}
