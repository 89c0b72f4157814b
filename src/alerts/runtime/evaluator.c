/* A round takes each rule in each of its projects: it works on a copy of the watch, without the lock, and commits the
 * copy with its notices. So the routes never wait for a query, and a query that fails changes nothing. */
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

static watch *working_copy(round_state *r, const evaluation *in) {
    alerts *a = r->alerts;
    mutex_lock(&a->lock);
    const watch *kept = ledger_find(a, in->rule->id, evaluation_owner(in));
    watch *w = kept && kept->shape == rule_shape(in->rule)
                   ? watch_copy(kept, in->rule, in->now_ns)
                   : watch_create(in->rule, evaluation_owner(in), MIN(r->settings->loaded_ns, in->now_ns));
    size_t others = 0;
    for (size_t i = 0; i < ledger_count(a); i++) others += ledger_at(a, i) == kept ? 0 : watch_count(ledger_at(a, i));
    mutex_unlock(&a->lock);
    if (!w || !watch_note_rule(w, in->rule, slice_of(in->project.name))) {
        watch_destroy(w);
        return NULL;
    }
    w->room = CLAMP(GROUPS_MAX - MIN(others, GROUPS_MAX), GROUPS_ASSURED, WATCH_GROUPS_MAX);
    return w;
}

/* Leaves the inquiry with a watch that is fit to commit, or with none. */
static void judge_copy(round_state *r, evaluation *in) {
    error err;
    in->watch = working_copy(r, in);
    if (!in->watch) return;
    if (judge(in, &r->late, &err)) {
        watch_note_outcome(in->watch, NULL, in->now_ns);
        return;
    }
    watch_destroy(in->watch);
    in->watch = err.kind == ERR_CANCELLED ? NULL : working_copy(r, in);
    if (!in->watch) return;
    if (in->watch->failures == 0) log_warn("the rule '%s' cannot be evaluated: %s", in->rule->name.ptr, err.message);
    judge_later(in, &r->late);
    watch_note_outcome(in->watch, &err, in->now_ns);
}

static void evaluate_in(round_state *r, const alert_rule *rule, project owner) {
    alerts *a = r->alerts;
    account memory = {a->options.query_memory, clock_steady_ns() + MEMORY_WAIT_NS};
    evaluation in = r->common;
    in.rule = rule;
    in.project = owner;
    in.memory = &memory;
    in.cancel->deadline_ns = clock_steady_ns() + a->options.query_timeout_ns;
    judge_copy(r, &in);

    announcements made = {0};
    if (in.watch && announce(&in, r->settings, &made, &(error){0})) {
        mutex_lock(&a->lock);
        ledger_commit(a, in.watch, &made, in.now_ns);
        mutex_unlock(&a->lock);
    } else {
        watch_destroy(in.watch);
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
    round_state r = {a, alerts_settings(a), {&a->options, &a->vitals, &a->late, .now_ns = now_ns}};
    r.common.cancel = &a->evaluator.cancel;

    mutex_lock(&a->lock);
    vitals_sample(&a->vitals, &a->options, now_ns, config->interval_ns + 5 * MINUTE_NS);
    if (!a->vitals.writable || a->hearing_since_ns > now_ns) a->hearing_since_ns = now_ns;
    r.common.moment = (watch_moment){end_ns, config->interval_ns, a->hearing_since_ns};
    mutex_unlock(&a->lock);

    lateness_take(&a->late, settings_have_work(r.settings) ? end_ns : 0, &r.late);
    evaluate_all(&r);
    settings_release(r.settings);

    mutex_lock(&a->lock);
    if (a->journal.behind) alert_journal_rewrite(&a->journal);
    a->ping_due = config->heartbeat_url && a->vitals.writable &&
                  !outbox_is_stuck(&a->outbox, now_ns - STUCK_INTERVALS * config->interval_ns);
    if (a->ping_due) alerts_wake(&a->courier);
    mutex_unlock(&a->lock);
}
