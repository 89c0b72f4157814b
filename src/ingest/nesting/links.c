#include "ingest/nesting/links.h"

#include "base/clock.h"

/* A process has one clock, but some SDKs round it, and a framework may go on after the response has left. */
#define SLACK_NS (100 * MILLISECOND_NS)

static bool paths_agree(const tracked_span *a, const tracked_span *b) { return a->path && a->path == b->path; }
static bool paths_differ(const tracked_span *a, const tracked_span *b) {
    return a->path && b->path && a->path != b->path;
}

static bool may_link(nesting *n, tracked_span *outer, const tracked_span *inner) {
    return !outer->is_internal && inner->place != PARENT_NONE && inner->start_ns >= outer->start_ns - SLACK_NS &&
           inner->start_ns - SLACK_NS <= outer->end_ns && tracker_outermost(n, outer) != inner;
}

/* A process that calls itself without a client span also gives a server span such a child. That one has a remote
 * parent, or at least comes from the same instrumentation and has a path of its own. */
static bool is_child(nesting *n, tracked_span *outer, const tracked_span *inner) {
    if (!span_id_equal(inner->parent, outer->span) || !may_link(n, outer, inner)) return false;
    if (inner->is_internal || inner->place == PARENT_LOCAL) return true;
    if (inner->place == PARENT_REMOTE) return outer->scope != inner->scope && paths_agree(outer, inner);
    return outer->scope != inner->scope || !paths_differ(outer, inner);
}

static bool routes_differ(const nesting *n, const tracked_span *a, const tracked_span *b) {
    return a->naming == NAMED_BY_ROUTE && b->naming == NAMED_BY_ROUTE &&
           !slice_equal(tracker_name(n, a).text, tracker_name(n, b).text);
}

/* For where the spans in between have not come in time, and for a middleware that reads the caller's context from the
 * headers again, as otelgin does inside otelhttp, which makes the two spans siblings. */
static bool seems_inside(nesting *n, tracked_span *outer, const tracked_span *inner) {
    bool starts_inside = inner->start_ns > outer->start_ns
                             ? inner->start_ns <= outer->end_ns
                             : inner->start_ns == outer->start_ns && inner->end_ns <= outer->end_ns;
    if (!starts_inside || inner->is_inner || paths_differ(outer, inner) || !may_link(n, outer, inner)) return false;
    if (inner->is_internal) return inner->naming == NAMED_BY_OPERATION && !outer->has_internal;
    if (outer->has_inner) return false;
    if (inner->place == PARENT_LOCAL) return outer->place != PARENT_LOCAL || outer->scope != inner->scope;

    /* One instrumentation has one such span for a request, so a second belongs to another. */
    bool scope_is_new = outer->scope != inner->scope && tracker_outermost(n, outer)->scope != inner->scope &&
                        !(inner->has_inner && inner->inner_scope == outer->scope);
    bool is_shorter = inner->end_ns - inner->start_ns <= outer->end_ns - outer->start_ns;
    if (!scope_is_new || !is_shorter) return false;
    if (inner->place == PARENT_REMOTE) return span_id_equal(outer->parent, inner->parent) && paths_agree(outer, inner);
    return paths_agree(outer, inner) || !routes_differ(n, outer, inner);
}

static void learn_from_link(nesting *n, const tracked_span *outer, tracked_span *inner) {
    scope_history *seen = tracker_history(n, inner);
    seen->had_better_outer |= tracker_name_rank(outer) > tracker_name_rank(inner);
    if (inner->is_waiting && seen->waiting > 0) seen->waiting--;
    inner->is_waiting = false;
}

static void link_spans(nesting *n, tracked_span *outer, tracked_span *inner) {
    inner->is_inner = true;
    inner->outer = tracker_number(n, outer);
    if (inner->is_internal) {
        outer->has_internal = true;
    } else {
        outer->has_inner = true;
        outer->inner_scope = inner->scope;
        if (inner->place == PARENT_LOCAL) learn_from_link(n, outer, inner);
    }
}

/* An internal span counts nothing by itself, so its real parent may take it from a span that it only seemed to be in.
 */
void links_by_parents(nesting *n, tracked_span *own) {
    tracker_chain peers = tracker_chain_of(n, own->key);
    for (tracked_span *peer; (peer = tracker_chain_next(&peers));) {
        if ((!peer->is_inner || peer->is_internal) && is_child(n, own, peer)) link_spans(n, own, peer);
        if (!own->is_inner && is_child(n, peer, own)) link_spans(n, peer, own);
    }
}

/* Of several requests at one time, those spans belong together that began closest to each other. */
void links_by_times(nesting *n, tracked_span *own) {
    tracked_span *outer = NULL, *inner = NULL;
    tracker_chain peers = tracker_chain_of(n, own->key);
    for (tracked_span *peer; (peer = tracker_chain_next(&peers));) {
        if ((!outer || peer->start_ns > outer->start_ns) && seems_inside(n, peer, own)) outer = peer;
        if ((!inner || peer->start_ns < inner->start_ns) && seems_inside(n, own, peer)) inner = peer;
    }
    if (outer) link_spans(n, outer, own);
    if (inner && seems_inside(n, own, inner)) link_spans(n, own, inner);
}
