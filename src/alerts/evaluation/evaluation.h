/* evaluation.h: one evaluation of one rule in one project. */
#pragma once

#include "alerts/evaluation/health.h"
#include "alerts/evaluation/lateness.h"
#include "catalog/projects.h"

/* An evaluation borrows all that it points to. Code that only describes alerts needs no more than `server`, `rule`,
 * `project`, `rule_state` and `now_ns`. */
typedef struct evaluation {
    const alerts_options *server;
    const server_health *health;
    lateness *late;
    const alert_rule *rule;
    project project;        /* It has no name if the rule is on the server. */
    rule_state *rule_state; /* No other thread sees it while the evaluation changes it. */
    int64_t now_ns;
    evaluation_time time;
    account *memory;
    cancel *cancel;
} evaluation;

/* Returns the project under which the rule state and its notices are kept. */
static inline project_id evaluation_owner(const evaluation *ev) {
    return rule_is_on_server(ev->rule) ? CATALOG_SERVER_WIDE : ev->project.id;
}

/* Returns a query of the rule's rows in `range`. The caller frees its `results`. */
query evaluation_query(const evaluation *ev, period range);

/* Brings the rule state up to the evaluation's time, by the rows of the newest window and by those that came `late`.
 * After a failure the rule state may be half changed, and must be thrown away. */
bool evaluation_run(evaluation *ev, const late_minutes *late, error *err);
/* Adds the late minutes that concern the rule to its backlog, for a later round. */
void evaluation_defer_late(evaluation *ev, const late_minutes *late);
/* Notes that the rule state is now up to the evaluation's time. A kind's own `evaluate` function ends with this. */
void evaluation_finish(evaluation *ev);
