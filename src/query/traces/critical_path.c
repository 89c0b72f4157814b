#include "query/traces/critical_path.h"

#include <stdlib.h>

typedef struct span_node {
    const trace_span *span;
    struct span_node *parent, *child, *sibling; /* Of siblings, the one that ends last comes first. */
    int64_t skew_ns;                            /* What to add to its times to have them on its parent's clock. */
    size_t walk; /* The number of the last walk that reached it. Wrong ids can make a cycle. */
} span_node;

/* ---- Clocks ---- */

/* Whether the parent waited for the child. A caller may have no client span; its own work is then taken to have waited
 * for a request that `fits` into it. */
static bool is_awaited(const trace_span *child, const trace_span *parent, bool fits) {
    if (child->label->kind == KIND_CONSUMER || child->label->kind == KIND_PRODUCER ||
        parent->label->kind == KIND_PRODUCER)
        return false;
    if (parent->label->kind == KIND_CLIENT) return true;
    return child->label->kind == KIND_SERVER && (parent->label->kind == KIND_SERVER || fits);
}

/* Estimates how far the child's clock is behind its parent's. Durations are true on any clock, and causality says where
 * a child must lie. No child starts before its parent. One that its parent waited for lies inside it, and if it does
 * not, the way there and the way back are taken to be equally long. But a caller that failed may have given up before
 * its child ended. */
static int64_t skew_of(const trace_span *child, const trace_span *parent) {
    bool is_answer = parent->label->kind == KIND_CLIENT && child->label->kind == KIND_SERVER;
    if (!is_answer && child->resource == parent->resource) return 0;
    bool starts_early = child->time_ns < parent->time_ns, starts_late = child->time_ns >= parent->end_ns;
    int64_t spare_ns = (parent->end_ns - parent->time_ns) - (child->end_ns - child->time_ns);
    if (!is_awaited(child, parent, spare_ns >= 0)) return starts_early ? parent->time_ns - child->time_ns : 0;

    bool ends_late = child->end_ns > parent->end_ns && spare_ns >= 0 && !parent->failed;
    if (!starts_early && !starts_late && !ends_late) return 0;
    return parent->time_ns + MAX(spare_ns, 0) / 2 - child->time_ns;
}

static int64_t end_on_parents_clock_ns(const span_node *n) {
    int64_t start_ns = n->span->time_ns + n->skew_ns;
    return start_ns + MIN(n->span->end_ns - n->span->time_ns, INT64_MAX - start_ns);
}

/* ---- Trees ---- */

static int compare_ids(const trace_span *a, const trace_span *b) {
    return a->trace != b->trace ? COMPARE(a->trace, b->trace) : memcmp(&a->id, &b->id, sizeof a->id);
}

static int compare_positions(const trace_span *a, const trace_span *b) {
    return row_position_compare((row_position){.time_ns = a->time_ns, .seq = a->seq},
                                (row_position){.time_ns = b->time_ns, .seq = b->seq});
}

static int by_ids_and_position(const void *left, const void *right) {
    int order = compare_ids(left, right);
    return order ? order : compare_positions(left, right);
}

static int compare_to_node(const void *sought, const void *node) {
    return compare_ids(sought, ((const span_node *)node)->span);
}

static span_node *find_node(const span_trees *t, const drawn_request *trace, span_id id) {
    return bsearch(&(trace_span){.trace = trace, .id = id}, t->nodes, t->count, sizeof *t->nodes, compare_to_node);
}

/* Of two that end together, the one that starts or arrives first goes last here. */
static int by_end(const void *left, const void *right) {
    const span_node *a = *(span_node *const *)left, *b = *(span_node *const *)right;
    int order = COMPARE(end_on_parents_clock_ns(a), end_on_parents_clock_ns(b));
    return order ? order : compare_positions(b->span, a->span);
}

bool span_trees_make(span_trees *t, const query *q, trace_span *spans, size_t count, error *err) {
    *t = (span_trees){.waiting.account = q->memory, .memory.account = q->memory};
    t->nodes = ARENA_ARRAY(&t->memory, span_node, count);
    span_node **children = ARENA_ARRAY(&t->memory, span_node *, count);
    if (!t->nodes || !children) return query_no_memory(q, err);
    if (count == 0) return true;
    qsort(spans, count, sizeof *spans, by_ids_and_position);
    for (size_t i = 0; i < count; i++) {
        bool was_sent_twice = i > 0 && compare_ids(&spans[i - 1], &spans[i]) == 0;
        if (!was_sent_twice) t->nodes[t->count++].span = &spans[i];
    }
    if (!cancel_check(q->cancel, err)) return false;

    size_t child_count = 0;
    for (span_node *n = t->nodes; n < t->nodes + t->count; n++) {
        n->parent = find_node(t, n->span->trace, n->span->parent);
        if (!n->parent) continue;
        n->skew_ns = skew_of(n->span, n->parent->span);
        children[child_count++] = n;
    }
    if (!cancel_check(q->cancel, err)) return false;
    qsort(children, child_count, sizeof(span_node *), by_end);
    for (size_t i = 0; i < child_count; i++) {
        children[i]->sibling = children[i]->parent->child;
        children[i]->parent->child = children[i];
    }
    return true;
}

void span_trees_free(span_trees *t) {
    buffer_free(&t->waiting);
    arena_free(&t->memory);
}

/* ---- Walking ---- */

/* A span, and the interval of the request that it accounts for, which may be empty. The times are on its clock. */
typedef struct {
    const span_node *node;
    int64_t from_ns, to_ns;
} span_interval;

/* Returns a span's own time, and pushes its children onto the stack of those that are waiting. */
static int64_t account_for(span_trees *t, span_interval own) {
    int64_t self_ns = 0, back_to_ns = own.to_ns;
    for (span_node *child = own.node->child; child; child = child->sibling) {
        if (child->walk == t->walk) continue;
        child->walk = t->walk;
        int64_t from_ns = MAX(child->span->time_ns + child->skew_ns, own.from_ns);
        int64_t to_ns = MIN(end_on_parents_clock_ns(child), back_to_ns);
        span_interval inner = {.node = child};
        if (from_ns < to_ns) {
            self_ns += back_to_ns - to_ns;
            back_to_ns = from_ns;
            inner.from_ns = from_ns - child->skew_ns;
            inner.to_ns = to_ns - child->skew_ns;
        }
        BUFFER_PUSH(&t->waiting, inner);
    }
    return self_ns + (back_to_ns - own.from_ns);
}

bool span_trees_walk(span_trees *t, const drawn_request *trace, const drawn_request *request, path_visitor *visit,
                     void *context, bool *is_found, error *err) {
    span_node *root = find_node(t, trace, request->span);
    *is_found = root != NULL;
    if (!root) return true;
    root->walk = ++t->walk;
    span_interval next = {.node = root,
                          .from_ns = request->time_ns,
                          .to_ns = request->time_ns + MIN(request->duration_ns, INT64_MAX - request->time_ns)};
    for (;;) { /* Ends: no walk pushes a span twice. */
        int64_t self_ns = account_for(t, next);
        if (t->waiting.failed || !visit(context, next.node->span, self_ns))
            return account_fail(t->waiting.account, err);
        if (t->waiting.len == 0) return true;
        next = BUFFER_END(&t->waiting, span_interval)[-1];
        t->waiting.len -= sizeof next;
    }
}
