/* A stored row never changes, and the spans of a request may come in any order, in any number of batches. So a request
 * is counted by the outermost span of the first batch that has any, and later spans only add a failure. The exception
 * is a span whose flags promise an outer one, if that is likely to have a better name: it waits, and the outer span
 * counts the request. Flags alone are not believed, since some SDKs call a parent local that came from a header.
 *
 * A batch goes through four steps: its spans are noted, its other spans lead notes' parents up towards server spans,
 * notes are linked to their outer ones, and each tree of notes is settled as one request. */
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
    buffer_free(&n->crowded);
    free(n);
}

static bool run_round(round_state *r, error *err) {
    nesting *n = r->nesting;
    assert(r->count <= ROUND_ROWS_MAX);
    buffer_clear(&n->local);
    buffer_clear(&n->crowded);
    n->round++;
    notes_take(r);
    notes_lift_parents(r);
    note **crowded = BUFFER_ITEMS(&n->crowded, note *);
    size_t count = BUFFER_COUNT(&n->crowded, note *);
    for (size_t i = 0; i < count; i++) link_by_parents(n, crowded[i]);
    for (size_t i = 0; i < count; i++) link_by_times(n, crowded[i]);
    bool ok =
        (requests_settle(r, &n->crowded) && requests_settle(r, &n->local)) || account_fail(r->memory->account, err);
    if (!n->local.failed && !n->crowded.failed && !n->scratch.failed) return ok;
    n->local.failed = n->crowded.failed = n->scratch.failed = false;
    return error_no_memory(err);
}

static bool has_only_roots(const batch *spans) {
    for (size_t i = 0; i < spans->count; i++) {
        if (span_id_is_set(&spans->records[i].parent)) return false;
    }
    return true;
}

bool nesting_apply(nesting *n, batch *spans, bool *changed, error *err) {
    bool only_roots = has_only_roots(spans), ok = true;
    mutex_lock(&n->lock);
    /* While no span has a parent, none is inside another, and notes would only cost time. */
    bool is_needless = only_roots && n->roots_in_a_row > NESTING_SPANS_MAX;
    n->roots_in_a_row = only_roots ? n->roots_in_a_row + spans->count : 0;
    for (size_t first = 0; ok && !is_needless && first < spans->count; first += ROUND_ROWS_MAX) {
        round_state r = {.nesting = n,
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
    bool has_company;
    mutex_lock(&n->lock);
    note *taken = notes_take_stored(n, project, span, &has_company);
    if (has_company) link_by_parents(n, taken);
    mutex_unlock(&n->lock);
}
