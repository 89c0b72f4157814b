/* A stored row never changes, and the spans of a request may come in any order, in any number of batches. So a request
 * is counted by the outermost span of the first batch that has any, and later spans only add a failure. The exception
 * is a span whose flags promise an outer one, if that is likely to have a better name: it waits, and the outer span
 * counts the request. Flags alone are not believed, since some SDKs call a parent local that came from a header.
 *
 * A batch goes through four steps: its server spans are tracked, its other spans lead their parents up towards server
 * spans, tracked spans are linked to their outer ones, and each tree of them is resolved as one request. */
#include "ingest/nesting/nesting.h"

#include <assert.h>
#include <stdlib.h>

#include "ingest/nesting/links.h"
#include "ingest/nesting/requests.h"

nesting *nesting_create(void) {
    nesting *n = calloc(1, sizeof *n);
    if (!n) return NULL;
    mutex_init(&n->lock);
    n->next_number = 2 * NESTING_SPANS_MAX; /* So the zeros in `heads` and `awaited` stand for what is forgotten. */
    return n;
}

void nesting_destroy(nesting *n) {
    if (!n) return;
    mutex_destroy(&n->lock);
    buffer_free(&n->scratch);
    buffer_free(&n->local);
    buffer_free(&n->with_peers);
    free(n);
}

static bool run_round(nesting_round *r, error *err) {
    nesting *n = r->nesting;
    assert(r->count <= ROUND_ROWS_MAX);
    buffer_clear(&n->local);
    buffer_clear(&n->with_peers);
    n->round++;
    tracker_add_round(r);
    tracker_lift_parents(r);
    tracked_span **with_peers = BUFFER_ITEMS(&n->with_peers, tracked_span *);
    size_t count = BUFFER_COUNT(&n->with_peers, tracked_span *);
    for (size_t i = 0; i < count; i++) links_by_parents(n, with_peers[i]);
    for (size_t i = 0; i < count; i++) links_by_times(n, with_peers[i]);
    bool ok = requests_resolve(r, &n->with_peers) && requests_resolve(r, &n->local);
    if (!ok) account_explain(r->memory->account, err);
    if (!n->local.failed && !n->with_peers.failed && !n->scratch.failed) return ok;
    n->local.failed = n->with_peers.failed = n->scratch.failed = false;
    return error_no_memory(err);
}

static bool has_only_roots(const batch *spans) {
    for (size_t i = 0; i < spans->count; i++) {
        if (span_id_is_set(&spans->records[i].parent)) return false;
    }
    return true;
}

bool nesting_apply(nesting *n, batch *spans, bool *changed, error *err) {
    assert(spans->signal == SIGNAL_SPANS);
    bool only_roots = has_only_roots(spans);
    bool ok = true;
    mutex_lock(&n->lock);
    /* While no span has a parent, none is inside another, and tracking would only cost time. */
    bool is_needless = only_roots && n->roots_in_a_row > NESTING_SPANS_MAX;
    n->roots_in_a_row = only_roots ? n->roots_in_a_row + spans->count : 0;
    for (size_t first = 0; ok && !is_needless && first < spans->count; first += ROUND_ROWS_MAX) {
        nesting_round r = {.nesting = n,
                           .project = spans->project,
                           .rows = spans->records + first,
                           .count = MIN(spans->count - first, ROUND_ROWS_MAX),
                           .memory = &spans->memory};
        ok = run_round(&r, err);
        *changed |= r.changed;
    }
    mutex_unlock(&n->lock);
    return ok;
}

void nesting_warm_up(nesting *n, project_id project, const record *span) {
    bool has_peers;
    mutex_lock(&n->lock);
    tracked_span *tracked = tracker_add_stored(n, project, span, &has_peers);
    if (has_peers) links_by_parents(n, tracked);
    mutex_unlock(&n->lock);
}
