/* Each moment of a request belongs to one span: the one on its critical path. Going back from a span's end, that is the
 * child that ends last, then the child that ends last before that one starts, and so on; the gaps are the span's own.
 * Work done side by side therefore counts once, and the parts add up to the request. */
#include "query/pages/breakdown.h"

#include "base/table.h"
#include "model/sampling.h"
#include "query/pages/sample.h"
#include "query/service_names.h"

#define SAMPLE_REQUESTS 128
#define SPANS_MAX 32768
/* How far another host's clock may be off. */
#define CLOCK_SKEW_NS (15 * MINUTE_NS)

typedef struct node {
    const record *span;
    struct node *child, *sibling; /* Of siblings, the one that ends last comes first. */
    int64_t skew_ns;              /* What to add to its times to have them on its parent's clock. */
    size_t visit;                 /* The number of the last walk that reached it. Wrong ids can make a cycle. */
} node;

/* A span, and the interval of the request that it accounts for, which may be empty. The times are on its clock. */
typedef struct {
    const record *span;
    node *children;
    int64_t from_ns, to_ns;
} span_interval;

typedef struct {
    query *query;
    table parts; /* Each breakdown_part, with sums in place of averages until the end. */
    buffer key;
    double requests, total_ns; /* What the sampled requests stand for. */
    size_t visit;              /* The number of the request that is being walked. */

    table nodes;    /* The node of each span in one window's traces, by span_key. */
    buffer waiting; /* A stack of the span_intervals that are still to be accounted for. */
} path_walker;

static node *find_node(const path_walker *w, const trace_id *trace, const span_id *span) {
    span_key key = {.trace = *trace, .span = *span};
    return table_find(&w->nodes, SLICE_OF_OBJECT(key));
}

/* Whether the parent waited for the child. A caller may have no client span; its own work is then taken to have waited
 * for a request that `fits` into it. */
static bool is_awaited(const record *child, const record *parent, bool fits) {
    if (child->kind == KIND_CONSUMER || child->kind == KIND_PRODUCER || parent->kind == KIND_PRODUCER) return false;
    if (parent->kind == KIND_CLIENT) return true;
    return child->kind == KIND_SERVER && (parent->kind == KIND_SERVER || fits);
}

/* Estimates how far the child's clock is behind its parent's. Durations are true on any clock, and causality says where
 * a child must lie. No child starts before its parent. One that its parent waited for lies inside it, and if it does
 * not, the way there and the way back are taken to be equally long. But a caller that failed may have given up before
 * its child ended. */
static int64_t skew_of(const record *child, const record *parent) {
    bool is_answer = parent->kind == KIND_CLIENT && child->kind == KIND_SERVER;
    if (!is_answer && slice_equal(child->source->resource, parent->source->resource)) return 0;
    bool starts_early = child->time_ns < parent->time_ns, starts_late = child->time_ns >= span_end_ns(parent);
    int64_t spare_ns = (span_end_ns(parent) - parent->time_ns) - (span_end_ns(child) - child->time_ns);
    if (!is_awaited(child, parent, spare_ns >= 0)) return starts_early ? parent->time_ns - child->time_ns : 0;

    bool ends_late = span_end_ns(child) > span_end_ns(parent) && spare_ns >= 0 && !parent->failed;
    if (!starts_early && !starts_late && !ends_late) return 0;
    return parent->time_ns + MAX(spare_ns, 0) / 2 - child->time_ns;
}

static int64_t end_on_parents_clock_ns(const node *n) {
    int64_t start_ns = n->span->time_ns + n->skew_ns;
    return start_ns + MIN(span_end_ns(n->span) - n->span->time_ns, INT64_MAX - start_ns);
}

/* Of two that end together, the one that comes first in the list of spans goes last here. */
static int by_end(const void *left, const void *right) {
    const node *a = *(node *const *)left, *b = *(node *const *)right;
    int order = COMPARE(end_on_parents_clock_ns(a), end_on_parents_clock_ns(b));
    return order ? order : COMPARE(b->span, a->span);
}

/* Links the spans, which are oldest first, to their parents. One that was sent twice counts once. Returns false if the
 * memory is refused. */
