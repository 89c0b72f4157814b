/* The spans of many traces are fetched at once, for rows that are near in time. A request nearly always starts shortly
 * before its exception, so only the rows whose request is not found there get a wider search. */
#include "query/issues/enclosing.h"

#include <stdlib.h>

#include "query/records.h"

#define NEAR_NS (10 * SECOND_NS)
/* Rows that are spread over this long cost little more with the wider search, so they get it at once. */
#define SPREAD_NS (8 * ENCLOSING_BEFORE_NS)
#define ROWS_AT_ONCE 4096
#define SPANS_AT_ONCE 65536
/* The search for a request's other server spans finds at most NESTED_MAX, at most that many levels above or below the
 * one that counts the request, and looks through at most NESTED_SEARCH_SPANS of the trace. */
#define NESTED_MAX 32
#define NESTED_SEARCH_SPANS 4096

typedef struct {
    query *query;
    const filter *needed;
    enclosing_visitor *visit;
    void *context;
    int64_t reach_ns;         /* How long before a row its spans are looked for. */
    enclosed_row *unresolved; /* Where the next row goes that needs the wider search. */
    record_list spans;        /* They are sorted by trace, then by id, and then with the latest first. */
} span_search;

static int by_time(const void *a, const void *b) {
    return COMPARE(((const enclosed_row *)a)->time_ns, ((const enclosed_row *)b)->time_ns);
}

static int compare_ids(const record *span, const trace_id *trace, const span_id *id) {
    int order = memcmp(&span->trace, trace, sizeof *trace);
    return order ? order : memcmp(&span->span, id, sizeof *id);
}

static int by_ids(const void *left, const void *right) {
    const listed_record *a = left, *b = right;
    int order = compare_ids(&a->row, &b->row.trace, &b->row.span);
    return order ? order : row_position_compare(b->position, a->position);
}

