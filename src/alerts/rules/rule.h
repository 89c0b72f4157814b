/* rule.h: what a rule measures, and when that is bad. docs/alerts.md gives the meaning of each field. */
#pragma once

#include "alerts/rules/kind.h"
#include "alerts/rules/mapping.h"
#include "query/metrics/metrics.h"

/* The limit for the name of a rule or of a channel. */
#define ALERT_NAME_MAX_BYTES 100
#define RULE_ALL_PROJECTS "*"

/* The journal stores a hash of these values, so they never change. */
typedef enum { RULE_SPANS = 0, RULE_LOGS = 1, RULE_METRICS = 2, RULE_ANY_SIGNAL = 3 } rule_signal;

typedef struct alert_rule {
    slice id;
    bool from_config;

    slice name;
    const rule_kind *kind;
    bool enabled;
    slice project; /* A project's name, or RULE_ALL_PROJECTS. It is empty for a rule on the server. */
    slice filter, by;
    slice service; /* The one service that the filter lets in, or empty. */
    slice metric;
    metric_agg agg;
    rule_signal signal;
    int64_t window_ns, for_ns, steady_ns;
    double above, below; /* Each is NaN if the rule has no such bound. */
    uint64_t min_count;
    word_list channels; /* Ids or names. An empty list means all channels. */
    bool send_resolved;
} alert_rule;

static inline bool rule_is_on_server(const alert_rule *rule) { return rule->kind->source == RULE_ON_SERVER; }
static inline bool rule_is_on_metric(const alert_rule *rule) { return rule->kind->source == RULE_ON_METRIC; }
/* Whether the rule's kind has a field, which is one RULE_HAS_ bit. */
static inline bool rule_has(const alert_rule *rule, unsigned field) { return rule->kind->fields & field; }
/* Whether the rule applies to the project. */
static inline bool rule_covers(const alert_rule *rule, slice project_name) {
    return slice_equal(rule->project, project_name) || slice_equal(rule->project, SLICE(RULE_ALL_PROJECTS));
}
static inline bool rule_is_breached_by(const alert_rule *rule, double number) {
    return number > rule->above || number < rule->below;
}

/* Whether a group without rows has the value 0, rather than none. */
bool rule_counts(const alert_rule *rule);
/* Whether the rule fires because rows are missing. Rows that are late or were lost could then set it off in error. */
bool rule_detects_absence(const alert_rule *rule);
/* Whether the rule has to remember groups that are good, to notice when they go. */
bool rule_expects_groups(const alert_rule *rule);
/* Whether the rule's alerts have a label with this key. */
bool rule_has_label(const alert_rule *rule, slice key);
/* Returns a hash of what the rule selects. It changes when what was learned under the rule no longer holds, but not
 * with the rule's name, bounds or times. The journal stores it. */
uint64_t rule_shape(const alert_rule *rule);
