#include "store/newest.h"

/* Rules out all that is later than the time, or else all that is earlier. */
static void bound(newest *n, bool later, int64_t time_ns) {
    if (later && time_ns < n->to_ns) n->to_ns = time_ns + 1;
    if (!later && time_ns > n->from_ns) n->from_ns = time_ns;
}

newest newest_for(const record_spec *spec, const scan *s) {
    newest n = {.spec = spec,
                .oldest_first = record_spec_is_oldest_first(spec),
                .from_ns = s->from_ns,
                .to_ns = s->to_ns,
                .heap.account = s->memory};
    bound(&n, !n.oldest_first, spec->start.time_ns);
    return n;
}

void newest_add(newest *n, newest_candidate candidate) {
    size_t size = BUFFER_COUNT(&n->heap, newest_candidate), at = 0;
    bool grows = size < n->spec->limit;
    if (grows && !BUFFER_PUSH(&n->heap, candidate)) return;
    newest_candidate *heap = BUFFER_ITEMS(&n->heap, newest_candidate);
    if (grows) {
        for (at = size; at > 0 && newest_is_past(n, candidate.position, heap[(at - 1) / 2].position); at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
    }
    for (size_t child = 1; !grows && child < size; child = 2 * at + 1) {
        if (child + 1 < size && newest_is_past(n, heap[child + 1].position, heap[child].position)) child++;
        if (!newest_is_past(n, heap[child].position, candidate.position)) break;
        heap[at] = heap[child];
        at = child;
    }
    heap[at] = candidate;
    if (newest_is_full(n)) bound(n, n->oldest_first, heap->position.time_ns);
}
