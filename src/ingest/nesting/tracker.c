#include "ingest/nesting/tracker.h"

#include "base/utf8.h"

/* Of OTLP's span flags. */
enum { FLAG_HAS_IS_REMOTE = 0x100, FLAG_IS_REMOTE = 0x200 };

/* The tables are too large for the processor's cache, so the entries of so many rows are fetched side by side. */
#define PREFETCHED_ROWS 64

/* ---- Names ---- */

void note_set_name(nesting *n, note *of, entry_name name) {
    if (name.text.len > NAME_MAX_BYTES) name.text = utf8_truncate(name.text, NAME_MAX_BYTES);
    memmove(n->names + n->name_bytes % NAME_RING_BYTES, name.text.ptr, name.text.len);
    of->name_at = n->name_bytes;
    of->name_size = (uint16_t)name.text.len;
    of->naming = (uint8_t)name.naming;
    n->name_bytes += of->name_size;
}

entry_name note_name(const nesting *n, const note *of) {
    bool is_overwritten = n->name_bytes - of->name_at > NAME_RING_BYTES - NAME_MAX_BYTES;
    if (is_overwritten) return (entry_name){SLICE(""), NAMED_BY_DEFAULT};
    return (entry_name){{n->names + of->name_at % NAME_RING_BYTES, of->name_size}, of->naming};
}

/* ---- Noting ---- */

