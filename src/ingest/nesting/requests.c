#include "ingest/nesting/requests.h"

#include "base/scanning.h"

/* A waiting span is never counted if its outer span does not come. So only this many of a source may be waiting. */
#define WAITING_MAX 64

/* What the notes of one request come to. */
typedef struct {
    note *root;
    note *counter;   /* The outermost server span of this round. */
    note *counted;   /* One that counted the request in an earlier round. */
    note *named;     /* The server span with the best name. */
    note *operation; /* The first one. */
    note *router;    /* An internal span with a route. */
    bool failed, failure_is_counted, is_stream;
    bool has_sibling; /* Another span without a route has the same parent, which so is hardly a server span. */
} request;

static bool is_routed(const note *named) {
    return named->naming == NAMED_BY_ROUTE || named->naming == NAMED_BY_OPERATION;
}

static unsigned depth_of(nesting *n, const note *of) {
    unsigned depth = 0;
    for (; of && of->is_inner && depth < DEPTH_MAX; depth++) of = note_at(n, of->outer);
    return depth;
}

static void add_member(nesting *n, request *q, note *member) {
    if (member->is_internal) {
        note **first = member->naming == NAMED_BY_OPERATION ? &q->operation : &q->router;
        if (!*first || member->start_ns < (*first)->start_ns) *first = member;
        return;
    }
    q->failed |= member->failed;
    q->is_stream |= member->is_stream;
    /* Of two routes, the inner one is the framework's, and the outer one may be a catch-all. */
    int gain = q->named ? note_merit(member) - note_merit(q->named) : 1;
    if (gain > 0 || (gain == 0 && depth_of(n, member) > depth_of(n, q->named))) q->named = member;

    if (member->round == n->round) {
        member->is_settled = true;
        if (!q->counter || depth_of(n, member) < depth_of(n, q->counter)) q->counter = member;
    } else if (member->effect != COUNTS_NOTHING) {
        q->failure_is_counted |= member->failed;
        if (member->effect == COUNTS_REQUEST) q->counted = member;
    }
}

static request gather_request(nesting *n, note *own) {
    request q = {.root = note_outermost(n, own)};
    add_member(n, &q, own);
    chain peers = chain_of(n, own->key);
    for (note *peer; (peer = chain_next(&peers));) {
        if (peer == own) continue;
        if (note_outermost(n, peer) == q.root) {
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
static bool should_wait(nesting *n, const request *q) {
    if (q->root->place != PARENT_LOCAL || is_routed(q->named) || q->has_sibling) return false;
    if (q->root->is_waiting) return true;
    const habits *seen = note_habits(n, q->root);
    /* An HTTP server's own span has at least a path, so one without any name is hardly the outermost. */
    bool expects_better = seen->was_outnamed || q->named->naming == NAMED_BY_DEFAULT;
    return expects_better && !seen->was_alone && seen->waiting < WAITING_MAX;
}

static void mark_changed(round_state *r, record *span) {
    span->marks |= MARK_IN_CONTEXT;
    r->changed = true;
}

/* Makes the counter's span stand for the request, under the name of `named`. False without memory. */
static bool count_request(round_state *r, const request *q, note_effect effect) {
    nesting *n = r->nesting;
    note *counter = q->counter;
    record *span = &r->rows[counter->row];
    entry_name name = note_name(n, q->named);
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
    span->marks &= MARKS_ALL - MARK_STREAM;
    if (q->is_stream) span->marks |= MARK_STREAM;
    if (effect == COUNTS_FAILURE) span->marks |= MARK_LATE_FAILURE;
    if (!is_renamed) return true;
    span->naming = name.naming & 7;
    if (!entry_rename(span, name.text, r->memory)) return false;
    note_set_name(n, counter, (entry_name){*span->entry, name.naming});
    return true;
}

/* Takes the entry from this round's server spans of the request, except from `kept`. */
static void discount_others(round_state *r, const request *q, const note *kept) {
    nesting *n = r->nesting;
    chain peers = chain_of(n, q->root->key);
    for (note *peer; (peer = chain_next(&peers));) {
        if (peer == kept || peer->round != n->round || peer->is_internal || note_outermost(n, peer) != q->root)
            continue;
        peer->effect = COUNTS_NOTHING;
        r->rows[peer->row].entry = NULL;
        mark_changed(r, &r->rows[peer->row]);
    }
}

static bool settle(round_state *r, note *own) {
    nesting *n = r->nesting;
    bool is_alone = !own->is_inner && !own->has_inner && !own->has_internal;
    if (own->is_settled || (is_alone && own->place != PARENT_LOCAL)) return true;
    request q = gather_request(n, own);
    if (!q.counter) return true;
    if (q.router && !is_routed(q.named)) q.named = q.router;
    if (q.operation && serves_graphql(note_name(n, q.named))) {
        q.named = q.operation;
        q.failed |= q.operation->failed;
    }

    note_effect effect = COUNTS_REQUEST;
    if (q.counted) {
        effect = q.failed && !q.failure_is_counted ? COUNTS_FAILURE : COUNTS_NOTHING;
        q.named = q.counted;
        q.is_stream = q.counted->is_stream;
    } else if (should_wait(n, &q)) {
        effect = COUNTS_NOTHING;
        if (!q.root->is_waiting) note_habits(n, q.root)->waiting++;
        q.root->is_waiting = true;
    }
    discount_others(r, &q, effect == COUNTS_NOTHING ? NULL : q.counter);
    return effect == COUNTS_NOTHING || count_request(r, &q, effect);
}

bool requests_settle(round_state *r, const buffer *notes) {
    for (size_t i = 0; i < BUFFER_COUNT(notes, note *); i++) {
        if (!settle(r, BUFFER_ITEMS(notes, note *)[i])) return false;
    }
    return true;
}
