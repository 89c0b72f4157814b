/* reports.h: scans the reports of exceptions in spans and logs that a query's filter selects. The filter also sees the
 * spans that enclose each, which no engine knows of. */
#pragma once

#include "query/query.h"

/* The enclosing spans are looked up for at most this many reports in one scan. The rest go by their own rows. */
#define REPORTS_JOINED_MAX 200000

typedef struct {
    query *query;
    /* A caller may change the range between runs. During one, `signal` is that of the report at hand. */
    scan scan;

    bool joins;     /* Some report may match only by way of an enclosing span. */
    filter *joined; /* The terms that such a span can meet, as a filter on spans that is true if any is. */
    const filter_term **joined_terms; /* For each of the filter's terms: its copy in that, or NULL. */
    const trace_id *traces;           /* Unless it is NULL, no other trace has a span that meets one. Sorted. */
    size_t trace_count;
} report_scan;

/* What it makes lives in the query's results. */
bool report_scan_open(report_scan *s, query *q, error *err);
bool report_scan_run(report_scan *s, report_selection which, exception_sink *sink, error *err);

/* Runs `unsignalled` for spans and then for logs, with no regard for enclosing spans. */
bool reports_scan_unjoined(engine *e, scan *unsignalled, report_selection which, exception_sink *sink, error *err);

/* Makes engines answer from rows, also from those that are kept beyond their summaries, without changing what matches.
 */
void reports_require_rows(filter *f);
