/* question.h: what is asked about groups of spans or logs: by which keys, with which statistics, and in which order.
 *
 * Start a question, and then give it those three things in turn. It borrows their texts, and lives in the query's
 * results. A mistake in a text is ERR_INVALID, and the message starts with the name of the request's parameter. */
#pragma once

#include "query/keys.h"

#define STATISTICS_ASKED_MAX 32
/* The program may add some of its own. */
#define STATISTICS_MAX (STATISTICS_ASKED_MAX + 16)
#define QUESTION_COLUMNS_MAX (KEYS_MAX + STATISTICS_ASKED_MAX + 1)

/* As the value of `by`, this puts all rows into one group. */
#define BY_NONE SLICE("@none")

/* Something that rows have a value for: a key of the filter language, or a group of `extract`. */
typedef struct {
    filter_term key; /* For a group of `extract` this is the text that is searched. */
    size_t capture;  /* The number of that group, or else 0. */
} question_column;

typedef enum {
    STATISTIC_COUNT,
    STATISTIC_ERRORS,
    STATISTIC_ERROR_RATE,
    /* These are of a column. */
    STATISTIC_SUM,
    STATISTIC_MEAN,
    STATISTIC_MIN,
    STATISTIC_MAX,
    STATISTIC_PERCENTILE,
    STATISTIC_DISTINCT,
    /* These are only for endpoints and tasks. */
    STATISTIC_TOTAL_TIME,
    STATISTIC_APDEX,
    STATISTIC_STREAMS,
    STATISTIC_SAMPLED_ROWS,
    STATISTIC_TIME_SHARE,
    STATISTIC_IMPACT,
    STATISTIC_IMPACT_REASON, /* Its figure is an impact_reason. */
} statistic_kind;

typedef struct {
    slice written;
    statistic_kind kind;
    unsigned percent; /* This is for STATISTIC_PERCENTILE. */
    size_t column;    /* This is for the kinds that are of a column. */
} statistic;

typedef enum {
    ORDER_BY_STATISTIC,
    ORDER_BY_KEY,    /* By one label, and then by all. */
    ORDER_BY_LABELS, /* By all labels, the first key's first. */
} order_kind;

typedef struct {
    order_kind kind;
    size_t index; /* The place of the statistic or of the key. */
    bool ascending;
} group_order;

typedef struct {
    query *query;
    signal_kind signal;
    span_role role; /* Unless it is ROLE_NONE, the rows are the requests to endpoints or the runs of tasks. */

    slice extract;
    slice *capture_names; /* The name of each group of `extract`, by its number. */
    size_t capture_count;

    question_column columns[QUESTION_COLUMNS_MAX]; /* No two are the same. */
    size_t column_count;

    struct {
        slice written;
        size_t column;
    } by[KEYS_MAX];
    size_t by_count;
    bool has_namespace;    /* As in key_list. */
    bool name_is_endpoint; /* The caller may set this before the keys: `name` among those then stands for @endpoint. */

    statistic statistics[STATISTICS_MAX];
    size_t statistic_count;

    group_order order; /* It starts as the first statistic, with the largest first. */
} group_question;

/* `extract` is a regular expression, or is empty. */
bool question_start(group_question *out, query *q, signal_kind signal, span_role role, slice extract, error *err);

/* Sets the keys, from a list as keys_parse takes it, or BY_NONE. */
bool question_group_by(group_question *asked, slice list, error *err);

/* Adds the statistics of a list, such as "count,p95(duration)". One that is there twice counts once. For endpoints and
 * tasks, a statistic of numbers that names no key is of the duration. */
bool question_add_statistics(group_question *asked, slice list, error *err);

/* Adds a statistic that the program needs, and returns its place. If it is of a column, that is the spans' duration. */
size_t question_add_own(group_question *asked, statistic own);

/* Orders the groups by the statistic or the key that was written as `sort`, in the direction that is usual for it. */
bool question_sort_by(group_question *asked, slice sort, error *err);

/* Whether the column is the duration of spans. */
static inline bool question_is_duration(const group_question *asked, size_t column) {
    return asked->columns[column].key.field == TERM_DURATION;
}

/* Whether the column's values are the ids of services (service_names.h), and not just their names. */
static inline bool question_has_service_ids(const group_question *asked, size_t column) {
    return asked->columns[column].key.field == TERM_SERVICE && !asked->has_namespace;
}

/* Returns the start of a chart's first step, whose number is 0. */
static inline int64_t question_first_step_ns(const group_question *asked) {
    return asked->query->from_ns - asked->query->from_ns % asked->query->step_ns;
}
