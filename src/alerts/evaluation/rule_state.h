/* rule_state.h: the alerts of one rule in one project, and how measurements change them. It knows no clock and no
 * engine.
 *
 *              bad               for `for`
 *     ok ------------> pending ------------> firing
 *      ^                  | good               | good three times running, once it has been notified
 *      +------------------+--------------------+
 *
 * An alert's state is kept apart from who has been notified of it, so that notices can wait and be merged. */
#pragma once

#include "alerts/rules/rule.h"

/* A row may be this late and still be evaluated. */
#define LATE_MAX_NS DAY_NS
/* A group that has been absent this long is taken to be gone for good. */
#define RULE_STATE_FORGET_NS (7 * DAY_NS)
#define RULE_STATE_GROUPS_MAX 2000
#define RULE_STATE_ISSUES_MAX 10000

typedef enum {
    MEASURED_GOOD,
    MEASURED_BAD,
    MEASURED_INCONCLUSIVE, /* It is bad, but on too little evidence: it keeps an alert going, but starts none. */
} measurement_verdict;

/* What was measured of one group in one window. */
typedef struct {
    uint64_t id;
    label_set labels;
    measurement_verdict verdict;
    double value;
    uint64_t count;         /* How many rows are behind the value. */
    double usual;           /* For a drop in traffic, the count that was expected. */
    int64_t longest_run_ns; /* For a task, its longest run. Its span arrives that long after it starts. */
} measurement;

typedef enum { ALERT_OK, ALERT_PENDING, ALERT_FIRING } alert_state;
extern const char *const alert_state_names[3];

/* Who has been notified that an alert fires, and not yet that it has stopped. */
typedef enum { NOTIFIED_NOBODY, NOTIFIED_HISTORY, NOTIFIED_CHANNELS } alert_notified;

/* The state of one group. Its times are the ends of windows. */
typedef struct alert {
    uint64_t id;
    label_set labels;
    alert_state state;
    alert_notified notified;
    uint64_t channels;           /* Bit N is set if channel N of the rule state has been notified. */
    uint64_t notified_id;        /* The id that its notices have, if it has moved to another since; otherwise 0. */
    const char *dropped_because; /* Why it ends with its rule state, such as "its rule was deleted". Not stored. */
    bool is_failure;             /* It stands for the rule's own failure to be evaluated, and not for a group. */
    bool has_moved;              /* See rule_state_follow_namespaces. Not stored. */

    /* Until the alert is ok, these are as they were at `bad_ns`. The value is NaN for a group that went away. */
    double value, usual;
    uint64_t count;
    slice detail; /* The message of a new issue or of a failure. */

    int64_t since_ns, bad_ns; /* The first and the last bad measurement. */
    int64_t good_ns;          /* The first good measurement after those, or 0. */
    int64_t fired_until_ns;   /* Late rows from before this time start no new alert. */

    /* Only a rule on absence uses these. */
    int64_t seen_ns, steady_since_ns; /* When the group last had rows, and since when it has had no gap. */
    int64_t longest_run_ns;
    bool expected; /* The group would be missed. */
} alert;

/* The journal stores these bytes as they are. */
typedef struct {
    uint64_t id;
    int64_t first_ns, last_ns;
    int64_t returned_ns; /* The time of the resolving from which it last returned, or 0. */
} known_issue;

/* A period is empty unless `from_ns` is before `to_ns`. */
typedef struct {
    int64_t from_ns, to_ns;
} period;