static bool make_trees(path_walker *w, const record_list *spans) {
    for (size_t i = 0; i < spans->count; i++) {
        const record *span = &spans->items[i].row;
        span_key key = {span->trace, span->span};
        node *made = table_upsert(&w->nodes, SLICE_OF_OBJECT(key), NULL);
        if (!made) return false;
        if (!made->span) made->span = span;
    }
    for (size_t i = 0; i < table_count(&w->nodes); i++) {
        node *child = table_at(&w->nodes, i), *parent = find_node(w, &child->span->trace, &child->span->parent);
        if (parent) child->skew_ns = skew_of(child->span, parent->span);
    }
    table_sort(&w->nodes, by_end);
    for (size_t i = 0; i < table_count(&w->nodes); i++) {
        node *child = table_at(&w->nodes, i), *parent = find_node(w, &child->span->trace, &child->span->parent);
        if (!parent) continue;
        child->sibling = parent->child;
        parent->child = child;
    }
    return true;
}

static breakdown_part *part_of(path_walker *w, const record *span) {
    span_kind kind = span_kind_shown(span);
    work_category category = span->kind == KIND_CONSUMER ? WORK_CODE : peer_category(span);
    buffer_clear(&w->key);
    pb_write_bytes(&w->key, text_at(span->entry ? span->entry : span->text));
    pb_write_varint(&w->key, kind);
    pb_write_varint(&w->key, category);
    size_t service_offset = w->key.len;
    service_id_write(&w->key, span->source);
    bool added;
    breakdown_part *part = w->key.failed ? NULL : table_upsert(&w->parts, buffer_slice(&w->key), &added);
    if (!part || !added) return part;
    slice key = table_key(&w->parts, part);
    pb_reader kept = pb_open(key);
    *part = (breakdown_part){.service = slice_tail(key, service_offset), .kind = kind, .category = category};
    part->name = pb_read_bytes(&kept);
    return part;
}

/* Keeps the part's examples in order, with the longest first and one for each trace. */
static void offer_example(breakdown_part *part, breakdown_example offered) {
    size_t at = 0;
    while (at < part->example_count && trace_id_compare(&part->examples[at].trace, &offered.trace) != 0) at++;
    if (at == BREAKDOWN_EXAMPLES) at--;
    if (at < part->example_count && part->examples[at].self_ns >= offered.self_ns) return;
    if (at == part->example_count) part->example_count++;
    for (; at > 0 && part->examples[at - 1].self_ns < offered.self_ns; at--)
        part->examples[at] = part->examples[at - 1];
    part->examples[at] = offered;
}

/* Adds a span's own time to its part, and pushes its children onto the stack of those that are waiting. Returns false
 * if the memory is refused. */
static bool account_for(path_walker *w, span_interval own, double weight) {
    int64_t self_ns = 0, back_to_ns = own.to_ns;
    for (node *child = own.children; child; child = child->sibling) {
        if (child->visit == w->visit) continue;
        child->visit = w->visit;
        int64_t from_ns = MAX(child->span->time_ns + child->skew_ns, own.from_ns);
        int64_t to_ns = MIN(end_on_parents_clock_ns(child), back_to_ns);
        span_interval inner = {.span = child->span, .children = child->child};
        if (from_ns < to_ns) {
            self_ns += back_to_ns - to_ns;
            back_to_ns = from_ns;
            inner.from_ns = from_ns - child->skew_ns;
            inner.to_ns = to_ns - child->skew_ns;
        }
        if (!BUFFER_PUSH(&w->waiting, inner)) return false;
    }
    breakdown_part *part = part_of(w, own.span);
    if (!part) return false;
    self_ns += back_to_ns - own.from_ns;
    part->calls += weight;
    part->self_ns += weight * (double)self_ns;
    offer_example(part,
                  (breakdown_example){.trace = own.span->trace, .time_ns = own.span->time_ns, .self_ns = self_ns});
    return true;
}

static bool walk_request(path_walker *w, const record *request, double weight) {
    node *root = find_node(w, &request->trace, &request->span);
    w->visit++;
    if (root) root->visit = w->visit;
    w->requests += weight;
    w->total_ns += weight * (double)(span_end_ns(request) - request->time_ns);
    span_interval whole = {.span = request,
                           .children = root ? root->child : NULL,
                           .from_ns = request->time_ns,
                           .to_ns = span_end_ns(request)};
    bool ok = account_for(w, whole, weight);
    while (ok && w->waiting.len) {
        w->waiting.len -= sizeof(span_interval);
        ok = account_for(w, BUFFER_ITEMS(&w->waiting, span_interval)[BUFFER_COUNT(&w->waiting, span_interval)], weight);
    }
    return ok;
}

