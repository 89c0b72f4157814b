/* query.h: what every question has in common. The questions themselves are in the other headers here; each turns an
 * engine's scans into a page's answer, and docs/api.md says what the answers mean. */
#pragma once

#include "model/filter/builder.h"
#include "store/engine.h"

typedef struct {
    engine *engine;
    project_id project;
    int64_t from_ns, to_ns;
    int64_t now_ns;  /* May be 0, except for issues, if the range does not reach past it. */
    int64_t step_ns; /* For charts. */
    slice filter;
    bool filter_is_shared;        /* By all signals. */
    const filter_node *narrowing; /* A second filter, of the question's own making. Rows must match both. */
    const filter *parsed_filter;  /* Unless it is NULL, it stands in for both. */
    const lineage *lineage;       /* The project's, if the question names or lists issues and it has one. */
    int64_t apdex_ns;
    bool wants_service_ids;    /* The answer is to name services by their ids: see service_names.h. */
    struct families *families; /* What Prometheus has said of its metrics. It may be NULL. */
    const cancel *cancel;
    account *memory;

    arena results; /* Every answer lives here. The caller frees it. */
    scan_caveats caveats;
    bool trace_cut, values_rounded, quantiles_unmerged, increase_estimated, traces_too_large, rows_gone,
        exemplars_sampled, requests_unread;
    bool weighted; /* Some spans were sampled by their senders, and count for all that they stand for. */
    uint64_t sampled_rows, sampled_of; /* Unless they are equal, the answer is an estimate from a sample. */
} query;

/* The end of the time that a rate is taken over: what has not happened yet is no silence. A range that lies wholly in
 * the future can only have rows from a clock that is ahead, and counts in full. */
static inline int64_t query_elapsed_to_ns(const query *q) {
    return q->now_ns > q->from_ns ? MIN(q->to_ns, q->now_ns) : q->to_ns;
}

/* A stretch of a list that is ordered by size. */
typedef struct {
    size_t offset, limit;
    bool more;    /* Set if the list goes on behind it. */
    size_t total; /* Set to the size of the whole list. */
} query_page;

/* Sets `more` and `total`, and returns how many of a list of `count` are on the page. */
size_t query_page_size(query_page *page, size_t count);

static inline filter_subject query_subject_of(signal_kind signal) {
    return signal == SIGNAL_SPANS ? FILTER_SPANS : signal == SIGNAL_LOGS ? FILTER_LOGS : FILTER_SERIES;
}

/* Builds the condition that a span has this role, or none for ROLE_NONE. */
const filter_node *query_build_role(filter_builder *b, span_role role);

/* A scan of the query's range and filter, with no step. */
bool query_scan(query *q, signal_kind signal, filter_subject subject, scan *out, error *err);

/* The same question for another range, with results of its own. */
query query_subquery(const query *q, int64_t from_ns, int64_t to_ns);
/* Notes the data that a part found to be missing. */
void query_add_caveats(query *q, const query *part);
/* Does that, frees the part's results, and returns `ok`. */
bool query_subquery_end(query *q, query *part, bool ok);

/* Fails if a stale replica has answered. A page can say that it may lack rows; a copy that is made from the answer
 * would lack them, or have them twice, for good. */
bool query_check_fresh(const query *q, error *err);

/* A copy among the results, or NULL. */
const source *query_keep_source(query *q, const source *from);

/* Makes a condition from this builder the query's narrowing, in place of any that it had. Fails if the builder has. */
bool query_narrow(query *q, const filter_builder *b, const filter_node *condition, error *err);

/* The largest round number of seconds that cuts a range into at least so many steps, or else one second. */
int64_t query_round_step_ns(int64_t range_ns, unsigned steps);

/* Appends a sentence for each reason why the answer is not whole. */
void query_explain_partial(const query *q, buffer *out);

/* Some questions keep a little for each of very many things. Those can be worked out for one share of the things at a
 * time: `attempt` is tried with ever more shares while it runs out of memory, and must free what it took. */
bool query_in_shares(query *q, bool (*attempt)(void *context, unsigned shares, error *err), void *context, error *err);

#define query_no_memory(q, err) account_fail((q)->memory, err)
