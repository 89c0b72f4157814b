/* evaluation.h: one look at one rule in one project, and the steps that make it up. */
#pragma once

#include "alerts/channels/notice.h"
#include "alerts/evaluation/health.h"
#include "alerts/evaluation/lateness.h"
#include "alerts/settings/settings.h"

typedef struct {
    const alerts_options *server;
    const server_health *health;
    lateness *late;
    const alert_rule *rule;
    project project;        /* Without a name for a rule on the server. */
    rule_state *rule_state; /* The evaluation's own, to change. */
    int64_t now_ns;
    evaluation_time time;
    account *memory;
    cancel *cancel;
} evaluation;

/* ---- measure.c ---- */

/* The caller frees its `results`. */
query evaluation_query(const evaluation *ev, period range);

/* Fills `measurements` with one for each group, by id, in the window that ends at `end_ns`. Free it even if this fails.
 */
bool measure(const evaluation *ev, int64_t end_ns, table *measurements, error *err);
typedef void window_visitor(rule_state *rs, const alert_rule *rule, const table *measurements, int64_t end_ns);
/* For a rule on silent services: measures all windows of `range` in one query, and gives them to `take`, oldest first.
 * A measurement only tells whether there were rows. The range is of whole windows, as query_presence needs it. */
bool measure_presence(const evaluation *ev, period range, window_visitor *take, error *err);
/* Whether `range` has any of the rule's requests or tasks. */
bool measure_has_spans(const evaluation *ev, period range, bool *any, error *err);

/* ---- no_data.c ---- */

/* Notes in the rule state why the rule cannot fire, if so. The rule state has taken the measurements, of the newest
 * window. */
void no_data_note(const evaluation *ev, const table *measurements);

/* ---- judge.c ---- */

/* Brings the rule state up to the evaluation's moment, by the rows of its window and by those that came in `late`. */
bool evaluation_run(evaluation *ev, const late_minutes *late, error *err);
/* Remembers the late minutes for the next round, when this one has failed. */
void evaluation_defer_late(evaluation *ev, const late_minutes *late);

/* ---- new_issues.c ---- */

/* Notes the issues in `range` as known, and adds an alert for each that is new or has returned, if `announces`. */
bool new_issues_find(evaluation *ev, period range, bool announces, error *err);

/* ---- describe.c ---- */

/* Each appends plain text. A subject is a few words that name the group; it is empty for the only one. */
void describe_subject(const alert_rule *rule, label_set labels, buffer *out);
void describe_alert(const alert_rule *rule, const rule_state *rs, const alert *a, buffer *out);
/* Gives the key under which a filter finds the label's value. Returns false if the value is empty or may have been cut
 * short, since no term then selects just the label's rows. */
bool describe_label_key(const alert_rule *rule, const chart_label *label, slice *key);
/* Appends the text of the terms that narrow a filter to the rows of one group, as far as its labels allow. */
void describe_group(const alert_rule *rule, label_set labels, buffer *out);

/* ---- links.c ---- */

/* Appends the address of the page that shows an alert, or of the list of them all if `a` is NULL. */
void link_to(const evaluation *ev, const alert *a, buffer *out);

/* ---- evidence.c ---- */

/* Appends the log line, the failure or the top of the stack behind an alert, if one can be found in time. */
void evidence_find(const evaluation *ev, const alert *a, buffer *out);

/* ---- announce.c ---- */

typedef struct {
    notice notice;
    bool silenced;                         /* It is only for the history. */
    slice channels[SETTINGS_CHANNELS_MAX]; /* Ids, borrowed from the settings. */
    size_t channel_count;
} notification;

/* Firing and resolved, each silenced or not. */
#define NOTIFICATIONS_MAX 4

typedef struct {
    notification items[NOTIFICATIONS_MAX];
    size_t count;
    arena memory;
} notifications;

/* Makes the notices that the rule state is owed, and notes in it that they were made. */
bool notifier_run(evaluation *ev, const alert_settings *s, notifications *out, error *err);
/* Ends the alerts of a rule state that is about to be dropped, for those who were told of them. It makes no query. */
bool notifier_resolve_all(evaluation *ev, const alert_settings *s, const char *why, notifications *out, error *err);
/* A notice of some alerts, which it puts in order. */
bool compose_notice(const evaluation *ev, notice_status status, const alert **list, size_t count, arena *memory,
                    notice *out, error *err);
/* A test notice of no alert. `in` need not have a rule. */
bool compose_test_notice(const evaluation *ev, arena *memory, notice *out, error *err);
