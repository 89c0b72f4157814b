/* What a rule would find, by the same steps as a round takes, but on a rule state of its own that is then thrown away.
 */
#include <math.h>
#include <stdlib.h>

#include "alerts/runtime/runtime.h"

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
} trial;

/* A group's windows, the newest first. */
typedef struct {
    measurement latest; /* Of the newest window that it has. */
    bool is_present, is_bad;
    unsigned bad_windows;
    double values[WINDOWS_MAX];
} course;

static void trial_end(trial *t) {
    rule_state_destroy(t->ev.rule_state);
    health_free(&t->health);
}

/* As if `for` had passed, and for new issues as if the rule had been made a day ago. End it even if this fails. */
static bool trial_begin(trial *t, alerts *a, route_call *call, const alert_rule *rule, error *err) {
    static const late_minutes none;
    int64_t now_ns = call->now_ns, interval_ns = a->options.config.interval_ns;
    *t = (trial){*rule, .ev = {&a->options,
                               &t->health,
                               &a->late,
                               &t->rule,
                               .now_ns = now_ns,
                               {now_ns, interval_ns},
                               call->memory,
                               call->cancel}};
    t->rule.for_ns = 0;
    if (!rule_is_on_server(rule)) t->ev.project = call->project;
    mutex_lock(&a->lock);
    bool copied = health_copy(&a->health, &t->health);
    mutex_unlock(&a->lock);
    health_sample(&t->health, &a->options, now_ns, rule->window_ns);
    t->ev.rule_state =
        rule_state_create(rule, evaluation_owner(&t->ev), now_ns - (rule->kind == RULE_NEW_ISSUE ? LATE_MAX_NS : 0));
    return copied && t->ev.rule_state ? evaluation_run(&t->ev, &none, err) : error_no_memory(err);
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
    return count == 0 || compose_notice(ev, status, firing, count, memory, out, err);
}

bool preview_test_notice(alerts *a, route_call *call, const alert_rule *rule, notice *out, error *err) {
    if (!rule) return compose_test_notice(&(evaluation){&a->options, .now_ns = call->now_ns}, &call->scratch, out, err);
    trial t;
    bool ok = trial_begin(&t, a, call, rule, err) && compose_firing(&t.ev, NOTICE_TEST, &call->scratch, out, err) &&
              (out->count || compose_test_notice(&t.ev, &call->scratch, out, err));
    trial_end(&t);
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

static bool add_window(const evaluation *ev, size_t back, table *courses, error *err) {
    table measurements;
    bool ok = measure(ev, ev->now_ns - (int64_t)back * ev->rule->window_ns, &measurements, err);
    for (size_t i = 0; ok && i < table_count(&measurements); i++) {
        const measurement *m = table_at(&measurements, i);
        const alert *a = rule_state_find(ev->rule_state, m->id);
        bool is_bad = m->verdict == MEASURED_BAD && (!rule_expects_groups(ev->rule) || (a && a->expected));
        course *c = table_find(courses, SLICE_OF_OBJECT(m->id));
        if (!c && table_count(courses) >= GROUPS_MAX) continue;
        if (!c) {
            c = table_upsert(courses, SLICE_OF_OBJECT(m->id), NULL);
            if (c) *c = (course){*m, back == 0, back == 0 && is_bad};
            ok = (c && labels_keep(&c->latest.labels, &courses->memory)) || account_fail(ev->memory, err);
            for (size_t j = 0; ok && j < WINDOWS_MAX; j++) c->values[j] = NAN;
        }
        if (ok) c->values[back] = m->value;
        if (ok) c->bad_windows += is_bad;
    }
    table_free(&measurements);
    return ok;
}

static bool trace_courses(const evaluation *ev, table *courses, size_t *windows, error *err) {
    const alert_rule *rule = ev->rule;
    size_t most = rule->kind == RULE_NEW_ISSUE ? 0
                  : rule_is_on_server(rule)    ? 1
                                               : (size_t)CLAMP(LOOK_BACK_MAX_NS / rule->window_ns, 1, WINDOWS_MAX);
    int64_t deadline_ns = clock_steady_ns() + CHART_TIME_NS;
    for (*windows = 0; *windows < most && (*windows == 0 || clock_steady_ns() < deadline_ns); ++*windows) {
        if (!add_window(ev, *windows, courses, err)) return false;
    }
    return true;
}

static int by_interest(const void *left, const void *right) {
    const course *a = *(course *const *)left, *b = *(course *const *)right;
    if (a->is_bad != b->is_bad) return COMPARE(b->is_bad, a->is_bad);
    if (a->bad_windows != b->bad_windows) return COMPARE(b->bad_windows, a->bad_windows);
    return a->latest.count != b->latest.count ? COMPARE(b->latest.count, a->latest.count)
                                              : COMPARE(a->latest.id, b->latest.id);
}

static void write_groups(const table *courses, json_writer *w) {
    jw_array(jw_key(w, "groups"));
    for (size_t i = 0; i < MIN(table_count(courses), GROUPS_SHOWN); i++) {
        const course *c = table_at(courses, i);
        jw_object(w);
        labels_write(c->latest.labels, jw_key(w, "labels"));
        if (c->is_present && !isnan(c->latest.value)) jw_double(jw_key(w, "value"), c->latest.value);
        jw_bool(jw_key(w, "bad"), c->is_bad);
        if (c->is_present && c->latest.verdict == MEASURED_INCONCLUSIVE) jw_bool(jw_key(w, "too_few"), true);
        jw_count(jw_key(w, "bad_windows"), c->bad_windows);
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_count(jw_key(w, "total"), table_count(courses));
}

static void write_series(const evaluation *ev, const table *courses, size_t windows, json_writer *w) {
    jw_count(jw_key(w, "windows"), windows);
    jw_int(jw_key(w, "step"), ev->rule->window_ns / SECOND_NS);
    jw_array(jw_key(w, "series"));
    for (size_t i = 0; i < MIN(table_count(courses), GROUPS_CHARTED); i++) {
        const course *c = table_at(courses, i);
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
    trial t;
    notice message;
    table courses;
    size_t windows;
    table_init(&courses, sizeof(course), call->memory);
    bool ok = trial_begin(&t, a, call, rule, err) &&
              compose_firing(&t.ev, NOTICE_FIRING, &call->scratch, &message, err) &&
              trace_courses(&t.ev, &courses, &windows, err);
    if (ok) {
        json_writer *w = &call->json;
        table_sort(&courses, by_interest);
        jw_object(w);
        jw_count(jw_key(w, "firing"), message.count);
        if (t.ev.rule_state->no_data[0]) jw_text(jw_key(w, "no_data"), t.ev.rule_state->no_data);
        if (message.count) preview_write_message(&message, jw_key(w, "message"));
        write_groups(&courses, w);
        write_series(&t.ev, &courses, windows, w);
        jw_object_end(w);
    }
    table_free(&courses);
    trial_end(&t);
    return ok;
}
