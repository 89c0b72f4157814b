/* discovery.h: scans reports of exceptions for a caller that wants to know which issues there are, and not how often
 * each happened. It keeps a bounded amount, so a flood of reports takes little memory.
 *
 * One throw may have several reports with different fingerprints, of which only the one that tells most decides its
 * issue. That one overrules the others, and a caller must not announce their issues, which no list will show. */
#pragma once

#include "query/query.h"

typedef struct discovery_sink discovery_sink;
struct discovery_sink {
    /* Whether the sink would act on the report, so that it matters if another overrules it. It must change nothing. */
    bool (*is_notable)(discovery_sink *self, const exception *report);
    bool (*add)(discovery_sink *self, const exception *report, error *err);
    /* The other reports of a throw between these times may still be on their way. A notable report that they could
     * overrule is left out, and the caller must ask again later. */
    int64_t waits_from_ns, waits_to_ns;
};

/* Gives the sink the reports that the query selects, except for the notable ones that are overruled. */
bool query_discover_issues(query *q, discovery_sink *sink, error *err);

/* Gives the sink at least the first and the last report of each fingerprint, perhaps with only that and their time. */
bool query_first_and_last_reports(query *q, exception_sink *sink, error *err);