/* Returns the index of the first span whose ids are not less than these. */
static size_t lower_bound(const record_list *spans, const trace_id *trace, const span_id *id) {
    size_t first = 0;
    for (size_t end = spans->count; first < end;) {
        size_t middle = first + (end - first) / 2;
        if (compare_ids(&spans->items[middle].row, trace, id) < 0) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return first;
}

static bool may_enclose(const span_search *s, const record *span, const enclosed_row *row) {
    return row->time_ns - span->time_ns <= s->reach_ns && span->time_ns - row->time_ns <= ENCLOSING_AFTER_NS &&
           slice_equal(span->source->service, row->service);
}

static const record *find_span(const span_search *s, const enclosed_row *row, const span_id *id) {
    for (size_t i = lower_bound(&s->spans, &row->trace, id); i < s->spans.count; i++) {
        const record *span = &s->spans.items[i].row;
        if (compare_ids(span, &row->trace, id) != 0) break;
        if (may_enclose(s, span, row)) return span;
    }
    return NULL;
}

/* Finds the endpoint or task that started last among those that were running at the row's time. */
static const record *find_running_request(const span_search *s, const enclosed_row *row) {
    const listed_record *latest = NULL;
    for (size_t i = lower_bound(&s->spans, &row->trace, &(span_id){0}); i < s->spans.count; i++) {
        const listed_record *next = &s->spans.items[i];
        if (memcmp(&next->row.trace, &row->trace, sizeof row->trace) != 0) break;
        int64_t since_start_ns = row->time_ns - next->row.time_ns;
        if (!next->row.entry || since_start_ns < 0 || since_start_ns > span_duration_ns(&next->row)) continue;
        if (may_enclose(s, &next->row, row) && (!latest || row_position_compare(next->position, latest->position) > 0))
            latest = next;
    }
    return latest ? &latest->row : NULL;
}

/* Whether the span's parents lead to the ancestor without leaving their process. */
static bool descends_from(const span_search *s, const enclosed_row *row, const record *span, const record *ancestor) {
    for (size_t depth = 0; depth < NESTED_MAX; depth++) {
        span = find_span(s, row, &span->parent);
        if (span == ancestor) return true;
        if (!span || span->entry || (span->kind != KIND_SERVER && span_kind_shown(span) != KIND_INTERNAL)) break;
    }
    return false;
}

/* Appends the other server spans of the request that `chain` ends with, and returns its new length. */
static size_t add_nested(const span_search *s, const enclosed_row *row, const record **chain, size_t depth) {
    const record *counted = chain[depth - 1];
    size_t first = lower_bound(&s->spans, &row->trace, &(span_id){0}), end = depth + NESTED_MAX;
    for (size_t i = first; i < MIN(s->spans.count, first + NESTED_SEARCH_SPANS) && depth < end; i++) {
        const record *other = &s->spans.items[i].row;
        if (trace_id_compare(&other->trace, &row->trace) != 0) break;
        /* A server span has no entry if another one counts its request: see ingest/nesting. */
        if (other->kind != KIND_SERVER || other->entry || !may_enclose(s, other, row)) continue;
        if (descends_from(s, row, other, counted) || descends_from(s, row, counted, other)) chain[depth++] = other;
    }
    return depth;
}

/* Finds the span below `outer` that counts its request. That span is inside the request's other server spans if it was
 * sent before them. */
static const record *find_inner_request(const span_search *s, const enclosed_row *row, const record *outer) {
    size_t first = lower_bound(&s->spans, &row->trace, &(span_id){0});
    for (size_t i = first; i < MIN(s->spans.count, first + NESTED_SEARCH_SPANS); i++) {
        const record *span = &s->spans.items[i].row;
        if (trace_id_compare(&span->trace, &row->trace) != 0) break;
        if (span->entry && may_enclose(s, span, row) && descends_from(s, row, span, outer)) return span;
    }
    return NULL;
}

/* Visits the row, or sets it aside if its request is not found and a wider search is still to come. */
static bool visit_row(span_search *s, const enclosed_row *row, error *err) {
    const record *chain[ENCLOSING_DEPTH_MAX + 1 + NESTED_MAX], *span = NULL;
    size_t depth = 0;
    for (const span_id *id = &row->within; depth < ENCLOSING_DEPTH_MAX && span_id_is_set(id); id = &span->parent) {
        span = find_span(s, row, id);
        if (!span) break;
        chain[depth++] = span;
        const record *inner = !span->entry && span->kind == KIND_SERVER ? find_inner_request(s, row, span) : NULL;
        if (inner) chain[depth++] = inner;
        if (span->entry || inner) return s->visit(s->context, row, chain, add_nested(s, row, chain, depth), err);
    }
    if (s->reach_ns < ENCLOSING_BEFORE_NS) {
        *s->unresolved++ = *row;
        return true;
    }
    chain[depth] = find_running_request(s, row);
    return s->visit(s->context, row, chain, depth + (chain[depth] != NULL), err);
}

/* Fetches the spans of the rows' traces into the results of `sub`. */
static bool fetch_spans(span_search *s, query *sub, const enclosed_row *rows, size_t count, error *err) {
    trace_id *traces = ARENA_ARRAY(&sub->results, trace_id, count);
    if (!traces) return query_no_memory(sub, err);
    for (size_t i = 0; i < count; i++) traces[i] = rows[i].trace;
    qsort(traces, count, sizeof *traces, trace_id_compare);
    /* A filter's tree decides which spans match, and its list of terms what is read of them. So this keeps the terms of
     * `needed`, and replaces the tree. */
    filter of_traces = s->needed ? *s->needed : (filter){.subject = FILTER_SPANS};
    filter_term among = {.field = TERM_TRACE_ID, .test = TEST_AMONG, .traces = traces, .trace_count = count};
    filter_node root = {.kind = NODE_TERM, .term = &among};
    assert(of_traces.term_count < COUNT(of_traces.terms));
    among.index = of_traces.term_count++;
    of_traces.terms[among.index] = &among;
    of_traces.root = &root;
    sub->parsed_filter = &of_traces;
    bool ok = s->needed ? query_span_outlines(sub, SPANS_AT_ONCE, &s->spans, err)
                        : query_records(sub, SIGNAL_SPANS, POSITION_LAST, SPANS_AT_ONCE, &s->spans, err);
    sub->parsed_filter = NULL;
    if (ok) qsort(s->spans.items, s->spans.count, sizeof *s->spans.items, by_ids);
    return ok;
}

static bool are_of_one_trace(const enclosed_row *rows, size_t count) {
    for (size_t i = 1; i < count; i++) {
        if (trace_id_compare(&rows[i].trace, &rows->trace) != 0) return false;
    }
    return true;
}

/* Visits rows that are in order of time. If their spans are too many to fetch at once, it does each half by itself. */
static bool visit_rows(span_search *s, const enclosed_row *rows, size_t count, error *err) {
    assert(count > 0);
    query *q = s->query;
    int64_t to_ns = MIN(rows[count - 1].time_ns, INT64_MAX - ENCLOSING_AFTER_NS - 1) + ENCLOSING_AFTER_NS + 1;
    query sub = query_subquery(q, MAX(rows->time_ns - s->reach_ns, 0), to_ns);
    bool ok = fetch_spans(s, &sub, rows, count, err);
    bool are_too_many = ok ? s->spans.more : q->memory && q->memory->too_large;
    if (are_too_many && !are_of_one_trace(rows, count)) {
        if (q->memory) q->memory->too_large = false;
        query_subquery_end(q, &sub, true);
        return visit_rows(s, rows, count / 2, err) && visit_rows(s, rows + count / 2, count - count / 2, err);
    }
    q->traces_too_large |= are_too_many;
    for (size_t i = 0; ok && i < count; i++) ok = cancel_check(q->cancel, err) && visit_row(s, &rows[i], err);
    return query_subquery_end(q, &sub, ok);
}

bool query_enclosing_spans(query *q, enclosed_row *rows, size_t count, const filter *needed, enclosing_visitor *visit,
                           void *context, error *err) {
    static const int64_t reaches_ns[] = {NEAR_NS, ENCLOSING_BEFORE_NS};
    if (count == 0) return true;
    qsort(rows, count, sizeof *rows, by_time);
    for (size_t round = 0; round < COUNT(reaches_ns); round++) {
        span_search s = {.query = q, .needed = needed, .visit = visit, .context = context, .unresolved = rows};
        for (size_t first = 0; first < count; first += ROWS_AT_ONCE) {
            size_t batch_size = MIN(count - first, ROWS_AT_ONCE);
            bool is_spread = rows[first + batch_size - 1].time_ns - rows[first].time_ns >= SPREAD_NS;
            s.reach_ns = is_spread ? ENCLOSING_BEFORE_NS : reaches_ns[round];
            if (!visit_rows(&s, rows + first, batch_size, err)) return false;
        }
        count = (size_t)(s.unresolved - rows);
    }
    return true;
}
