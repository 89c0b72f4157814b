/* A round takes each rule in each of its projects: it works on a copy of the rule state, without the lock, and commits
 * the copy with its notices. So the routes never wait for a query, and a query that fails changes nothing. */
#include "alerts/runtime/runtime.h"
#include "base/logger.h"

#define MEMORY_WAIT_NS SECOND_NS
/* Of all rules together, which keeps their memory to a few megabytes. Each has room for a few whatever the others hold.
 */
#define GROUPS_MAX 20000
#define GROUPS_ASSURED 50
/* A notice that has reached nobody for this many intervals stops the heartbeat. */
#define STUCK_INTERVALS 15

typedef struct {
    alerts *alerts;
    alert_settings *settings;
    evaluation common;
    late_minutes late;
} round_state;

static rule_state *working_copy(round_state *r, const evaluation *ev) {
    alerts *a = r->alerts;
    mutex_lock(&a->lock);
    const rule_state *kept = ledger_find(a, ev->rule->id, evaluation_owner(ev));
    rule_state *rs = kept && kept->shape == rule_shape(ev->rule)
                         ? rule_state_copy(kept, ev->rule, ev->now_ns)
                         : rule_state_create(ev->rule, evaluation_owner(ev), MIN(r->settings->loaded_ns, ev->now_ns));
    size_t others = 0;
    for (size_t i = 0; i < ledger_count(a); i++)
        others += ledger_at(a, i) == kept ? 0 : rule_state_alert_count(ledger_at(a, i));
    mutex_unlock(&a->lock);
    if (!rs || !rule_state_note_rule(rs, ev->rule, slice_of(ev->project.name))) {
        rule_state_destroy(rs);
        return NULL;
    }
    rs->room = CLAMP(GROUPS_MAX - MIN(others, GROUPS_MAX), GROUPS_ASSURED, RULE_STATE_GROUPS_MAX);
    return rs;
}

/* Leaves the evaluation with a rule state that is fit to commit, or with none. */
static void judge_copy(round_state *r, evaluation *ev) {
    error err;
    ev->rule_state = working_copy(r, ev);
    if (!ev->rule_state) return;
    if (evaluation_run(ev, &r->late, &err)) {
        rule_state_note_outcome(ev->rule_state, NULL, ev->now_ns);
        return;
    }
    rule_state_destroy(ev->rule_state);
    ev->rule_state = err.kind == ERR_CANCELLED ? NULL : working_copy(r, ev);
    if (!ev->rule_state) return;
    if (ev->rule_state->failures == 0)
        log_warn("the rule '%s' cannot be evaluated: %s", ev->rule->name.ptr, err.message);
    evaluation_defer_late(ev, &r->late);
    rule_state_note_outcome(ev->rule_state, &err, ev->now_ns);
}

static void evaluate_in(round_state *r, const alert_rule *rule, project owner) {
    alerts *a = r->alerts;
    account memory = {a->options.query_memory, clock_steady_ns() + MEMORY_WAIT_NS};
    evaluation ev = r->common;
    ev.rule = rule;
    ev.project = owner;
    ev.memory = &memory;
    ev.cancel->deadline_ns = clock_steady_ns() + a->options.query_timeout_ns;
    judge_copy(r, &ev);

    notifications made = {0};
    if (ev.rule_state && notifier_run(&ev, r->settings, &made, &(error){0})) {
        mutex_lock(&a->lock);
        ledger_commit(a, ev.rule_state, &made, ev.now_ns);
        mutex_unlock(&a->lock);
    } else {
        rule_state_destroy(ev.rule_state);
    }
    arena_free(&made.memory);
}

/* The server's own rules come first: they need no query, and so cannot be held up by one. */
static void evaluate_all(round_state *r) {
    const alert_rule *rules = r->settings->rules, *end = rules + r->settings->rule_count;
    for (const alert_rule *rule = rules; rule < end; rule++) {
        if (rule->enabled && rule_is_on_server(rule)) evaluate_in(r, rule, (project){0});
    }
    buffer projects = {0};
    projects_list(r->alerts->options.catalog, &projects, &(error){0});
    for (const alert_rule *rule = rules; rule < end; rule++) {
        for (size_t i = 0; rule->enabled && i < BUFFER_COUNT(&projects, project); i++) {
            project owner = BUFFER_ITEMS(&projects, project)[i];
            if (rule_covers(rule, slice_of(owner.name))) evaluate_in(r, rule, owner);
        }
    }
    buffer_free(&projects);
}

void alerts_evaluate(alerts *a, int64_t now_ns) {
    const alerts_config *config = &a->options.config;
    int64_t settled_ns = now_ns - config->delay_ns, end_ns = settled_ns - settled_ns % config->interval_ns;
    round_state r = {a, alerts_settings(a), {&a->options, &a->health, &a->late, .now_ns = now_ns}};
    r.common.cancel = &a->evaluator.cancel;

    mutex_lock(&a->lock);
    health_sample(&a->health, &a->options, now_ns, config->interval_ns + 5 * MINUTE_NS);
    if (!a->health.writable || a->ingesting_since_ns > now_ns) a->ingesting_since_ns = now_ns;
    r.common.time = (evaluation_time){end_ns, config->interval_ns, a->ingesting_since_ns};
    mutex_unlock(&a->lock);

    lateness_take(&a->late, settings_have_work(r.settings) ? end_ns : 0, &r.late);
    evaluate_all(&r);
    settings_release(r.settings);

    mutex_lock(&a->lock);
    if (a->journal.behind) alert_journal_rewrite(&a->journal);
    a->ping_due = config->heartbeat_url && a->health.writable &&
                  !outbox_is_stuck(&a->outbox, now_ns - STUCK_INTERVALS * config->interval_ns);
    if (a->ping_due) alerts_wake(&a->courier);
    mutex_unlock(&a->lock);
}
