#include "ingest/nesting/requests.h"

#include "base/scanning.h"

/* A waiting span is never counted if its outer span does not come. So only this many of a source may be waiting. */
#define WAITING_MAX 64

/* What the spans of one request come to. */
typedef struct {
    tracked_span *root;
    tracked_span *counter;   /* The outermost server span of this round. */
    tracked_span *counted;   /* One that counted the request in an earlier round. */
    tracked_span *named;     /* The server span with the best name. */
    tracked_span *operation; /* The earliest internal span that names a GraphQL operation. */
    tracked_span *router;    /* An internal span with a route. */
    bool failed, failure_is_counted, is_stream;
    bool has_sibling; /* Another span without a route has the same parent, which is then hardly a server span. */
} request_spans;

static bool is_routed(const tracked_span *named) {
    return named->naming == NAMED_BY_ROUTE || named->naming == NAMED_BY_OPERATION;
}

static unsigned depth_of(nesting *n, const tracked_span *of) {
    unsigned depth = 0;
    for (; of && of->is_inner && depth < DEPTH_MAX; depth++) of = tracker_at(n, of->outer);
    return depth;
}

static void add_member(nesting *n, request_spans *q, tracked_span *member) {
    if (member->is_internal) {
        tracked_span **first = member->naming == NAMED_BY_OPERATION ? &q->operation : &q->router;
        if (!*first || member->start_ns < (*first)->start_ns) *first = member;
        return;
    }
    q->failed |= member->failed;
    q->is_stream |= member->is_stream;
    /* Of two routes, the inner one is the framework's, and the outer one may be a catch-all. */
    int gain = q->named ? tracker_name_rank(member) - tracker_name_rank(q->named) : 1;
    if (gain > 0 || (gain == 0 && depth_of(n, member) > depth_of(n, q->named))) q->named = member;

    if (member->round == n->round) {
        member->is_resolved = true;
        if (!q->counter || depth_of(n, member) < depth_of(n, q->counter)) q->counter = member;
    } else if (member->effect != COUNTS_NOTHING) {
        q->failure_is_counted |= member->failed;
        if (member->effect == COUNTS_REQUEST) q->counted = member;
    }
}

static request_spans collect_request(nesting *n, tracked_span *own) {
    request_spans q = {.root = tracker_outermost(n, own)};
    add_member(n, &q, own);
    tracker_chain peers = tracker_chain_of(n, own->key);
    for (tracked_span *peer; (peer = tracker_chain_next(&peers));) {
        if (peer == own) continue;
        if (tracker_outermost(n, peer) == q.root) {
            add_member(n, &q, peer);
        } else if (!peer->is_internal && span_id_equal(peer->parent, q.root->parent)) {
            q.has_sibling |= !is_routed(peer);
        }
    }
    return q;
}

/* A page that runs some operations while it is rendered stays that page. */
static bool serves_graphql(entry_name name) {
    if (name.naming == NAMED_BY_OPERATION || name.naming == NAMED_UNMATCHED) return false;
    if (name.naming != NAMED_BY_ROUTE && name.naming != NAMED_BY_PATH) return true;
    slice text = name.text;
    bool is_usual_path = slice_ends_with(text, SLICE("/")) || slice_ends_with(text, SLICE("*")) ||
                         slice_ends_with(text, SLICE("/api")) || slice_ends_with(text, SLICE("/query"));
    return slice_contains(text, SLICE("graph")) || slice_contains(text, SLICE("gql")) ||
           (is_usual_path && !slice_starts_with(text, SLICE("GET ")));
}

/* A request that is sent again waits again, because it may be stored as waiting already. */
static bool should_wait(nesting *n, const request_spans *q) {
    if (q->root->place != PARENT_LOCAL || is_routed(q->named) || q->has_sibling) return false;
    if (q->root->is_waiting) return true;
    const scope_history *seen = tracker_history(n, q->root);
    /* An HTTP server's own span has at least a path, so one without any name is hardly the outermost. */
    bool expects_better = seen->had_better_outer || q->named->naming == NAMED_BY_DEFAULT;
    return expects_better && !seen->was_alone && seen->waiting < WAITING_MAX;
}

