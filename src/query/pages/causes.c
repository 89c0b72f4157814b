/* A failure is followed down from a span, one step at a time, to the failure below that was passed up to it. Those
 * steps are its path. Telemetry does not say which failures were handled, so each step goes by the signs: whether the
 * two have the same exception, and whether work went on in between. */
#include "query/pages/causes.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "base/utf8.h"
#include "model/conventions.h"
#include "model/exceptions/exception.h"

#define SPANS_MAX 32768
#define LOGS_MAX 4096
/* Some SDKs take times in whole milliseconds. */
#define JITTER_NS (2 * MILLISECOND_NS)
/* A framework takes up to this long to log an exception and answer with an error, however quickly it was thrown. */
#define ERROR_PAGE_NS (50 * MILLISECOND_NS)
#define HTTP_STATUS_TEXT_SIZE 32

typedef struct node {
    const record *span;
    struct node *parent, *child, *sibling;
    int64_t last_success_ns; /* The latest start of a child that did not fail. */

    /* These belong to the walk that reached it last. That walk's number is kept because wrong ids can make a cycle. */
    size_t walk;
    struct node *owner; /* The span on the path whose own work it is. */
    struct node *above; /* The span before it on the path. */
    bool went_on;       /* After it ended, its owner did more. */
    const record *log;  /* The last error that its own work logged. */
} node;

typedef struct {
    query *query;
    table nodes;    /* The node of each span, by span_key. */
    buffer waiting; /* The queue of the nodes whose children step_down has yet to look at. */
    size_t walk;    /* The number of the latest walk. */
} forest;

static void forest_init(forest *f, query *q) {
    *f = (forest){.query = q, .waiting.account = q->memory};
    table_init(&f->nodes, sizeof(node), q->memory);
}

static void forest_free(forest *f) {
    table_free(&f->nodes);
    buffer_free(&f->waiting);
}

static node *find_node(const forest *f, trace_id trace, span_id span) {
    span_key key = {.trace = trace, .span = span};
    return table_find(&f->nodes, SLICE_OF_OBJECT(key));
}

static bool forest_fill(forest *f, const record_list *spans, error *err) {
    for (size_t i = 0; i < spans->count; i++) {
        const record *span = &spans->items[i].row;
        span_key key = {.trace = span->trace, .span = span->span};
        node *made = table_upsert(&f->nodes, SLICE_OF_OBJECT(key), NULL);
        if (!made) return query_no_memory(f->query, err);
        if (!made->span) made->span = span;
    }
    for (size_t i = 0; i < table_count(&f->nodes); i++) {
        node *child = table_at(&f->nodes, i);
        if (!span_id_is_set(&child->span->parent)) continue;
        node *parent = find_node(f, child->span->trace, child->span->parent);
        if (!parent) continue;
        child->parent = parent;
        child->sibling = parent->child;
        parent->child = child;
        if (!child->span->failed) parent->last_success_ns = MAX(parent->last_success_ns, child->span->time_ns);
    }
    return true;
}

/* ---- One step ---- */

/* Finds a row's last exception. Of several, that is the one that was not handled. */
static bool last_exception(const record *row, signal_kind signal, exception *out) {
    bool found = false;
    exception_walk walk = exception_walk_record(row, signal);
    for (exception next; exception_next(&walk, &next); found = true) *out = next;
    return found;
}

/* Whether `outer` is or wraps `inner`. A wrapper quotes its cause in its message or in its stack trace. */
static bool carries(const exception *outer, const exception *inner) {
    if (inner->message.len == 0) return slice_equal(outer->type, inner->type);
    slice message = slice_head(inner->message, EXCEPTION_TEXT_MAX);
    return slice_contains(outer->message, message) || slice_contains(outer->stack, message);
}

static bool share_clock(const record *a, const record *b) {
    return slice_equal(a->source->resource, b->source->resource);
}

/* Whether no failure is passed up through the span. Nobody waits for a consumer. A request that was answered well has
 * handled whatever failed under it. */
static bool stops_failures(const record *span) {
    if (span->kind == KIND_CONSUMER) return true;
    return !span->failed && (span->status_code == STATUS_OK || span->kind == KIND_SERVER);
}

