/* rule_state.h: the state of one rule in one project, and how measurements change it. It knows no clock and no engine.
 *
 *              bad               for `for`
 *     ok ------------> pending ------------> firing
 *      ^                  | well               | well three times running, once it has been notified
 *      +------------------+--------------------+
 *
 * What a group is in and what people were told of it are kept apart, so that messages can wait and be merged. */
#pragma once

#include "alerts/rules/rule.h"

/* How late a row may be and still be evaluated. */
#define LATE_MAX_NS DAY_NS
/* A group that has been absent this long is taken to be gone for good. */
#define RULE_STATE_FORGET_NS (7 * DAY_NS)
#define RULE_STATE_GROUPS_MAX 2000
#define RULE_STATE_ISSUES_MAX 10000

typedef enum {
    MEASURED_GOOD,
    MEASURED_BAD,
    MEASURED_INCONCLUSIVE, /* Bad, on too little evidence: it keeps an alert going, but starts none. */
} measurement_verdict;

/* One group in one window. */
typedef struct {
    uint64_t id;
    label_set labels;
    measurement_verdict verdict;
    double value;
    uint64_t count;         /* Of the rows behind the value. */
    double usual;           /* For a drop in traffic: the count that was expected. */
    int64_t longest_run_ns; /* For a task: its longest run, which is how late its span is. */
} measurement;

typedef enum { ALERT_OK, ALERT_PENDING, ALERT_FIRING } alert_state;
extern const char *const alert_state_names[];

/* Who has heard that it fires, and not yet that it has stopped. */
typedef enum { NOTIFIED_NOBODY, NOTIFIED_HISTORY, NOTIFIED_CHANNELS } alert_notified;

/* Times are the ends of windows. */
typedef struct {
    uint64_t id;
    label_set labels;
    alert_state state;
    alert_notified notified;
    uint64_t channels;           /* Those that were told: a bit for each of the rule state's. */
    uint64_t notified_id;        /* The id under which they were, if it has since moved; or 0. */
    const char *dropped_because; /* Set if it ends with its rule state: "its rule was deleted". It is not stored. */
    bool is_failure;             /* It stands for the rule's own failure to be evaluated, and not for a group. */
    bool has_moved; /* Another alert has taken its place: see rule_state_follow_namespaces. It is not stored. */

    double value, usual; /* As they were at `bad_ns`, until it is ok. NaN for a group that went away. */
    uint64_t count;
    slice detail;

    int64_t since_ns, bad_ns; /* The first and the last bad measurement. */
    int64_t good_ns;          /* The first good one after those, or 0. */
    int64_t fired_until_ns;   /* Late rows from before this are no news. */

    /* For a rule on absence */
    int64_t seen_ns, steady_since_ns, longest_run_ns;
    bool expected;
} alert;

typedef struct {
    uint64_t id;
    int64_t first_ns, last_ns;
    int64_t returned_ns; /* When it had been resolved, as of its last return. */
} known_issue;

/* Empty unless `from_ns` is before `to_ns`. */
typedef struct {
    int64_t from_ns, to_ns;
} period;

typedef struct {
    slice rule;
    uint64_t project;
    uint64_t shape;
    int64_t started_ns;
    bool learned;        /* What was there before the start has been looked at. */
    int64_t throttle_ns; /* See announce.c. */
    uint64_t unlisted;   /* Bad groups, or new issues, that there was no room for. */
    period backlog;      /* Has rows that came late and are not yet evaluated. */
    table alerts;        /* Of alert, by id. */
    table issues;        /* Of known_issue, by id. */
    slice unit;          /* Of a metric's values: see quantity.h. */

    /* What it takes to end the alerts once the rule has changed, or is gone. */
    slice rule_name, project_name;
    rule_kind kind;
    bool send_resolved;
    word_list channels; /* The ids of all that there were at the last notice. */

    /* These are not stored. */
    size_t alerts_max;  /* For alerts. */
    bool changed;       /* In a way that must be stored now. */
    bool was_committed; /* The ledger has held it, or the rule state that it is a copy of. */
    int64_t saved_ns;   /* When it last was. */
    int64_t end_ns;     /* Of the last window; 0 if there has been none since the server started. */
    unsigned failures;
    error problem;      /* If there are failures. */
    int64_t matched_ns; /* The end of the last window that is known to have had rows, or 0. */
    bool looked_back;   /* For rows from before the first round. */
    char no_data[252];  /* Why the last round had nothing to judge. Empty if it had. */
} rule_state;

/* These give NULL without memory. */
rule_state *rule_state_create(const alert_rule *rule, project_id owner, int64_t started_ns);
/* Leaves out what is no longer worth keeping. */
rule_state *rule_state_copy(const rule_state *rs, const alert_rule *rule, int64_t now_ns);
/* Takes NULL. */
void rule_state_destroy(rule_state *rs);

/* These keep copies of what they are given. False without memory. */
bool rule_state_note_rule(rule_state *rs, const alert_rule *rule, slice project_name);
bool rule_state_set_unit(rule_state *rs, slice unit);
bool rule_state_set_channels(rule_state *rs, word_list ids);

bool rule_state_read(const json_t *object, rule_state **out, error *err);
void rule_state_write(const rule_state *rs, json_writer *out);

static inline size_t rule_state_alert_count(const rule_state *rs) { return table_count(&rs->alerts); }
static inline alert *rule_state_alert_at(const rule_state *rs, size_t index) { return table_at(&rs->alerts, index); }
static inline alert *rule_state_find(const rule_state *rs, uint64_t id) {
    return table_find(&rs->alerts, SLICE_OF_OBJECT(id));
}

/* The id of the group that has these labels. */
uint64_t rule_state_id_of(const rule_state *rs, label_set labels);
/* Finds or adds. NULL if there is no room. */
alert *rule_state_add(rule_state *rs, uint64_t id, label_set labels);
/* A service that has gained a namespace is still the same one, and has not gone silent. So where a measurement with a
 * namespace is new, and the group without one has no measurement, that group's state moves over. */
void rule_state_follow_namespaces(rule_state *rs, const alert_rule *rule, const table *measurements);
/* Keeps a copy of the start of `text`. */
void rule_state_set_detail(rule_state *rs, alert *a, slice text);

typedef struct {
    int64_t end_ns;
    int64_t interval_ns;        /* Between windows. */
    int64_t ingesting_since_ns; /* Since when the server has been taking rows. */
} evaluation_time;

/* `measurements` is a table of them by id. A group that has none had no rows. */
void rule_state_step(rule_state *rs, const alert_rule *rule, const table *measurements, evaluation_time time);
/* Only notes which groups there were, in a window before the start. */
void rule_state_learn(rule_state *rs, const alert_rule *rule, const table *measurements, int64_t end_ns);
/* Late rows have shown that a group was bad from `since_ns` to `end_ns`. */
void rule_state_backdate(rule_state *rs, const alert_rule *rule, const measurement *m, int64_t since_ns,
                         int64_t end_ns);
/* Notes whether the rule could be evaluated; `failure` is NULL if it could. Several failures running are an alert. */
void rule_state_note_outcome(rule_state *rs, const error *failure, int64_t now_ns);

/* Whether a bad group stays so until it is seen to be well, however long it has no rows. */
static inline bool rule_waits_for_success(const alert_rule *rule) { return rule->kind == RULE_TASK_FAILED; }
/* Whether it has to remember groups that are well, to notice when they go. */
static inline bool rule_expects_groups(const alert_rule *rule) {
    return rule_detects_absence(rule) && rule->kind != RULE_TRAFFIC_DROP;
}
