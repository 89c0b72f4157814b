#include "alerts/runtime/evaluator.h"

#include <stdlib.h>

#include "alerts/runtime/worker.h"
#include "alerts/state/redaction.h"
#include "base/logger.h"

#define MEMORY_WAIT_NS SECOND_NS
/* All rules together may have this many groups, which keeps their memory to a few megabytes. */
#define GROUPS_MAX 20000
/* Each rule may have this many, whatever the others hold. */
#define GROUPS_ASSURED 50
/* A notice that has reached nobody for this many intervals stops the heartbeat. */
#define STUCK_INTERVALS 15
/* Waking this much too late means that the machine was suspended, or its clock was set. */
#define OVERSLEPT_NS MINUTE_NS

struct alert_evaluator {
    const alerts_options *options;
    alert_store *store;
    alert_dispatcher *dispatcher;
    alerts_worker worker;
    lateness *late;

    /* These change under the store's lock. Only a round changes them, and so it may read them without. */
    server_health health;
    int64_t ingesting_since_ns;
};

typedef struct {
    alert_evaluator *evaluator;
    alert_settings *settings;
    evaluation common; /* What all of the round's evaluations share. */
    late_minutes late;
} evaluation_round;

/* Returns a rule state for the evaluation to change, or NULL if there is no memory. */
static rule_state *working_copy(evaluation_round *r, const evaluation *ev) {
    alert_store *store = r->evaluator->store;
    alert_store_lock(store);
    const rule_state *kept = alert_store_find_state(store, ev->rule->id, evaluation_owner(ev));
    rule_state *rs;
    if (kept && kept->shape == rule_shape(ev->rule)) {
        rs = rule_state_copy(kept, ev->rule, ev->now_ns);
    } else {
        rs = rule_state_create(ev->rule, evaluation_owner(ev), MIN(r->settings->loaded_ns, ev->now_ns));
    }
    size_t others = 0;
    for (size_t i = 0; i < alert_store_state_count(store); i++) {
        const rule_state *other = alert_store_state_at(store, i);
        if (other != kept) others += rule_state_alert_count(other);
    }
    alert_store_unlock(store);

    if (!rs || !rule_state_note_rule(rs, ev->rule, slice_of(ev->project.name))) {
        rule_state_destroy(rs);
        return NULL;
    }
    rs->alerts_max = CLAMP(GROUPS_MAX - MIN(others, GROUPS_MAX), GROUPS_ASSURED, RULE_STATE_GROUPS_MAX);
    return rs;
}

/* Leaves the evaluation with a rule state that is fit to commit, or with none. */
static void evaluate_copy(evaluation_round *r, evaluation *ev) {
    error err;
    ev->rule_state = working_copy(r, ev);
    if (!ev->rule_state) return;
    if (evaluation_run(ev, &r->late, &err)) {
        rule_state_note_outcome(ev->rule_state, NULL, ev->now_ns);
        return;
    }
    rule_state_destroy(ev->rule_state);
    ev->rule_state = NULL;
    if (err.kind == ERR_CANCELLED) return;

    /* The failure is noted in a fresh copy, since the first may be half changed. */
    ev->rule_state = working_copy(r, ev);
    if (!ev->rule_state) return;
    if (ev->rule_state->failures == 0)
        log_warn("the rule '%s' cannot be evaluated: %s", ev->rule->name.ptr, err.message);
    evaluation_defer_late(ev, &r->late);
    rule_state_note_outcome(ev->rule_state, &err, ev->now_ns);
}

static void evaluate_rule(evaluation_round *r, const alert_rule *rule, project owner) {
    alert_evaluator *e = r->evaluator;
    account memory = {e->options->query_memory, clock_steady_ns() + MEMORY_WAIT_NS};
    evaluation ev = r->common;
    ev.rule = rule;
    ev.project = owner;
    ev.memory = &memory;
    ev.cancel->deadline_ns = clock_steady_ns() + e->options->query_timeout_ns;
    evaluate_copy(r, &ev);
    if (!ev.rule_state) return;

    notifications made = {0};
    if (notifier_run(&ev, r->settings, &made, &(error){0})) {
        alert_store_lock(e->store);
        if (alert_store_commit(e->store, ev.rule_state, &made, ev.now_ns)) dispatcher_wake(e->dispatcher);
        alert_store_unlock(e->store);
    } else {
        rule_state_destroy(ev.rule_state);
    }
    arena_free(&made.memory);
}

