/* query.h: what all queries have in common.
 *
 * The queries themselves are declared in the other headers of this folder and of those below it. Each turns an engine's
 * scans into the answer that a page shows, in the same way for every engine; docs/api.md says what the answers mean.
 *
 * The caller fills in a `query`, passes it to one or more of those functions, and frees its `results` afterwards. Every
 * answer lives in that arena. A query belongs to one thread, and its functions block until they are done. They fail if
 * a parameter is wrong (ERR_INVALID), if the query is cancelled or runs out of memory, or if the engine fails. */
#pragma once

#include "model/filter/builder.h"
#include "store/engine.h"

typedef struct {
    /* What is asked. A function that changes any of this says so. */
    engine *engine;
    project_id project;
    int64_t from_ns, to_ns;       /* `to_ns` is not included. */
    int64_t now_ns;               /* It may be 0 if the range does not reach past it, but issues always need it. */
    int64_t step_ns;              /* The width of a chart's steps. */
    slice filter;                 /* The filter as the user wrote it. */
    bool filter_is_shared;        /* It is meant for all signals: see filter_parse_shared. */
    const filter_node *narrowing; /* A condition of the program's own that rows must also meet, or NULL. */
    const filter *parsed_filter;  /* Unless it is NULL, this is used in place of `filter` and `narrowing`. */
    const lineage *lineage;       /* A query that names or lists issues needs the project's, if it has one. */
    int64_t apdex_ns;
    bool wants_service_ids;    /* The answer is to name services by their ids: see service_names.h. */
    struct families *families; /* The types that Prometheus has declared for its metrics. It may be NULL. */
    const cancel *cancel;
    account *memory; /* All working memory is charged to this. It may be NULL. */

    arena results;

    /* Why the answer is incomplete or inexact. query_explain_partial puts these into words. */
    scan_caveats caveats;
    bool trace_cut;          /* The trace has more than TRACE_SPANS_MAX spans. */
    bool traces_too_large;   /* Only some of the spans or logs of a trace were looked at. */
    bool rows_gone;          /* Some exceptions are still counted, but their rows are no longer stored. */
    bool requests_unread;    /* Some exceptions were filtered without the spans that enclose them. */
    bool exemplars_sampled;  /* Exemplars were taken from only some parts of the range. */
    bool values_rounded;     /* A metric's percentiles come from a sketch. */
    bool increase_estimated; /* A counter's reset may have been missed among evicted points. */
    bool distinct_estimated; /* A distinct count was too large to be exact. */
    bool quantiles_unmerged; /* The quantiles of one summary series stand for several. */
    bool keys_cut;           /* The rows have more keys than a census looks at. */

    /* Why the answer is an estimate. */
    bool weighted; /* Some spans were sampled by their senders, and count for all that they stand for. */
    uint64_t sampled_rows, sampled_of; /* Unless they are equal, the answer comes from a sample of the rows. */
} query;

/* Fails with the reason why the query's memory was refused. Like error_fail, it is false. */
#define query_no_memory(q, err) account_fail((q)->memory, err)

/* The signals whose rows are records: spans, and then logs. */
extern const signal_kind query_record_signals[2];

/* ---- Scans ---- */

static inline filter_subject query_subject_of(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return FILTER_SPANS;
    case SIGNAL_LOGS: return FILTER_LOGS;
    case SIGNAL_METRICS: return FILTER_SERIES;
    }
    UNREACHABLE();
}

/* Describes a scan of the query's range, filter and narrowing, with no step. This is where the filter is parsed, so it
 * fails if that has a mistake. The scan adds to the query's caveats. */
bool query_scan(query *q, signal_kind signal, filter_subject subject, scan *out, error *err);

/* Makes a condition from this builder the query's narrowing, in place of any that it had. Fails if the builder has. */
bool query_narrow(query *q, const filter_builder *b, const filter_node *condition, error *err);

/* Builds the condition that a span has this role, or none for ROLE_NONE. */
const filter_node *query_build_role(filter_builder *b, span_role role);

/* Runs a scan of spans or logs, and adds the number of its rows to `*total`. */
bool query_add_row_count(const query *q, const scan *rows, uint64_t *total, error *err);

/* Copies a source into the query's results. Returns NULL if the memory is refused. */
const source *query_keep_source(query *q, const source *from);

/* ---- Subqueries ---- */

/* Returns a copy of the query for another range. It has results of its own, which can be freed early. */
query query_subquery(const query *q, int64_t from_ns, int64_t to_ns);

/* Adds to the query's caveats what the subquery found to be evicted, damaged or stale. */
void query_add_caveats(query *q, const query *sub);

/* Calls query_add_caveats, frees the subquery's results, and returns `ok`. */
bool query_subquery_end(query *q, query *sub, bool ok);

/* Runs a query that keeps a little for each of very many things, and that can work through them one share at a time.
 * `attempt` is called with 1 share, and then with more for as long as it needs more memory than a query may have. Each
 * call must free what it took. */
bool query_in_shares(query *q, bool (*attempt)(void *context, unsigned shares, error *err), void *context, error *err);

/* ---- Answers ---- */

/* One page of a sorted list. The caller sets the first two members, and the query the others. */
typedef struct {
    size_t offset, limit;
    bool more;    /* The list goes on after this page. */
    size_t total; /* The length of the whole list. */
} query_page;

/* Sets `more` and `total` for a list of `count` items, and returns how many of those are on the page. */
size_t query_page_size(query_page *page, size_t count);

/* The end of the time that a rate is taken over: what has not happened yet is no silence. A range that lies wholly in
 * the future can only have rows from a clock that is ahead, and counts in full. */
static inline int64_t query_elapsed_to_ns(const query *q) {
    return q->now_ns > q->from_ns ? MIN(q->to_ns, q->now_ns) : q->to_ns;
}

/* The largest round number of seconds that cuts a range into at least so many steps, or else one second. */
int64_t query_round_step_ns(int64_t range_ns, unsigned steps);

/* Appends a sentence for each reason why the answer is incomplete or inexact. */
void query_explain_partial(const query *q, buffer *out);

/* Fails with ERR_BUSY if a stale replica has answered. A page can say that it may lack rows, but a copy that is made
 * from the answer would lack them, or have them twice, for good. */
bool query_check_fresh(const query *q, error *err);
