#include "store/newest.h"

static void rule_out_after(newest *n, int64_t time_ns) {
    if (time_ns < n->to_ns) n->to_ns = time_ns + 1;
}

static void rule_out_before(newest *n, int64_t time_ns) { n->from_ns = MAX(n->from_ns, time_ns); }

newest newest_for(const record_spec *spec, const scan *s) {
    newest n = {.spec = spec,
                .oldest_first = record_spec_is_oldest_first(spec),
                .from_ns = s->from_ns,
                .to_ns = s->to_ns,
                .heap.account = s->memory};
    if (n.oldest_first) {
        rule_out_before(&n, spec->start.time_ns);
    } else {
        rule_out_after(&n, spec->start.time_ns);
    }
    return n;
}

/* Moves the last candidate up to where it belongs. */
static void sift_up(newest *n) {
    newest_candidate *heap = BUFFER_ITEMS(&n->heap, newest_candidate);
    size_t at = BUFFER_COUNT(&n->heap, newest_candidate) - 1;
    newest_candidate moving = heap[at];
    while (at > 0) {
        size_t parent = (at - 1) / 2;
        if (!newest_is_past(n, moving.position, heap[parent].position)) break;
        heap[at] = heap[parent];
        at = parent;
    }
    heap[at] = moving;
}

/* Drops the top of the heap, and moves a candidate down from there to where it belongs. */
static void replace_farthest(newest *n, newest_candidate moving) {
    newest_candidate *heap = BUFFER_ITEMS(&n->heap, newest_candidate);
    size_t size = BUFFER_COUNT(&n->heap, newest_candidate), at = 0;
    for (size_t child = 1; child < size; child = 2 * at + 1) {
        if (child + 1 < size && newest_is_past(n, heap[child + 1].position, heap[child].position)) child++;
        if (!newest_is_past(n, heap[child].position, moving.position)) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = moving;
}

void newest_add(newest *n, newest_candidate candidate) {
    if (newest_is_full(n)) {
        replace_farthest(n, candidate);
    } else {
        if (!BUFFER_PUSH(&n->heap, candidate)) return;
        sift_up(n);
        if (!newest_is_full(n)) return;
    }
    int64_t farthest_ns = BUFFER_ITEMS(&n->heap, newest_candidate)->position.time_ns;
    if (n->oldest_first) {
        rule_out_after(n, farthest_ns);
    } else {
        rule_out_before(n, farthest_ns);
    }
}