/* The server's own rules come first: they need no query, and so cannot be held up by one. */
static void evaluate_all(evaluation_round *r) {
    const alert_rule *rules = r->settings->rules, *end = rules + r->settings->rule_count;
    for (const alert_rule *rule = rules; rule < end; rule++) {
        if (rule->enabled && rule_is_on_server(rule)) evaluate_rule(r, rule, (project){0});
    }
    buffer projects = {0};
    projects_list(r->evaluator->options->catalog, &projects, &(error){0});
    for (const alert_rule *rule = rules; rule < end; rule++) {
        for (size_t i = 0; rule->enabled && i < BUFFER_COUNT(&projects, project); i++) {
            project owner = BUFFER_ITEMS(&projects, project)[i];
            if (rule_covers(rule, slice_of(owner.name))) evaluate_rule(r, rule, owner);
        }
    }
    buffer_free(&projects);
}

void evaluator_run_round(alert_evaluator *e, int64_t now_ns) {
    const alerts_config *config = &e->options->config;
    int64_t settled_ns = now_ns - config->delay_ns;
    int64_t end_ns = settled_ns - settled_ns % config->interval_ns;
    evaluation_round r = {
        .evaluator = e,
        .settings = alert_store_retain_settings(e->store),
        .common =
            {
                .server = e->options,
                .health = &e->health,
                .late = e->late,
                .now_ns = now_ns,
                .cancel = &e->worker.cancel,
            },
    };

    alert_store_lock(e->store);
    health_sample(&e->health, e->options, now_ns, config->interval_ns + 5 * MINUTE_NS);
    if (!e->health.writable || e->ingesting_since_ns > now_ns) e->ingesting_since_ns = now_ns;
    r.common.time = (evaluation_time){
        .end_ns = end_ns,
        .interval_ns = config->interval_ns,
        .ingesting_since_ns = e->ingesting_since_ns,
    };
    alert_store_unlock(e->store);

    lateness_take(e->late, settings_have_work(r.settings) ? end_ns : 0, &r.late);
    evaluate_all(&r);
    settings_release(r.settings);

    alert_store_lock(e->store);
    if (alert_store_problem(e->store)) alert_store_save_all(e->store);
    bool ping_due = config->heartbeat_url && e->health.writable &&
                    !outbox_is_stuck(alert_store_outbox(e->store), now_ns - STUCK_INTERVALS * config->interval_ns);
    dispatcher_set_ping_due(e->dispatcher, ping_due);
    alert_store_unlock(e->store);
}

/* ---- The thread ---- */

static bool has_rounds(const alert_evaluator *e) {
    return settings_have_work(alert_store_settings(e->store)) || e->options->config.heartbeat_url;
}

/* Returns when the next window will have settled. Without rounds, only old notices need a look now and then. */
static int64_t next_wake_ns(const alert_evaluator *e, bool awaits_redaction) {
    const alerts_config *config = &e->options->config;
    int64_t now_ns = clock_wall_ns();
    if (!has_rounds(e)) return awaits_redaction ? now_ns + HOUR_NS : NEVER_NS;
    return now_ns - (now_ns - config->delay_ns) % config->interval_ns + config->interval_ns;
}

static void *run(void *context) {
    alert_evaluator *e = context;
    int64_t due_ns = NEVER_NS;
    alert_store_lock(e->store);
    while (alerts_worker_await(&e->worker, due_ns)) {
        bool awaits_redaction = redaction_run(e->store, e->options);
        if (has_rounds(e)) {
            int64_t now_ns = clock_wall_ns();
            if (now_ns - OVERSLEPT_NS > due_ns) e->ingesting_since_ns = now_ns;
            alert_store_unlock(e->store);
            evaluator_run_round(e, now_ns);
            alert_store_lock(e->store);
        } else {
            lateness_stop(e->late);
        }
        due_ns = next_wake_ns(e, awaits_redaction);
    }
    alert_store_unlock(e->store);
    return NULL;
}

alert_evaluator *evaluator_create(const alerts_options *options, alert_store *store, alert_dispatcher *dispatcher,
                                  int64_t now_ns) {
    alert_evaluator *e = malloc(sizeof *e);
    if (!e) return NULL;
    *e = (alert_evaluator){
        .options = options,
        .store = store,
        .dispatcher = dispatcher,
        .late = lateness_create(),
        .ingesting_since_ns = now_ns,
    };
    if (!e->late) {
        free(e);
        return NULL;
    }
    alerts_worker_init(&e->worker, alert_store_mutex(store));
    return e;
}

bool evaluator_start(alert_evaluator *e, error *err) { return alerts_worker_start(&e->worker, run, e, "alerts", err); }

void evaluator_destroy(alert_evaluator *e) {
    if (!e) return;
    alerts_worker_stop(&e->worker);
    alerts_worker_destroy(&e->worker);
    health_free(&e->health);
    lateness_destroy(e->late);
    free(e);
}

lateness *evaluator_lateness(alert_evaluator *e) { return e->late; }

void evaluator_wake(alert_evaluator *e) { alerts_worker_wake(&e->worker); }

const server_health *evaluator_health(const alert_evaluator *e) {
    assert(mutex_is_held(e->worker.lock));
    return &e->health;
}
