#include "alerts/routes/preview.h"

#include <math.h>
#include <stdlib.h>

#include "alerts/evaluation/compose.h"
#include "alerts/evaluation/measure.h"

#define WINDOWS_MAX 48
#define LOOK_BACK_MAX_NS (14 * DAY_NS)
/* The chart goes back as far as it can in this time. */
#define CHART_TIME_NS (2 * SECOND_NS)
#define GROUPS_SHOWN 20
#define GROUPS_CHARTED 8
#define GROUPS_MAX 2000

typedef struct {
    alert_rule rule;
    server_health health;
    evaluation ev;
} dry_run;

/* A group's windows, the newest first. */
typedef struct {
    measurement latest;      /* From the newest window in which the group had rows. */
    bool is_present, is_bad; /* Both are about the newest window. */
    unsigned bad_windows;
    double values[WINDOWS_MAX];
} group_history;

static void dry_run_end(dry_run *run) {
    rule_state_destroy(run->ev.rule_state);
    health_free(&run->health);
}

/* Evaluates the rule as if its `for` had passed, and a rule on new issues as if it had been made a day ago. Call
 * dry_run_end even if this fails. */
static bool dry_run_begin(dry_run *run, alerts *a, route_call *call, const alert_rule *rule, error *err) {
    static const late_minutes none;
    int64_t now_ns = call->now_ns;
    *run = (dry_run){.rule = *rule};
    run->rule.for_ns = 0;
    run->ev = (evaluation){
        .server = &a->options,
        .health = &run->health,
        .late = evaluator_lateness(a->evaluator),
        .rule = &run->rule,
        .now_ns = now_ns,
        .time = {.end_ns = now_ns, .interval_ns = a->options.config.interval_ns},
        .memory = call->memory,
        .cancel = call->cancel,
    };
    if (!rule_is_on_server(rule)) run->ev.project = call->project;

    alert_store_lock(a->store);
    bool copied = health_copy(evaluator_health(a->evaluator), &run->health);
    alert_store_unlock(a->store);
    if (!copied) return error_no_memory(err);
    health_sample(&run->health, &a->options, now_ns, rule->window_ns);

    int64_t started_ns = rule->kind->is_event ? now_ns - LATE_MAX_NS : now_ns;
    run->ev.rule_state = rule_state_create(rule, evaluation_owner(&run->ev), started_ns);
    if (!run->ev.rule_state) return error_no_memory(err);
    return evaluation_run(&run->ev, &none, err);
}

/* `out->count` is 0 if nothing fires. */
static bool compose_firing(const evaluation *ev, notice_status status, arena *memory, notice *out, error *err) {
    const alert **firing = ARENA_ARRAY(memory, const alert *, rule_state_alert_count(ev->rule_state));
    if (!firing) return account_fail(ev->memory, err);
    size_t count = 0;
    for (size_t i = 0; i < rule_state_alert_count(ev->rule_state); i++) {
        if (rule_state_alert_at(ev->rule_state, i)->state == ALERT_FIRING)
            firing[count++] = rule_state_alert_at(ev->rule_state, i);
    }
    *out = (notice){0};
    if (count == 0) return true;
    return compose_notice(ev, status, firing, count, memory, out, err);
}

bool preview_test_notice(alerts *a, route_call *call, const alert_rule *rule, notice *out, error *err) {
    if (!rule)
        return compose_test_notice(&(evaluation){.server = &a->options, .now_ns = call->now_ns}, &call->scratch, out,
                                   err);
    dry_run run;
    bool ok = dry_run_begin(&run, a, call, rule, err) && compose_firing(&run.ev, NOTICE_TEST, &call->scratch, out, err);
    if (ok && out->count == 0) ok = compose_test_notice(&run.ev, &call->scratch, out, err);
    dry_run_end(&run);
    return ok;
}

void preview_write_message(const notice *n, json_writer *w) {
    buffer text = {0};
    notice_put_text(n, &text);
    jw_object(w);
    jw_string(jw_key(w, "title"), n->title);
    jw_string(jw_key(w, "text"), buffer_slice(&text));
    jw_string(jw_key(w, "link"), n->link);
    jw_object_end(w);
    w->out->failed |= text.failed;
    buffer_free(&text);
}

/* `back` counts the windows before the newest. */
static bool add_measurement(const evaluation *ev, size_t back, const measurement *m, table *groups, error *err) {
    const alert *a = rule_state_find(ev->rule_state, m->id);
    bool is_bad = m->verdict == MEASURED_BAD && (!rule_expects_groups(ev->rule) || (a && a->expected));
    group_history *group = table_find(groups, SLICE_OF_OBJECT(m->id));
    if (!group) {
        if (table_count(groups) >= GROUPS_MAX) return true;
        group = table_upsert(groups, SLICE_OF_OBJECT(m->id), NULL);
        if (!group) return account_fail(ev->memory, err);
        *group = (group_history){.latest = *m, .is_present = back == 0, .is_bad = back == 0 && is_bad};
        if (!labels_keep(&group->latest.labels, &groups->memory)) return account_fail(ev->memory, err);
        for (size_t i = 0; i < WINDOWS_MAX; i++) group->values[i] = NAN;
    }
    group->values[back] = m->value;
    group->bad_windows += is_bad;
    return true;
}