static void mark_changed(nesting_round *r, record *span) {
    span->marks |= MARK_IN_CONTEXT;
    r->changed = true;
}

/* Makes the counter's span stand for the request, under the name of `named`. Returns false without memory. */
static bool count_request(nesting_round *r, const request_spans *q, span_effect effect) {
    nesting *n = r->nesting;
    tracked_span *counter = q->counter;
    record *span = &r->rows[counter->row];
    entry_name name = tracker_name(n, q->named);
    bool is_renamed = q->named != counter && name.text.len && !slice_equal(name.text, *span->entry);
    /* Without the mark, a copy of a span that could have waited might wait on another server. */
    bool could_wait = counter->place == PARENT_LOCAL && !is_routed(counter);
    if (is_renamed || could_wait || effect != COUNTS_REQUEST || q->failed != counter->failed ||
        q->is_stream != counter->is_stream)
        mark_changed(r, span);

    counter->effect = (uint8_t)effect;
    counter->failed = q->failed;
    span->failed = q->failed;
    counter->is_stream = q->is_stream;
    span->marks &= MARKS_ALL & ~MARK_STREAM;
    if (q->is_stream) span->marks |= MARK_STREAM;
    if (effect == COUNTS_FAILURE) span->marks |= MARK_LATE_FAILURE;
    if (!is_renamed) return true;
    span->naming = name.naming & 7;
    if (!entry_rename(span, name.text, r->memory)) return false;
    tracker_set_name(n, counter, (entry_name){*span->entry, name.naming});
    return true;
}

/* Takes the entry from this round's server spans of the request, except from `kept`. */
static void discount_others(nesting_round *r, const request_spans *q, const tracked_span *kept) {
    nesting *n = r->nesting;
    tracker_chain peers = tracker_chain_of(n, q->root->key);
    for (tracked_span *peer; (peer = tracker_chain_next(&peers));) {
        if (peer == kept || peer->round != n->round || peer->is_internal || tracker_outermost(n, peer) != q->root)
            continue;
        peer->effect = COUNTS_NOTHING;
        r->rows[peer->row].entry = NULL;
        mark_changed(r, &r->rows[peer->row]);
    }
}

static bool resolve(nesting_round *r, tracked_span *own) {
    nesting *n = r->nesting;
    bool is_alone = !own->is_inner && !own->has_inner && !own->has_internal;
    if (own->is_resolved || (is_alone && own->place != PARENT_LOCAL)) return true;
    request_spans q = collect_request(n, own);
    if (!q.counter) return true;
    if (q.router && !is_routed(q.named)) q.named = q.router;
    if (q.operation && serves_graphql(tracker_name(n, q.named))) {
        q.named = q.operation;
        q.failed |= q.operation->failed;
    }

    span_effect effect = COUNTS_REQUEST;
    if (q.counted) {
        effect = q.failed && !q.failure_is_counted ? COUNTS_FAILURE : COUNTS_NOTHING;
        q.named = q.counted;
        q.is_stream = q.counted->is_stream;
    } else if (should_wait(n, &q)) {
        effect = COUNTS_NOTHING;
        if (!q.root->is_waiting) tracker_history(n, q.root)->waiting++;
        q.root->is_waiting = true;
    }
    discount_others(r, &q, effect == COUNTS_NOTHING ? NULL : q.counter);
    if (effect == COUNTS_NOTHING) return true;
    return count_request(r, &q, effect);
}

bool requests_resolve(nesting_round *r, const buffer *spans) {
    assert(mutex_is_held(&r->nesting->lock));
    for (size_t i = 0; i < BUFFER_COUNT(spans, tracked_span *); i++) {
        if (!resolve(r, BUFFER_ITEMS(spans, tracked_span *)[i])) return false;
    }
    return true;
}
