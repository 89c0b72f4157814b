/* issues.h: the list of issues. It counts each exception of the spans and logs once, however often it was reported, and
 * groups them by fingerprint. docs/issues.md gives the rules. */
#pragma once

#include "query/chart.h"

/* Nobody sets ISSUE_REGRESSED: a resolved issue is in that state once it has an exception from after the time when it
 * was resolved. */
typedef enum { ISSUE_OPEN, ISSUE_REGRESSED, ISSUE_RESOLVED, ISSUE_IGNORED } issue_state;
#define ISSUE_STATES 4
extern const char *const issue_state_names[ISSUE_STATES];

/* What someone has decided about an issue. */
typedef struct {
    uint64_t id;
    issue_state state;
    int64_t changed_ns;
} issue_mark;

typedef enum { ISSUES_BY_COUNT, ISSUES_BY_LAST_SEEN, ISSUES_BY_FIRST_SEEN, ISSUES_BY_FIRST_SEEN_EVER } issue_order;

/* All zeros asks for every issue, as an open one, with the most frequent first. */
typedef struct {
    const issue_mark *marks; /* An issue without a mark is open. */
    size_t mark_count;
    unsigned states; /* It has the bit `1 << state` for each state to be listed, or is 0 for all. */
    bool only_new;
    bool only_one; /* List only the issue `id`. The id of an old issue also lists its heirs, after its own. */
    uint64_t id;
    issue_order order;
    bool with_history; /* Set each row's `first_ever_ns` and `is_new`, which takes a scan of all time. */
    bool with_chart;
} issue_options;

/* What is kept of one counted exception, which is enough to find its row again. */
typedef struct {
    int64_t time_ns;
    signal_kind signal;
    uint64_t occurrence; /* This and the origin are zeros where they cannot tell its row from others. */
    exception_origin origin;
} occurrence_key;

occurrence_key occurrence_key_of(const exception *report, signal_kind signal);
bool occurrence_key_equal(const occurrence_key *a, const occurrence_key *b);

typedef struct {
    uint64_t id;
    slice service;
    slice type, message; /* They are those of the latest exception. */
    uint64_t count;
    int64_t first_ns;
    occurrence_key last;
    issue_state state;
    int64_t changed_ns;    /* When it was resolved or ignored, or 0. */
    int64_t first_ever_ns; /* Its first time in all that is retained, whatever the filter. */
    bool is_new;           /* That time is in the query's range. */
    chart_series chart;    /* It is empty unless a chart was asked for. */
} issue_row;

/* Lists one page of the issues that have an exception in the query's range. */
bool query_issues(query *q, const issue_options *options, query_page *page, issue_row **rows, size_t *count,
                  error *err);

/* Lists the keys of an issue's exceptions, newest first, from the start of that list to the end of the page. */
bool query_occurrence_keys(query *q, uint64_t id, query_page *page, occurrence_key **keys, size_t *count, error *err);