static bool work_went_on(const node *n, const node *owner) {
    int64_t end_ns = span_end_ns(n->span);
    if (n->parent != owner && n->parent->went_on) return true;
    if (n->parent->last_success_ns >= end_ns && n->parent->last_success_ns > n->span->time_ns) return true;
    int64_t rest_ns = span_end_ns(owner->span) - end_ns;
    return share_clock(n->span, owner->span) && rest_ns > MAX(span_duration_ns(owner->span) / 2, ERROR_PAGE_NS);
}

/* Scores how likely it is that `n` made its owner fail, with 0 if it did not. `thrown` is the owner's exception, or
 * NULL. */
static unsigned score_as_cause(const node *n, const exception *thrown) {
    enum { POSSIBLE = 1, ENDED_THE_WORK = 2, ENDED_IN_TIME = 4, SAME_EXCEPTION = 8 };
    const record *span = n->span, *owner = n->owner->span;
    exception own;
    bool throws = last_exception(span, SIGNAL_SPANS, &own);
    if (!span->failed && !throws) return 0;
    bool is_same = thrown && throws && carries(thrown, &own);
    if (thrown && !is_same && (n->went_on || !span->failed)) return 0;
    /* What follows the failure of a direct child may be a rollback or an error page. */
    if (!thrown && n->went_on && (!span->failed || n->parent != n->owner)) return 0;

    bool is_comparable = share_clock(span, owner);
    if (is_comparable && span->time_ns - JITTER_NS > span_end_ns(owner)) return 0;
    unsigned score = POSSIBLE;
    if (!n->went_on) score += ENDED_THE_WORK;
    if (!is_comparable || span_end_ns(span) - JITTER_NS <= span_end_ns(owner)) score += ENDED_IN_TIME;
    if (is_same) score += SAME_EXCEPTION;
    return score;
}

static bool was_retried(const node *n) {
    for (const node *other = n->parent->child; other; other = other->sibling) {
        if (other != n && !other->span->failed && other->span->time_ns >= span_end_ns(n->span) &&
            slice_equal(text_at(other->span->text), text_at(n->span->text)))
            return true;
    }
    return false;
}

/* Finds the failure that was passed up to `owner`, or NULL. Many spans do not record one that passes through them, so
 * it looks under those too. */
static bool step_down(forest *f, node *owner, node **out, error *err) {
    exception thrown;
    bool throws = last_exception(owner->span, SIGNAL_SPANS, &thrown);
    unsigned highest = 0;
    node *likeliest = NULL;
    buffer_clear(&f->waiting);
    BUFFER_PUSH(&f->waiting, owner);
    for (size_t i = 0; i < BUFFER_COUNT(&f->waiting, node *); i++) {
        for (node *n = BUFFER_ITEMS(&f->waiting, node *)[i]->child; n; n = n->sibling) {
            if (n->walk == f->walk || stops_failures(n->span)) continue;
            if (!cancel_check(f->query->cancel, err)) return false;
            n->walk = f->walk;
            n->owner = owner;
            n->went_on = work_went_on(n, owner);
            unsigned score = score_as_cause(n, throws ? &thrown : NULL);
            if (!score && !n->span->failed) BUFFER_PUSH(&f->waiting, n);
            bool is_later = likeliest && span_end_ns(n->span) > span_end_ns(likeliest->span);
            if (score > highest || (score == highest && is_later)) likeliest = n;
            highest = MAX(highest, score);
        }
    }
    *out = likeliest && !was_retried(likeliest) ? likeliest : NULL;
    return buffer_ok(&f->waiting, err);
}

/* Follows the failure down from `top`, and gives the deepest span of its path. */
static bool follow_path(forest *f, node *top, node **deepest, error *err) {
    f->walk++;
    top->walk = f->walk;
    *deepest = NULL;
    for (node *next = top; next;) {
        next->owner = next;
        next->above = *deepest;
        next->log = NULL;
        *deepest = next;
        if (!step_down(f, *deepest, &next, err)) return false;
    }
    return true;
}

