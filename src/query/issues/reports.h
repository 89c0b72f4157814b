/* reports.h: scans the reports of exceptions that a query's filter selects, in spans and logs alike.
 *
 * A filter on exceptions also sees the spans that enclose each report. Engines know nothing of those, so this module
 * joins the two where the filter needs it. */
#pragma once

#include "query/query.h"

/* The enclosing spans are looked up for at most this many reports in one scan. The rest go by their own rows. */
#define REPORTS_JOINED_MAX 200000

typedef struct {
    query *query;
    /* A caller may change the range between runs. During a run, `signal` is that of the report which the sink has. */
    scan scan;

    /* The rest is private. A joined term is one that an enclosing span can satisfy. */
    bool joins;                       /* Some report may match only by way of an enclosing span. */
    filter *joined;                   /* A filter on spans that is the OR of the joined terms. */
    const filter_term **joined_terms; /* For each term of the query's filter, its copy in `joined`, or NULL. */
    const trace_id
        *traces; /* Unless it is NULL, only these traces have a span that matches `joined`. They are sorted. */
    size_t trace_count;
} report_scan;

/* Plans the scan, which may take a search of the spans. The plan lives in the query's results, and needs no closing. */
bool report_scan_open(report_scan *s, query *q, error *err);

/* Runs the scan, which may be done many times. A scan that joins reads rows, and so always gives what
 * REPORTS_REFINGERPRINTED does. */
bool report_scan_run(report_scan *s, report_selection which, exception_sink *sink, error *err);

/* Runs a scan for spans and then for logs, with no regard for enclosing spans. It sets the scan's `signal` to each. */
bool reports_scan_unjoined(engine *e, scan *s, report_selection which, exception_sink *sink, error *err);

/* Makes engines answer this filter from rows, also from those that are kept beyond their summaries. It does not change
 * what the filter matches. */
void reports_require_rows(filter *f);
