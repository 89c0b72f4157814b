#include "ingest/nesting/tracker.h"

#include "base/utf8.h"

/* These are bits of OTLP's span flags. */
enum { FLAG_HAS_IS_REMOTE = 0x100, FLAG_IS_REMOTE = 0x200 };

/* The tables are too large for the processor's cache, so the entries of so many rows are fetched side by side. */
#define PREFETCHED_ROWS 64

/* ---- Names ---- */

void tracker_set_name(nesting *n, tracked_span *of, entry_name name) {
    if (name.text.len > NAME_MAX_BYTES) name.text = utf8_truncate(name.text, NAME_MAX_BYTES);
    memmove(n->names + n->name_bytes % NAME_RING_BYTES, name.text.ptr, name.text.len);
    of->name_at = n->name_bytes;
    of->name_size = (uint16_t)name.text.len;
    of->naming = (uint8_t)name.naming;
    n->name_bytes += of->name_size;
}

entry_name tracker_name(const nesting *n, const tracked_span *of) {
    bool is_overwritten = n->name_bytes - of->name_at > NAME_RING_BYTES - NAME_MAX_BYTES;
    if (is_overwritten) return (entry_name){SLICE(""), NAMED_BY_DEFAULT};
    return (entry_name){{n->names + of->name_at % NAME_RING_BYTES, of->name_size}, of->naming};
}

/* ---- Tracking ---- */

static inline uint64_t key_of(nesting_round *r, const record *span) {
    if (UNLIKELY(span->source != r->source)) {
        r->source = span->source;
        r->process = hash_seeded(span->source->resource, r->project);
    }
    return hash_seeded(SLICE_OF_OBJECT(span->trace), r->process);
}

static parent_place place_of_parent(const record *span) {
    if (!span_id_is_set(&span->parent)) return PARENT_NONE;
    if (!(span->flags & FLAG_HAS_IS_REMOTE)) return PARENT_UNKNOWN;
    return span->flags & FLAG_IS_REMOTE ? PARENT_REMOTE : PARENT_LOCAL;
}

/* The ring holds spans of the current epoch and of the two before it. */
static uint8_t current_epoch(const nesting *n) { return (uint8_t)(n->next_number / (NESTING_SPANS_MAX / 2)); }

static uint8_t *awaited_slot(nesting *n, span_id id) {
    uint64_t number;
    memcpy(&number, &id, sizeof number);
    return &n->awaited[__builtin_bswap64(number) % AWAITED_SLOTS];
}

static bool may_be_awaited(nesting *n, span_id id) { return (uint8_t)(current_epoch(n) - *awaited_slot(n, id)) <= 2; }

/* Gives `child` the parent of `span`, which is either the child itself or an internal span above it. */
static void set_parent(nesting *n, tracked_span *child, const record *span) {
    child->parent = span->parent;
    child->place = (uint8_t)place_of_parent(span);
    if (child->place == PARENT_LOCAL || child->place == PARENT_UNKNOWN)
        *awaited_slot(n, span->parent) = current_epoch(n);
}

static uint32_t hash_of_path(const record *span) {
    slice path = entry_path(span);
    return path.len ? (uint32_t)hash_bytes(path) | 1 : 0;
}

/* Sets what resolving a request may change. */
static void describe(nesting *n, tracked_span *tracked, const record *span, entry_name name) {
    tracker_set_name(n, tracked, name);
    tracked->failed = span->failed;
    tracked->is_stream = (span->marks & MARK_STREAM) != 0;
}

static inline tracked_span *append(nesting *n, const tracked_span *added) {
    tracked_span *place = &n->ring[n->next_number % NESTING_SPANS_MAX];
    *place = *added;
    place->previous = *tracker_head(n, added->key);
    *tracker_head(n, added->key) = n->next_number++;
    return place;
}

/* Moves a span to the new end of the ring, and updates the links of the spans inside it. */
static tracked_span *move_to_front(nesting *n, tracked_span *old) {
    tracked_span moved = *old;
    uint32_t old_number = tracker_number(n, old);
    tracker_chain peers = tracker_chain_of(n, moved.key);
    for (tracked_span *peer; (peer = tracker_chain_next(&peers));) {
        if (peer->is_inner && peer->outer == old_number) peer->outer = n->next_number;
    }
    old->key = ~moved.key;
    moved.are_all_apart = false; /* It now comes after spans that may not be. */
    return append(n, &moved);
}

/* Server spans of one scope whose parents are in other processes are different requests. A job may make thousands in
 * one trace, and knowing this spares each of them a search through the others. `latest` may be NULL. */
static bool stays_apart(const record *span, const tracked_span *latest) {
    parent_place place = place_of_parent(span);
    if (span->kind != KIND_SERVER || (place != PARENT_NONE && place != PARENT_REMOTE)) return false;
    return !latest || (latest->are_all_apart && latest->scope == (uint32_t)span->source->id.low);
}

/* A span that is sent again, perhaps because storing it failed, takes its earlier place in the ring and is resolved
 * anew. */