static inline uint64_t key_of(round_state *r, const record *span) {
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

/* The ring holds notes of the current epoch and of the two before it. */
static uint8_t current_epoch(const nesting *n) { return (uint8_t)(n->next_number / (NESTING_SPANS_MAX / 2)); }

static uint8_t *awaited_slot(nesting *n, span_id id) {
    uint64_t number;
    memcpy(&number, &id, sizeof number);
    return &n->awaited[__builtin_bswap64(number) % AWAITED_SLOTS];
}

static bool may_be_awaited(nesting *n, span_id id) { return (uint8_t)(current_epoch(n) - *awaited_slot(n, id)) <= 2; }

/* Gives a note the parent of a span, which is its own or an internal one above it. */
static void take_parent(nesting *n, note *child, const record *span) {
    child->parent = span->parent;
    child->place = (uint8_t)place_of_parent(span);
    if (child->place == PARENT_LOCAL || child->place == PARENT_UNKNOWN)
        *awaited_slot(n, span->parent) = current_epoch(n);
}

static uint32_t hash_of_path(const record *span) {
    slice path = entry_path(span);
    return path.len ? (uint32_t)hash_bytes(path) | 1 : 0;
}

/* Sets what settling may change. */
static void describe(nesting *n, note *taken, const record *span, entry_name name) {
    note_set_name(n, taken, name);
    taken->failed = span->failed;
    taken->is_stream = (span->marks & MARK_STREAM) != 0;
}

static inline note *append_note(nesting *n, const note *added) {
    note *place = &n->notes[n->next_number % NESTING_SPANS_MAX];
    *place = *added;
    place->previous = *head_of(n, added->key);
    *head_of(n, added->key) = n->next_number++;
    return place;
}

/* Moves a note to the new end of the ring, and its inner notes' links with it. */
static note *renew(nesting *n, note *old) {
    note moved = *old;
    uint32_t old_number = note_number(n, old);
    chain peers = chain_of(n, moved.key);
    for (note *peer; (peer = chain_next(&peers));) {
        if (peer->is_inner && peer->outer == old_number) peer->outer = n->next_number;
    }
    old->key = ~moved.key;
    moved.are_all_apart = false; /* It now comes after notes that may not be. */
    return append_note(n, &moved);
}

/* Server spans of one scope whose parents are in other processes are different requests. A job may make thousands in
 * one trace, and knowing this spares each of them a search through the others. `latest` may be NULL. */
static bool stays_apart(const record *span, const note *latest) {
    parent_place place = place_of_parent(span);
    if (span->kind != KIND_SERVER || (place != PARENT_NONE && place != PARENT_REMOTE)) return false;
    return !latest || (latest->are_all_apart && latest->scope == (uint32_t)span->source->id.low);
}

/* A span that is sent again, perhaps because storing it failed, takes its earlier note and is settled anew. */
static note *take_note(round_state *r, const record *span, entry_name name, bool *has_company) {
    nesting *n = r->nesting;
    uint64_t key = key_of(r, span);
    chain peers = chain_of(n, key);
    note *peer = chain_next(&peers);
    bool is_apart = stays_apart(span, peer);
    *has_company = peer && !is_apart;
    for (; peer && !is_apart; peer = chain_next(&peers)) {
        if (peer->round == n->round || !span_id_equal(peer->span, span->span) || peer->start_ns != span->time_ns)
            continue;
        bool may_be_overwritten = n->next_number - note_number(n, peer) > ROUND_ROWS_MAX; /* In this round. */
        note *earlier = may_be_overwritten ? renew(n, peer) : peer;
        describe(n, earlier, span, name);
        return earlier;
    }
    note *made = append_note(n, &(note){.key = key,
                                        .span = span->span,
                                        .start_ns = span->time_ns,
                                        .end_ns = span_end_ns(span),
                                        .scope = (uint32_t)span->source->id.low,
                                        .path = hash_of_path(span),
                                        .is_internal = span->kind != KIND_SERVER,
                                        .are_all_apart = is_apart});
    take_parent(n, made, span);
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

static void prefetch_chains(round_state *r, size_t first) {
    const uint32_t *heads[PREFETCHED_ROWS];
    size_t count = 0;
    for (size_t i = first; i < MIN(first + PREFETCHED_ROWS, r->count); i++) {
        if (!takes_part(&r->rows[i])) continue;
        heads[count] = head_of(r->nesting, key_of(r, &r->rows[i]));
        __builtin_prefetch(heads[count++]);
    }
    for (size_t i = 0; i < count; i++) {
        const note *newest = note_at(r->nesting, *heads[i]);
        if (!newest) continue;
        __builtin_prefetch(&newest->key);
        __builtin_prefetch(&newest->previous);
    }
}

void notes_take(round_state *r) {
    nesting *n = r->nesting;
    for (size_t i = 0; i < r->count; i++) {
        if (i % PREFETCHED_ROWS == 0) prefetch_chains(r, i);
        const record *span = &r->rows[i];
        bool is_server = span->kind == KIND_SERVER, has_company;
        if (!takes_part(span)) continue;
        entry_name name = is_server ? (entry_name){*span->entry, span->naming} : own_name(n, span);
        note *taken = take_note(r, span, name, &has_company);
        taken->round = n->round;
        taken->row = (uint32_t)i;
        taken->effect = is_server ? COUNTS_REQUEST : COUNTS_NOTHING;
        taken->is_settled = false;
        if (has_company) BUFFER_PUSH(&n->crowded, taken);
        if (taken->place == PARENT_LOCAL) BUFFER_PUSH(&n->local, taken);
    }
}

note *notes_take_stored(nesting *n, project_id project, const record *span, bool *has_company) {
    entry_name name = own_name(n, span);
    bool is_counted = span_role_of(span) == ROLE_ENDPOINT;
    if (is_counted && !slice_equal(name.text, *span->entry)) name = (entry_name){*span->entry, NAMED_BY_SENDER};
    note *taken = take_note(&(round_state){.nesting = n, .project = project}, span, name, has_company);
    if (is_counted) taken->effect = span->marks & MARK_LATE_FAILURE ? COUNTS_FAILURE : COUNTS_REQUEST;
    return taken;
}

/* ---- Parents ---- */

/* Tells the notes whose parent is this span what lies above it. Returns whether any has a new parent. */
static bool lift_children(round_state *r, const record *span) {
    bool is_internal = span_kind_shown(span) == KIND_INTERNAL, lifted = false;
    chain peers = chain_of(r->nesting, key_of(r, span));
    for (note *child; (child = chain_next(&peers));) {
        if (!span_id_equal(child->parent, span->span) || child->place == PARENT_REMOTE) continue;
        bool expects_outer = child->place == PARENT_LOCAL && !child->is_internal && !child->is_inner;
        if (is_internal) {
            take_parent(r->nesting, child, span);
            lifted = true;
        } else {
            child->place = PARENT_REMOTE; /* The process has called itself. */
        }
        if (expects_outer && (child->place == PARENT_NONE || child->place == PARENT_REMOTE))
            note_habits(r->nesting, child)->was_alone = true;
    }
    return lifted;
}

void notes_lift_parents(round_state *r) {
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
