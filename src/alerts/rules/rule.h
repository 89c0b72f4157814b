/* rule.h: what to rule state, and when that is bad. docs/alerts.md gives the meaning of each kind and field. */
#pragma once

#include "alerts/rules/mapping.h"
#include "query/metrics/metrics.h"

#define ALERT_NAME_MAX_BYTES 100
#define RULE_ALL_PROJECTS "*"

typedef enum {
    RULE_NEW_ISSUE,
    RULE_ERROR_RATE,
    RULE_P95,
    RULE_APDEX,
    RULE_TRAFFIC_DROP,
    RULE_TASK_FAILED,
    RULE_TASK_OVERDUE,
    RULE_LOG_COUNT,
    RULE_METRIC,
    RULE_NO_DATA,
    RULE_DISK, /* From here on they are on the server itself. */
    RULE_REFUSALS,
} rule_kind;

extern const char *const rule_kind_names[], *const metric_agg_names[];

/* The first three are signal_kind's. */
typedef enum { RULE_SPANS, RULE_LOGS, RULE_METRICS, RULE_ANY_SIGNAL } rule_signal;

typedef struct {
    slice id;
    bool from_config;

    slice name;
    rule_kind kind;
    bool enabled;
    slice project; /* A name, or RULE_ALL_PROJECTS. Empty for a rule on the server itself. */
    slice filter, by;
    slice service; /* The one service that the filter lets in, or empty. */
    slice metric;
    metric_agg agg;
    rule_signal signal;
    int64_t window_ns, for_ns, steady_ns;
    double above, below; /* NaN where there is no such bound. */
    uint64_t min_count;
    word_list channels; /* Ids or names; all channels if there are none. */
    bool send_resolved;
} alert_rule;

bool rule_read_kind(const json_t *object, unsigned *kind, error *err);
/* Fills in the kind's defaults and checks the whole. The caller sets `id` and `from_config`. */
bool rule_read(const json_t *object, const mapping_reader *r, alert_rule *out, error *err);
/* The members, without the braces. */
void rule_write(const alert_rule *rule, json_writer *w);

static inline bool rule_is_on_server(const alert_rule *rule) { return rule->kind >= RULE_DISK; }
static inline bool rule_covers(const alert_rule *rule, slice project_name) {
    return slice_equal(rule->project, project_name) || slice_equal(rule->project, SLICE(RULE_ALL_PROJECTS));
}
static inline bool rule_is_breached_by(const alert_rule *rule, double number) {
    return number > rule->above || number < rule->below;
}
/* The disk has two groups: its space, without labels, and its losses. */
static inline bool rule_means_damage(const alert_rule *rule, label_set labels) {
    return rule->kind == RULE_DISK && labels.count;
}
/* Whether it fires because rows are missing. Rows that are late or were lost could then set it off in error. */
bool rule_detects_absence(const alert_rule *rule);
/* Whether a group without rows has the value 0, rather than none. */
bool rule_counts(const alert_rule *rule);
/* Whether the alerts of its groups have a label with this key. */
bool rule_has_label(const alert_rule *rule, slice key);
/* Changes when what was learned under the rule no longer holds, but not with its name, bounds or times. */
uint64_t rule_shape(const alert_rule *rule);

/* The rules that come with the first channel, as a JSON array. */
extern const char rule_defaults[];
