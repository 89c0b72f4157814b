/* discovery.h: the reports of exceptions, for a caller that wants to know which issues there are, and not how often.
 * What is kept is bounded, so a flood of them takes little memory. */
#pragma once

#include "query/query.h"

typedef struct discovery_sink discovery_sink;
struct discovery_sink {
    /* Whether it would matter if the report were not to count. It must change nothing. */
    bool (*is_notable)(discovery_sink *self, const exception *report);
    bool (*add)(discovery_sink *self, const exception *report, error *err);
    /* The other reports of a throw between these times may still be on their way. So news that they could overrule is
     * left out, and the caller must ask again later. */
    int64_t waits_from_ns, waits_to_ns;
};

/* Leaves out news that the list of issues counts elsewhere, because another report of the same throw tells more. */
bool query_discover_issues(query *q, discovery_sink *sink, error *err);

/* Gives at least the first and the last report of each group, perhaps with only their time and group. */
bool query_first_and_last_reports(query *q, exception_sink *sink, error *err);