/* Returns the deepest span of a path that has an exception, or NULL. */
static const node *find_thrower(const node *deepest, exception *thrown) {
    const node *n = deepest;
    while (n && !last_exception(n->span, SIGNAL_SPANS, thrown)) n = n->above;
    return n;
}

/* ---- A trace ---- */

/* While a trace lacks its root, its orphans stand in for it. */
static node *find_failed_root(const forest *f) {
    node *orphan = NULL;
    bool has_root = false;
    for (size_t i = 0; i < table_count(&f->nodes); i++) {
        node *n = table_at(&f->nodes, i);
        bool is_root = !span_id_is_set(&n->span->parent);
        if (is_root && n->span->failed) return n;
        has_root |= is_root;
        if (!orphan && !n->parent && n->span->failed) orphan = n;
    }
    return has_root ? NULL : orphan;
}

bool query_trace_cause(query *q, const record_list *spans, const record **out, error *err) {
    *out = NULL;
    bool any_failed = false;
    for (size_t i = 0; i < spans->count; i++) any_failed |= spans->items[i].row.failed;
    if (!any_failed) return true;

    forest f;
    forest_init(&f, q);
    bool ok = forest_fill(&f, spans, err);
    node *root = ok ? find_failed_root(&f) : NULL, *deepest = NULL;
    if (root) ok = follow_path(&f, root, &deepest, err);
    if (root && ok) {
        const node *thrower = find_thrower(deepest, &(exception){0});
        *out = thrower ? thrower->span : deepest->span;
    }
    forest_free(&f);
    return ok;
}

/* ---- A list of spans ---- */

/* Gives each span of the latest path the last error that its own work logged. `logs` are oldest first. One that names
 * no span counts for the top of the path, if it is of that service. */
static void assign_logs(const forest *f, node *top, const record_list *logs) {
    for (size_t i = 0; i < logs->count; i++) {
        const record *log = &logs->items[i].row;
        if (trace_id_compare(&log->trace, &top->span->trace) != 0) continue;
        const node *n = find_node(f, log->trace, log->span);
        if (!n && slice_equal(log->source->service, top->span->source->service)) n = top;
        if (!n || n->walk != f->walk) continue;
        bool is_handled = n->span->failed && n->owner != n;
        if (!is_handled) n->owner->log = log;
    }
}

static failure_cause cause_at(const record *span, cause_source kind, slice message) {
    return (failure_cause){.span = span->span,
                           .service = span->source->service,
                           .name = text_at(span->text),
                           .source = kind,
                           .message = message};
}

static failure_cause cause_of_exception(const record *span, const exception *thrown) {
    failure_cause cause = cause_at(span, CAUSE_EXCEPTION, thrown->message);
    cause.type = thrown->type;
    return cause;
}

/* Finds the cause on a path without an exception. The deepest span that says anything is the nearest to the cause.
 * HTTP's spans have no message, so the last resort is the answer that a call got, which is written into `scratch`. */
static failure_cause describe_path(const node *deepest, char scratch[static HTTP_STATUS_TEXT_SIZE]) {
    exception thrown;
    for (const node *n = deepest; n; n = n->above) {
        if (n->log && last_exception(n->log, SIGNAL_LOGS, &thrown)) return cause_of_exception(n->span, &thrown);
        if (n->log) return cause_at(n->span, CAUSE_LOG, log_searched_text(n->log));
        slice status = value_field(text_at(n->span->extra), PB_LEN(SPAN_STATUS)).bytes;
        slice message = value_field(status, PB_LEN(STATUS_MESSAGE)).bytes;
        if (message.len) return cause_at(n->span, CAUSE_STATUS, message);
    }
    convention_values known;
    conventions_collect(deepest->span, &known);
    int64_t code = conventions_http_status(&known);
    if (!deepest->above || code < 400) return cause_at(deepest->span, CAUSE_STATUS, SLICE(""));
    snprintf(scratch, HTTP_STATUS_TEXT_SIZE, "HTTP %" PRId64, code);
    return cause_at(deepest->span, CAUSE_STATUS, slice_of(scratch));
}

typedef struct {
    query *query;
    const span_key *failed;
    size_t failed_count;
    failure_cause *causes;
    size_t count;
} cause_search;