typedef struct {
    query sub;
    const record_list *requests;
    record_list spans;
} trace_fetch;

/* Reads the spans of the requests' traces. With more shares it reads fewer, so that they fit into memory. */
static bool read_traces(void *context, unsigned shares, error *err) {
    trace_fetch *r = context;
    query *sub = &r->sub;
    arena_free(&sub->results);
    filter_builder b = {.memory = &sub->results};
    const filter_node *of_traces = NULL;
    sub->filter = SLICE("");
    for (size_t i = 0; i < r->requests->count; i++) {
        const record *request = &r->requests->items[i].row;
        of_traces = filter_build_or(&b, of_traces, filter_build_trace(&b, &request->trace));
        sub->from_ns = MIN(sub->from_ns, MAX(request->time_ns - CLOCK_SKEW_NS, 0));
        sub->to_ns = MAX(sub->to_ns, MIN(span_end_ns(request), INT64_MAX - CLOCK_SKEW_NS) + CLOCK_SKEW_NS);
    }
    return query_narrow(sub, &b, of_traces, err) &&
           query_oldest_records(sub, SIGNAL_SPANS, POSITION_FIRST, SPANS_MAX / shares, &r->spans, err);
}

static bool walk_window(path_walker *w, const sample_window *window, error *err) {
    query *q = w->query;
    trace_fetch traces = {.sub = query_subquery(q, INT64_MAX, 0), .requests = &window->rows};
    bool ok = query_in_shares(q, read_traces, &traces, err);
    if (ok && !make_trees(w, &traces.spans)) ok = query_no_memory(q, err);
    q->traces_too_large |= traces.spans.more;
    for (size_t i = 0; ok && i < window->rows.count; i++) {
        const record *request = &window->rows.items[i].row;
        if (!span_is_timed(request)) continue;
        if (request->marks & MARK_SAMPLED) q->weighted = true;
        double weight = sample_weight(window) * sampling_adjusted_count(request);
        ok = cancel_check(q->cancel, err);
        if (ok && !walk_request(w, request, weight)) ok = query_no_memory(q, err);
    }
    table_free(&w->nodes);
    return query_subquery_end(q, &traces.sub, ok);
}

/* Parts of equal time get an order that is arbitrary, but always the same. */
static int largest_first(const void *left, const void *right) {
    const breakdown_part *a = *(breakdown_part *const *)left, *b = *(breakdown_part *const *)right;
    int order = COMPARE(b->self_ns, a->self_ns);
    if (!order) order = slice_compare(a->service, b->service);
    if (!order) order = slice_compare(a->name, b->name);
    if (!order) order = COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->category, b->category);
}

static bool list_parts(path_walker *w, size_t limit, breakdown *out, error *err) {
    arena *results = &w->query->results;
    table_sort(&w->parts, largest_first);
    out->mean_ns = w->requests > 0 ? w->total_ns / w->requests : 0;
    out->count = MIN(table_count(&w->parts), limit);
    out->more = table_count(&w->parts) > limit;
    out->parts = ARENA_ARRAY(results, breakdown_part, out->count);
    if (!out->parts) return query_no_memory(w->query, err);
    if (!service_names_replace_in_table(w->query, &w->parts, offsetof(breakdown_part, service), err)) return false;
    for (size_t i = 0; i < out->count; i++) {
        breakdown_part *part = &out->parts[i];
        *part = *(breakdown_part *)table_at(&w->parts, i);
        part->calls /= w->requests;
        part->self_ns /= w->requests;
        if (!arena_keep(results, &part->name)) return query_no_memory(w->query, err);
    }
    return true;
}

bool query_breakdown(query *q, span_role role, size_t limit, breakdown *out, error *err) {
    path_walker w = {.query = q, .key.account = q->memory, .waiting.account = q->memory};
    table_init(&w.parts, sizeof(breakdown_part), q->memory);
    table_init(&w.nodes, sizeof(node), q->memory);
    sample taken;
    bool ok = sample_take(q, (sample_plan){.signal = SIGNAL_SPANS, .role = role, .rows = SAMPLE_REQUESTS}, &taken, err);
    for (size_t i = 0; ok && i < taken.window_count; i++) ok = walk_window(&w, &taken.windows[i], err);
    out->requests = taken.total;
    if (ok) ok = list_parts(&w, limit, out, err);
    sample_free(&taken);
    table_free(&w.parts);
    buffer_free(&w.key);
    buffer_free(&w.waiting);
    return ok;
}
