#include "query/traces/trace_scan.h"

bool trace_scan(query *sub, const trace_id *traces, size_t count, scan *out, error *err) {
    assert(count <= TRACE_SCAN_TRACES_MAX);
    const filter_term among = {.field = TERM_TRACE_ID, .test = TEST_AMONG, .traces = traces, .trace_count = count};
    const filter_node condition = {.kind = NODE_TERM, .term = &among};
    sub->filter = SLICE("");
    sub->parsed_filter = NULL;
    sub->narrowing = count ? &condition : NULL;
    bool ok = query_scan(sub, SIGNAL_SPANS, FILTER_SPANS, out, err); /* It copies the condition. */
    sub->narrowing = NULL;
    return ok;
}
