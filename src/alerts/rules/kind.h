/* kind.h: what makes one kind of rule differ from the others. alerts/kinds/ defines a `rule_kind` for each, and all
 * other code asks it instead of naming a kind. docs/alerts.md describes the kinds for users. */
#pragma once

#include "base/buffer.h"
#include "base/table.h"
#include "query/query.h"

/* What a rule looks at. */
typedef enum {
    RULE_ON_SERVER, /* Pintail itself, and no project. */
    RULE_ON_EXCEPTIONS,
    RULE_ON_REQUESTS,
    RULE_ON_TASKS,
    RULE_ON_LOGS,
    RULE_ON_METRIC,
    RULE_ON_SERVICES, /* The rows of any signal that a service sends. */
} rule_source;

/* The fields that a kind has, beyond those of every rule. */
enum {
    RULE_HAS_FILTER = 1 << 0, /* `project` and `filter` */
    RULE_HAS_BY = 1 << 1,
    RULE_HAS_METRIC = 1 << 2, /* `metric` and `agg` */
    RULE_HAS_SIGNAL = 1 << 3,
    RULE_HAS_ABOVE = 1 << 4,
    RULE_HAS_BELOW = 1 << 5,
    RULE_HAS_MIN_COUNT = 1 << 6,
    RULE_HAS_WINDOW = 1 << 7,
    RULE_HAS_STEADY = 1 << 8,
    RULE_HAS_FOR = 1 << 9, /* `for` and `send_resolved` */

    /* Every kind that measures groups of rows in a window has these. */
    RULE_WINDOWED_FIELDS = RULE_HAS_FILTER | RULE_HAS_BY | RULE_HAS_WINDOW | RULE_HAS_FOR,
};

/* rule.h defines alert_rule, and alerts/evaluation/ defines the others. */
struct alert;
struct alert_finding;
struct alert_rule;
struct evaluation;
struct late_minutes;
struct no_data_check;

typedef struct {
    const char *name; /* The API, the config file and stored data all use this. */
    uint32_t number;  /* The journal stores a hash of this, so it never changes, and no other kind ever gets it. */
    rule_source source;
    unsigned fields; /* RULE_HAS_ bits. */

    /* What a rule has unless it says otherwise. `by` is never NULL, and `above` is NaN for none. */
    struct {
        const char *by;
        int64_t window_ns;
        double above;
    } defaults;
    /* `above` must be in [min, max), and `below` in (min, max]. A kind without bounds has no `meaning`. */
    struct {
        double min, max;
        const char *meaning; /* It completes "above: must be ...". */
        bool only_one;       /* A rule may not have both bounds. */
    } bounds;

    const char *label_keys;   /* The keys of its alerts' labels, joined by commas. NULL means those of `by`. */
    const char *unit;         /* The unit of its values, for quantity.h. It may be NULL. */
    const char *bound_suffix; /* Follows a bound in a message. It may be NULL. */
    const char *page;         /* The path of the dashboard's page that shows its alerts. */

    bool is_event;            /* An alert is notified once, and has no end. */
    bool counts_rows;         /* A group without rows has the value 0, rather than none. */
    bool needs_one_row;       /* A group is bad exactly when it has no rows. */
    bool compares_with_usual; /* The value is a drop from the usual count, to which `min_count` applies. */
    bool waits_for_success;   /* A bad group stays bad until it is seen to be good, however long it has no rows. */

    /* A kind has exactly one of the next three functions. */

    /* Runs `q`, which covers one window, and adds a `measurement` for each group that has rows. */
    bool (*measure_rows)(const struct evaluation *ev, query *q, table *measurements, error *err);
    /* Adds a `measurement` for each group of a rule on the server. */
    bool (*measure_server)(const struct evaluation *ev, table *measurements, error *err);
    /* Does the whole of evaluation_run, for a kind that has no windows. */
    bool (*evaluate)(struct evaluation *ev, const struct late_minutes *late, error *err);

    /* The functions below may be NULL, except that a kind needs a way to describe each of its alerts. */

    /* Changes a window's measurements once they have all been given their verdicts. */
    bool (*adjust)(const struct evaluation *ev, int64_t end_ns, table *measurements, error *err);
    /* Appends what was measured, such as "12% of 300 requests failed in 5m". */
    void (*describe_finding)(const struct alert_finding *f, buffer *out);
    /* Appends the whole summary of an alert that is no such finding. Returns false to leave it to describe_finding. */
    bool (*describe_whole)(const struct alert_rule *rule, const struct alert *a, buffer *out);
    /* Appends the log line, the failure or the stack behind an alert. If the search fails, it appends nothing. */
    void (*find_evidence)(const struct evaluation *ev, const struct alert *a, buffer *out);
    /* Appends to `check->reason` why the rule cannot fire for lack of data, if that is so. */
    void (*explain_no_data)(struct no_data_check *check);
} rule_kind;