static tracked_span *track(nesting_round *r, const record *span, entry_name name, bool *has_peers) {
    nesting *n = r->nesting;
    uint64_t key = key_of(r, span);
    tracker_chain peers = tracker_chain_of(n, key);
    tracked_span *peer = tracker_chain_next(&peers);
    bool is_apart = stays_apart(span, peer);
    *has_peers = peer && !is_apart;
    for (; peer && !is_apart; peer = tracker_chain_next(&peers)) {
        if (peer->round == n->round || !span_id_equal(peer->span, span->span) || peer->start_ns != span->time_ns)
            continue;
        bool may_be_overwritten = n->next_number - tracker_number(n, peer) > ROUND_ROWS_MAX; /* In this round. */
        tracked_span *earlier = peer;
        if (may_be_overwritten) earlier = move_to_front(n, peer);
        describe(n, earlier, span, name);
        return earlier;
    }
    tracked_span *made = append(n, &(tracked_span){.key = key,
                                                   .span = span->span,
                                                   .start_ns = span->time_ns,
                                                   .end_ns = span_end_ns(span),
                                                   .scope = (uint32_t)span->source->id.low,
                                                   .path = hash_of_path(span),
                                                   .is_internal = span->kind != KIND_SERVER,
                                                   .are_all_apart = is_apart});
    set_parent(n, made, span);
    describe(n, made, span, name);
    return made;
}

/* The name that a span gives its request, whatever has become of its `entry`. */
static entry_name own_name(nesting *n, const record *span) {
    convention_values known;
    conventions_collect(span, &known);
    if (span->kind != KIND_SERVER && entry_has_operation(&known))
        return (entry_name){entry_operation(&known, &n->scratch), NAMED_BY_OPERATION};
    return entry_name_of(span, &known, &n->scratch);
}

static bool takes_part(const record *span) {
    if (span->kind != KIND_SERVER) return !span->entry && span->naming != NAMED_BY_DEFAULT;
    return !(span->marks & MARK_IN_CONTEXT) && entry_may_change(span);
}

static void prefetch_chains(nesting_round *r, size_t first) {
    const uint32_t *heads[PREFETCHED_ROWS];
    size_t count = 0;
    for (size_t i = first; i < MIN(first + PREFETCHED_ROWS, r->count); i++) {
        if (!takes_part(&r->rows[i])) continue;
        heads[count] = tracker_head(r->nesting, key_of(r, &r->rows[i]));
        __builtin_prefetch(heads[count++]);
    }
    for (size_t i = 0; i < count; i++) {
        const tracked_span *newest = tracker_at(r->nesting, *heads[i]);
        if (!newest) continue;
        __builtin_prefetch(&newest->key);
        __builtin_prefetch(&newest->previous);
    }
}

void tracker_add_round(nesting_round *r) {
    nesting *n = r->nesting;
    assert(mutex_is_held(&n->lock));
    for (size_t i = 0; i < r->count; i++) {
        if (i % PREFETCHED_ROWS == 0) prefetch_chains(r, i);
        const record *span = &r->rows[i];
        bool is_server = span->kind == KIND_SERVER;
        bool has_peers;
        if (!takes_part(span)) continue;
        entry_name name = is_server ? (entry_name){*span->entry, span->naming} : own_name(n, span);
        tracked_span *tracked = track(r, span, name, &has_peers);
        tracked->round = n->round;
        tracked->row = (uint32_t)i;
        tracked->effect = is_server ? COUNTS_REQUEST : COUNTS_NOTHING;
        tracked->is_resolved = false;
        if (has_peers) BUFFER_PUSH(&n->with_peers, tracked);
        if (tracked->place == PARENT_LOCAL) BUFFER_PUSH(&n->local, tracked);
    }
}

tracked_span *tracker_add_stored(nesting *n, project_id project, const record *span, bool *has_peers) {
    assert(mutex_is_held(&n->lock));
    entry_name name = own_name(n, span);
    bool is_counted = span_role_of(span) == ROLE_ENDPOINT;
    if (is_counted && !slice_equal(name.text, *span->entry)) name = (entry_name){*span->entry, NAMED_BY_SENDER};
    tracked_span *tracked = track(&(nesting_round){.nesting = n, .project = project}, span, name, has_peers);
    if (is_counted) tracked->effect = span->marks & MARK_LATE_FAILURE ? COUNTS_FAILURE : COUNTS_REQUEST;
    return tracked;
}

/* ---- Parents ---- */

/* Tells the tracked spans whose parent is this span what lies above it. Returns whether any has a new parent. */
static bool lift_children(nesting_round *r, const record *span) {
    bool is_internal = span_kind_shown(span) == KIND_INTERNAL, lifted = false;
    tracker_chain peers = tracker_chain_of(r->nesting, key_of(r, span));
    for (tracked_span *child; (child = tracker_chain_next(&peers));) {
        if (!span_id_equal(child->parent, span->span) || child->place == PARENT_REMOTE) continue;
        bool expects_outer = child->place == PARENT_LOCAL && !child->is_internal && !child->is_inner;
        if (is_internal) {
            set_parent(r->nesting, child, span);
            lifted = true;
        } else {
            child->place = PARENT_REMOTE; /* The process has called itself. */
        }
        if (expects_outer && (child->place == PARENT_NONE || child->place == PARENT_REMOTE))
            tracker_history(r->nesting, child)->was_alone = true;
    }
    return lifted;
}

void tracker_lift_parents(nesting_round *r) {
    assert(mutex_is_held(&r->nesting->lock));
    bool lifted = true;
    for (unsigned depth = 0; lifted && depth < DEPTH_MAX; depth++) {
        lifted = false;
        for (size_t i = 0; i < r->count; i++) {
            const record *span = &r->rows[i];
            if (i + PREFETCHED_ROWS < r->count)
                __builtin_prefetch(awaited_slot(r->nesting, span[PREFETCHED_ROWS].span));
            if (span->kind != KIND_SERVER && may_be_awaited(r->nesting, span->span)) lifted |= lift_children(r, span);
        }
    }
}
