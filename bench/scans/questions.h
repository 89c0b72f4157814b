/* questions.h: the questions of the command `scans`. Each is written four times, and no form is derived from another:
 * for the API, for Pintail's SQL, for DuckDB on the segment files, and as a test of the rows that were sent. */
#pragma once

#include "harness/options.h"
#include "scans/tally.h"

#define QUESTIONS_MAX 48
/* A list of the commonest or the slowest has this many entries. */
#define QUESTION_TOP 10

typedef enum {
    ASK_COUNT,
    ASK_TOP,
    ASK_P95,
    ASK_CHART,
    ASK_FACETS,
    ASK_COMPARE,
    ASK_HEATMAP,
    ASK_SLOWEST,
    ASK_MAP,
} question_kind;

typedef struct {
    const char *name;
    row_grouping *grouping; /* It has a group for each value of the key. */
} question_key;

extern const question_key KEY_ADDRESS;

typedef struct {
    const char *name;
    const char *set;
    signal_kind signal;
    question_kind kind;
    const char *filter; /* This is `q`, or the selection of a comparison. It may be NULL. */
    row_test
        *test; /* This passes the rows that the filter matches, except that groups leave out rows without the key. */
    /* The attribute that the question tests or groups by, if there is one. */
    const question_key *key;
    bool is_grouped;
    bool searches_bodies;
    const char *duckdb; /* This is NULL if the question has no peer. */
    const char *sql;    /* This is NULL unless the question is asked in SQL too. */
} question;

/* Returns the statistic of a question that the route `groups` answers. */
static inline const char *question_statistic(const question *q) {
    return q->kind == ASK_P95 ? "p95(duration)" : "count";
}

/* A question, and the way in which it is put to the server. */
typedef struct {
    const question *question;
    bool in_sql;
    char name[40], set[24];
} asking;

typedef struct {
    asking items[QUESTIONS_MAX];
    size_t count;
} asking_list;

/* Fails if --questions has a name that is neither a question's nor a set's, or picks nothing for --signal. */
bool questions_check_choice(const options *o, error *err);
/* Lists the signal's questions that the options pick. Those of one set are adjacent. */
void questions_choose(const options *o, signal_kind signal, bool with_sql, asking_list *out);
