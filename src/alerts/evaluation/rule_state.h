/* rule_state.h: the state of one rule in one project, and how readings change it. It knows no clock and no engine.
 *
 *              bad               for `for`
 *     ok ------------> pending ------------> firing
 *      ^                  | well               | well three times running, once it has been announced
 *      +------------------+--------------------+
 *
 * What a group is in and what people were told of it are kept apart, so that messages can wait and be merged. */
#pragma once

#include "alerts/rules/rule.h"

/* How late a row may be and still be judged. */
#define LATE_MAX_NS DAY_NS
/* A group that has been absent this long is taken to be gone for good. */
#define WATCH_FORGET_NS (7 * DAY_NS)
#define WATCH_GROUPS_MAX 2000
#define WATCH_ISSUES_MAX 10000

typedef enum {
    READING_WELL,
    READING_BAD,
    READING_DOUBTFUL, /* Bad, on too little evidence: it keeps an alert going, but starts none. */
} reading_verdict;

/* One group in one window. */
typedef struct {
    uint64_t id;
    label_set labels;
    reading_verdict verdict;
    double value;
    uint64_t count;      /* Of the rows behind the value. */
    double usual;        /* For a drop in traffic: the count that was expected. */
    int64_t patience_ns; /* For a task: its longest run, which is how late its span is. */
} reading;

typedef enum { ALERT_OK, ALERT_PENDING, ALERT_FIRING } alert_state;
extern const char *const alert_state_names[];

/* Who has heard that it fires, and not yet that it has stopped. */
typedef enum { TOLD_NOBODY, TOLD_HISTORY, TOLD_CHANNELS } alert_told;

/* Times are the ends of windows. */
typedef struct {
    uint64_t id;
    label_set labels;
    alert_state state;
    alert_told told;
    uint64_t channels;           /* Those that were told: a bit for each of the watch's. */
    uint64_t told_id;            /* The id under which they were, if it has since moved; or 0. */
    const char *dropped_because; /* Set if it ends with its watch: "its rule was deleted". It is not stored. */
    bool is_failure;             /* It stands for the rule's own failure to be evaluated, and not for a group. */
    bool has_moved;              /* Another alert has taken its place: see watch_follow_namespaces. It is not stored. */

    double value, usual; /* As they were at `bad_ns`, until it is ok. NaN for a group that went away. */
    uint64_t count;
    slice detail;

    int64_t since_ns, bad_ns; /* The first and the last bad reading. */
    int64_t well_ns;          /* The first good one after those, or 0. */
    int64_t fired_until_ns;   /* Late rows from before this are no news. */

    /* For a rule on absence */
    int64_t seen_ns, steady_since_ns, patience_ns;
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
} stretch;

typedef struct {
    slice rule;
    uint64_t project;
    uint64_t shape;
    int64_t started_ns;
    bool learned;      /* What was there before the start has been looked at. */
    int64_t pace_ns;   /* See announce.c. */
    uint64_t unlisted; /* Bad groups, or new issues, that there was no room for. */
    stretch backlog;   /* Has rows that came late and are not yet judged. */
    table alerts;      /* Of alert, by id. */
    table issues;      /* Of known_issue, by id. */
    slice unit;        /* Of a metric's values: see quantity.h. */

    /* What it takes to end the alerts once the rule has changed, or is gone. */
    slice rule_name, project_name;
    rule_kind kind;
    bool send_resolved;
    word_list channels; /* The ids of all that there were at the last notice. */

    /* These are not stored. */
    size_t room;      /* For alerts. */
    bool changed;     /* In a way that must be stored now. */
    bool was_kept;    /* The ledger has held it, or the watch that it is a copy of. */
    int64_t saved_ns; /* When it last was. */
    int64_t end_ns;   /* Of the last window; 0 if there has been none since the server started. */
    unsigned failures;
    error problem;      /* If there are failures. */
    int64_t matched_ns; /* The end of the last window that is known to have had rows, or 0. */
    bool looked_back;   /* For rows from before the first round. */
    char no_data[252];  /* Why the last round had nothing to judge. Empty if it had. */
} watch;

/* These give NULL without memory. */
watch *watch_create(const alert_rule *rule, project_id owner, int64_t started_ns);
/* Leaves out what is no longer worth keeping. */
watch *watch_copy(const watch *w, const alert_rule *rule, int64_t now_ns);
/* Takes NULL. */
void watch_destroy(watch *w);

/* These keep copies of what they are given. False without memory. */
bool watch_note_rule(watch *w, const alert_rule *rule, slice project_name);
bool watch_set_unit(watch *w, slice unit);
bool watch_set_channels(watch *w, word_list ids);

bool watch_read(const json_t *object, watch **out, error *err);
void watch_write(const watch *w, json_writer *out);

static inline size_t watch_count(const watch *w) { return table_count(&w->alerts); }
static inline alert *watch_at(const watch *w, size_t index) { return table_at(&w->alerts, index); }
static inline alert *watch_find(const watch *w, uint64_t id) { return table_find(&w->alerts, SLICE_OF_OBJECT(id)); }

/* The id of the group that has these labels. */
uint64_t watch_id_of(const watch *w, label_set labels);
/* Finds or adds. NULL if there is no room. */
alert *watch_add(watch *w, uint64_t id, label_set labels);
/* A service that has gained a namespace is still the same one, and has not gone silent. So where a reading with a
 * namespace is new, and the group without one has no reading, that group's state moves over. */
void watch_follow_namespaces(watch *w, const alert_rule *rule, const table *readings);
/* Keeps a copy of the start of `text`. */
void watch_set_detail(watch *w, alert *a, slice text);

typedef struct {
    int64_t end_ns;
    int64_t interval_ns;      /* Between windows. */
    int64_t hearing_since_ns; /* Since when the server has been taking rows. */
} watch_moment;

/* `readings` is a table of them by id. A group that has none had no rows. */
void watch_step(watch *w, const alert_rule *rule, const table *readings, watch_moment moment);
/* Only notes which groups there were, in a window before the start. */
void watch_learn(watch *w, const alert_rule *rule, const table *readings, int64_t end_ns);
/* Late rows have shown that a group was bad from `since_ns` to `end_ns`. */
void watch_backdate(watch *w, const alert_rule *rule, const reading *r, int64_t since_ns, int64_t end_ns);
/* Notes whether the rule could be evaluated; `failure` is NULL if it could. Several failures running are an alert. */
void watch_note_outcome(watch *w, const error *failure, int64_t now_ns);

/* Whether a bad group stays so until it is seen to be well, however long it has no rows. */
static inline bool rule_waits_for_success(const alert_rule *rule) { return rule->kind == RULE_TASK_FAILED; }
/* Whether it has to remember groups that are well, to notice when they go. */
static inline bool rule_expects_groups(const alert_rule *rule) {
    return rule_watches_absence(rule) && rule->kind != RULE_TRAFFIC_DROP;
}
