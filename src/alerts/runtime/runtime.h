/* runtime.h: what the evaluator, the dispatcher and the routes share. Private to this folder.
 *
 * The lock is never held over a query or a delivery, and the catalog's is never taken while it is held. */
#pragma once

#include "alerts/evaluation/evaluation.h"
#include "alerts/settings/settings.h"
#include "alerts/state/journal.h"
#include "alerts/state/outbox.h"
#include "base/mutex.h"

typedef struct {
    pthread_t thread;
    bool runs;
    bool has_work; /* Whatever the time. */
    pthread_cond_t wake;
    cancel cancel;
} alerts_worker;

/* A delivery or a ping that is under way. */
typedef struct errand errand;
#define ERRANDS_MAX (SETTINGS_CHANNELS_MAX + 1)

struct alerts {
    alerts_options options;
    lateness late;

    mutex lock; /* For all below. */
    alerts_worker evaluator, courier;
    alert_settings *settings;
    buffer states; /* Of pointers. */
    outbox outbox;
    errand *errands[ERRANDS_MAX];
    size_t errand_count;
    alert_journal journal;
    server_health health; /* Only the evaluator changes it, and so may read it without the lock. */
    int64_t ingesting_since_ns;

    bool ping_due;
    int64_t pinged_ns;
    bool ping_failed; /* If so, `ping_problem` says why. */
    error ping_problem;
};

/* The project under which an evaluation's state and notices are kept. */
static inline project_id evaluation_owner(const evaluation *ev) {
    return rule_is_on_server(ev->rule) ? CATALOG_SERVER_WIDE : ev->project.id;
}

/* ---- alerts.c ---- */

/* The caller releases them. */
alert_settings *alerts_settings(alerts *a);
/* Puts a change of the catalog, which the caller has locked, into effect. */
bool alerts_reload(alerts *a, int64_t now_ns, error *err);

/* The functions below need the lock. */
void alerts_wake(alerts_worker *worker);

/* ---- courier.c ---- */

/* Cancels what is owed to channels that the settings no longer have. */
void courier_cancel_orphans(alerts *a);
/* Without the lock, once the dispatcher's thread has ended. What was cut short counts as no attempt. */
void courier_end_errands(alerts *a);

/* ---- redaction.c ---- */

/* Takes what they quote of rows out of the notices that are older than retention. Returns whether others await that. */
bool redaction_run(alerts *a);

/* ---- ledger.c: the rule states and the outbox, and their lines in the journal ---- */

static inline size_t ledger_count(const alerts *a) { return BUFFER_COUNT(&a->states, rule_state *); }
static inline rule_state *ledger_at(const alerts *a, size_t i) { return BUFFER_ITEMS(&a->states, rule_state *)[i]; }

bool ledger_open(alerts *a, error *err);
void ledger_close(alerts *a);
/* NULL if there is none. */
rule_state *ledger_find(const alerts *a, slice rule_id, project_id owner);
/* Takes a rule's new state and the notices that it led to, and stores them in one step. */
void ledger_commit(alerts *a, rule_state *rs, const notifications *made, int64_t now_ns);
void ledger_save_delivery(alerts *a, const outbox_entry *entry, const delivery *d);
/* Drops the rule states that the settings no longer call for. */
void ledger_prune(alerts *a);
/* Frees the notices of deleted projects, since they quote telemetry. The end of an alert stays until it has been sent.
 */
void ledger_forget_deleted(alerts *a);

/* ---- preview.c ---- */

/* Each looks at a rule as it would be evaluated now, and changes nothing. `rule` need not be stored. */
bool preview_write(alerts *a, route_call *call, const alert_rule *rule, error *err);
/* The test message of a rule, or of none if it is NULL, in the call's memory. */
bool preview_test_notice(alerts *a, route_call *call, const alert_rule *rule, notice *out, error *err);
/* Writes a notice as a person would read it. */
void preview_write_message(const notice *n, json_writer *w);