static bool keep_cause(cause_search *s, span_key failed, failure_cause cause, error *err) {
    slice *texts[] = {&cause.service, &cause.name, &cause.type, &cause.message};
    for (size_t i = 0; i < COUNT(texts); i++) {
        *texts[i] = utf8_truncate(*texts[i], EXCEPTION_TEXT_MAX);
        if (!arena_keep(&s->query->results, texts[i])) return query_no_memory(s->query, err);
    }
    cause.failed = failed;
    assert(s->count < s->failed_count);
    s->causes[s->count++] = cause;
    return true;
}

/* What one attempt has read of the traces. */
typedef struct {
    query sub;
    unsigned shares;
    record_list spans, logs;
    bool has_logs;
    forest forest;
} trace_rows;

static bool is_trace_listed(const span_key *failed, size_t count, const trace_id *trace) {
    for (size_t i = 0; i < count; i++) {
        if (trace_id_compare(&failed[i].trace, trace) == 0) return true;
    }
    return false;
}

static bool read_spans(trace_rows *t, const span_key *failed, size_t count, error *err) {
    filter_builder b = {.memory = &t->sub.results};
    const filter_node *of_traces = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_trace_listed(failed, i, &failed[i].trace)) continue;
        of_traces = filter_build_or(&b, of_traces, filter_build_trace(&b, &failed[i].trace));
    }
    t->sub.filter = SLICE("");
    return query_narrow(&t->sub, &b, of_traces, err) &&
           query_oldest_records(&t->sub, SIGNAL_SPANS, POSITION_FIRST, SPANS_MAX / t->shares, &t->spans, err) &&
           forest_fill(&t->forest, &t->spans, err);
}

/* Reads the error logs, unless that is done. Call it after read_spans, which narrows the subquery to the traces. */
static bool read_logs(trace_rows *t, error *err) {
    if (t->has_logs) return true;
    t->sub.filter = SLICE("severity:>=error OR @issue:*");
    if (!query_records(&t->sub, SIGNAL_LOGS, POSITION_LAST, MAX(LOGS_MAX / t->shares, 1), &t->logs, err)) return false;
    record_list_reverse(&t->logs);
    t->has_logs = true;
    return true;
}

/* An exception says the most, so the logs are read only for a path that has none. */
static bool find_cause(cause_search *s, trace_rows *t, span_key failed, error *err) {
    node *top = find_node(&t->forest, failed.trace, failed.span), *deepest;
    if (!top || !top->span->failed) return true;
    if (!follow_path(&t->forest, top, &deepest, err)) return false;
    exception thrown;
    const node *thrower = find_thrower(deepest, &thrown);
    if (thrower) return keep_cause(s, failed, cause_of_exception(thrower->span, &thrown), err);

    if (!read_logs(t, err)) return false;
    assign_logs(&t->forest, top, &t->logs);
    char scratch[HTTP_STATUS_TEXT_SIZE];
    return keep_cause(s, failed, describe_path(deepest, scratch), err);
}

static bool find_causes(void *context, unsigned shares, error *err) {
    cause_search *s = context;
    query *q = s->query;
    trace_rows t = {.sub = query_subquery(q, q->from_ns, q->to_ns), .shares = shares};
    forest_init(&t.forest, q);
    s->count = 0;
    bool ok = read_spans(&t, s->failed, s->failed_count, err);
    for (size_t i = 0; ok && i < s->failed_count; i++) ok = find_cause(s, &t, s->failed[i], err);
    q->traces_too_large |= t.spans.more || t.logs.more;
    forest_free(&t.forest);
    return query_subquery_end(q, &t.sub, ok);
}

bool query_causes(query *q, const span_key *failed, size_t failed_count, failure_cause **causes, size_t *count,
                  error *err) {
    assert(failed_count <= CAUSES_MAX);
    cause_search s = {.query = q, .failed = failed, .failed_count = failed_count};
    s.causes = ARENA_ARRAY(&q->results, failure_cause, failed_count);
    if (!s.causes) return query_no_memory(q, err);
    if (!query_in_shares(q, find_causes, &s, err)) return false;
    *causes = s.causes;
    *count = s.count;
    return true;
}
