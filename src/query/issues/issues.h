/* issues.h: exceptions from spans and logs, counted once each and grouped. */
#pragma once

#include "query/chart.h"

/* Nobody sets ISSUE_REGRESSED: a resolved issue is in that state once it has an exception from after it was resolved.
 */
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

/* Zero asks for all issues, as open ones, the most frequent first. */
typedef struct {
    const issue_mark *marks;
    size_t mark_count;
    unsigned states; /* A bit for each state to be listed, or 0 for all. */
    bool only_new;
    bool only_one;
    uint64_t id; /* That one's. An old id also lists its heirs, after its own issue. */
    issue_order order;
    bool with_history, with_chart;
} issue_options;

/* One counted exception, without its text. */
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
    slice service, type, message;
    uint64_t count;
    int64_t first_ns;
    occurrence_key last;
    issue_state state;
    int64_t changed_ns; /* When it was resolved or ignored, or 0. */
    /* With history: its first time in all that is retained, whatever the filter, and whether that is in the range. */
    int64_t first_ever_ns;
    bool is_new;
    chart_series chart; /* With a chart. */
} issue_row;

bool query_issues(query *q, const issue_options *asked, query_page *page, issue_row **rows, size_t *count, error *err);

/* An issue's moments, newest first, from the start of the list to the end of the page. */
bool query_occurrence_keys(query *q, uint64_t id, query_page *page, occurrence_key **moments, size_t *count,
                           error *err);