typedef struct {
    slice rule; /* The rule's id. */
    uint64_t project;
    uint64_t shape; /* See rule_shape. */
    int64_t started_ns;
    bool learned;        /* The groups or issues from before the start have been looked at. */
    int64_t throttle_ns; /* When its notices so far will no longer slow the next: see notifier.c. */
    uint64_t unlisted;   /* How many bad groups, or new issues, were beyond `alerts_max`. */
    period backlog;      /* This period has late rows that are not yet evaluated. */
    table alerts;        /* Holds each `alert`, by id. Its arena holds all of the rule state's texts. */
    table issues;        /* Holds each `known_issue`, by id. */
    slice unit;          /* The unit of a metric's values: see quantity.h. */

    /* These make it possible to resolve the alerts once the rule has changed, or is gone. */
    slice rule_name, project_name;
    const rule_kind *kind;
    bool send_resolved;
    word_list channels; /* The ids of all channels that there were at the last notice. */

    /* These are not stored. */
    size_t alerts_max;
    bool changed;       /* It has changed in a way that must be stored now. */
    bool was_committed; /* The store has held it, or the rule state that it is a copy of. */
    int64_t saved_ns;   /* When it was last stored. */
    int64_t end_ns;     /* The end of the last window, or 0 if there has been none since the server started. */
    unsigned failures;  /* How many evaluations in a row have failed. */
    error problem;      /* Why the last one did. */
    int64_t matched_ns; /* The end of the last window that is known to have had rows, or 0. */
    bool looked_back;   /* Rows from before the first round have been searched for. */
    char no_data[252];  /* Why the last round had nothing to evaluate. It is empty if it had. */
} rule_state;

/* ---- Keeping the data (rule_state.c) ---- */

/* These three functions return NULL if there is no memory. */
rule_state *rule_state_create(const alert_rule *rule, project_id owner, int64_t started_ns);
/* Creates one with the plain members of `like`, and no alerts or issues. */
rule_state *rule_state_create_like(const rule_state *like);
/* Creates a copy without the alerts and issues that are no longer worth keeping. */
rule_state *rule_state_copy(const rule_state *rs, const alert_rule *rule, int64_t now_ns);
/* Does nothing if `rs` is NULL. */
void rule_state_destroy(rule_state *rs);

/* These five functions keep copies of what they are given, and return false if there is no memory. */
bool rule_state_note_rule(rule_state *rs, const alert_rule *rule, slice project_name);
bool rule_state_set_unit(rule_state *rs, slice unit);
bool rule_state_set_channels(rule_state *rs, word_list ids);
bool rule_state_put_alert(rule_state *rs, const alert *original);
bool rule_state_put_issues(rule_state *rs, const known_issue *issues, size_t count);
/* Fills `out` with the `known_issue`s that are most worth keeping, at most RULE_STATE_ISSUES_MAX. */
void rule_state_list_issues(const rule_state *rs, buffer *out);

static inline size_t rule_state_alert_count(const rule_state *rs) { return table_count(&rs->alerts); }
static inline alert *rule_state_alert_at(const rule_state *rs, size_t index) { return table_at(&rs->alerts, index); }
static inline alert *rule_state_find(const rule_state *rs, uint64_t id) {
    return table_find(&rs->alerts, SLICE_OF_OBJECT(id));
}

/* Returns the id of the group that has these labels. */
uint64_t rule_state_id_of(const rule_state *rs, label_set labels);
/* Finds or adds an alert. Returns NULL at `alerts_max`, or if there is no memory. */
alert *rule_state_add(rule_state *rs, uint64_t id, label_set labels);
/* Keeps a copy of the start of `text`. */
void rule_state_set_detail(rule_state *rs, alert *a, slice text);

/* ---- Changing the alerts' states (transitions.c) ---- */

typedef struct {
    int64_t end_ns;             /* The end of the newest window. */
    int64_t interval_ns;        /* The time between rounds. */
    int64_t ingesting_since_ns; /* Since when the server has been taking rows. */
} evaluation_time;

/* Applies the newest window. `measurements` holds a `measurement` by id; a group that has none had no rows. */
void rule_state_step(rule_state *rs, const alert_rule *rule, const table *measurements, evaluation_time at);
/* Applies a window from before the start, which only shows which groups there were. */
void rule_state_learn(rule_state *rs, const alert_rule *rule, const table *measurements, int64_t end_ns);
/* Applies what late rows have shown: that a group was bad from `since_ns` to `end_ns`. */
void rule_state_backdate(rule_state *rs, const alert_rule *rule, const measurement *m, int64_t since_ns,
                         int64_t end_ns);
/* Notes whether the rule could be evaluated; `failure` is NULL if it could. Several failures in a row fire an alert. */
void rule_state_note_outcome(rule_state *rs, const error *failure, int64_t now_ns);
/* A service that has gained a namespace is still the same one, and has not gone silent. So if a measurement with a
 * namespace is new, and the group without one has no measurement, this moves that group's state over. */
void rule_state_follow_namespaces(rule_state *rs, const alert_rule *rule, const table *measurements);