static bool add_window(const evaluation *ev, size_t back, table *groups, error *err) {
    table measurements;
    bool ok = measure(ev, ev->now_ns - (int64_t)back * ev->rule->window_ns, &measurements, err);
    for (size_t i = 0; ok && i < table_count(&measurements); i++)
        ok = add_measurement(ev, back, table_at(&measurements, i), groups, err);
    table_free(&measurements);
    return ok;
}

static size_t windows_to_chart(const alert_rule *rule) {
    if (rule->kind->evaluate) return 0; /* Such a kind has no windows. */
    if (rule_is_on_server(rule)) return 1;
    return (size_t)CLAMP(LOOK_BACK_MAX_NS / rule->window_ns, 1, WINDOWS_MAX);
}

static bool measure_history(const evaluation *ev, table *groups, size_t *windows, error *err) {
    size_t most = windows_to_chart(ev->rule);
    int64_t deadline_ns = clock_steady_ns() + CHART_TIME_NS;
    for (*windows = 0; *windows < most; ++*windows) {
        if (*windows > 0 && clock_steady_ns() >= deadline_ns) break;
        if (!add_window(ev, *windows, groups, err)) return false;
    }
    return true;
}

static int by_interest(const void *left, const void *right) {
    const group_history *a = *(group_history *const *)left, *b = *(group_history *const *)right;
    if (a->is_bad != b->is_bad) return COMPARE(b->is_bad, a->is_bad);
    if (a->bad_windows != b->bad_windows) return COMPARE(b->bad_windows, a->bad_windows);
    return a->latest.count != b->latest.count ? COMPARE(b->latest.count, a->latest.count)
                                              : COMPARE(a->latest.id, b->latest.id);
}

static void write_groups(const table *groups, json_writer *w) {
    jw_array(jw_key(w, "groups"));
    for (size_t i = 0; i < MIN(table_count(groups), GROUPS_SHOWN); i++) {
        const group_history *c = table_at(groups, i);
        jw_object(w);
        labels_write(c->latest.labels, jw_key(w, "labels"));
        if (c->is_present && !isnan(c->latest.value)) jw_double(jw_key(w, "value"), c->latest.value);
        jw_bool(jw_key(w, "bad"), c->is_bad);
        if (c->is_present && c->latest.verdict == MEASURED_INCONCLUSIVE) jw_bool(jw_key(w, "too_few"), true);
        jw_count(jw_key(w, "bad_windows"), c->bad_windows);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_count(jw_key(w, "total"), table_count(groups));
}

static void write_series(const evaluation *ev, const table *groups, size_t windows, json_writer *w) {
    jw_count(jw_key(w, "windows"), windows);
    jw_int(jw_key(w, "step"), ev->rule->window_ns / SECOND_NS);
    jw_array(jw_key(w, "series"));
    for (size_t i = 0; i < MIN(table_count(groups), GROUPS_CHARTED); i++) {
        const group_history *c = table_at(groups, i);
        jw_object(w);
        labels_write(c->latest.labels, jw_key(w, "labels"));
        jw_array(jw_key(w, "points"));
        for (size_t back = windows; back-- > 0;) {
            if (isnan(c->values[back])) continue;
            jw_array(w);
            jw_int(w, (ev->now_ns - (int64_t)back * ev->rule->window_ns) / SECOND_NS);
            jw_double(w, c->values[back]);
            jw_array_end(w);
        }
        jw_array_end(w);
        jw_object_end(w);
    }
    jw_array_end(w);
}

bool preview_write(alerts *a, route_call *call, const alert_rule *rule, error *err) {
    dry_run run;
    notice message;
    table groups;
    size_t windows;
    table_init(&groups, sizeof(group_history), call->memory);
    bool ok = dry_run_begin(&run, a, call, rule, err) &&
              compose_firing(&run.ev, NOTICE_FIRING, &call->scratch, &message, err) &&
              measure_history(&run.ev, &groups, &windows, err);
    if (ok) {
        json_writer *w = &call->json;
        table_sort(&groups, by_interest);
        jw_object(w);
        jw_count(jw_key(w, "firing"), message.count);
        if (run.ev.rule_state->no_data[0]) jw_text(jw_key(w, "no_data"), run.ev.rule_state->no_data);
        if (message.count) preview_write_message(&message, jw_key(w, "message"));
        write_groups(&groups, w);
        write_series(&run.ev, &groups, windows, w);
        jw_object_end(w);
    }
    table_free(&groups);
    dry_run_end(&run);
    return ok;
}
