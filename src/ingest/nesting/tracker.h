/* tracker.h: remembers the spans that may be parts of one request. It is private to this folder.
 *
 * Each server span, and each internal one that names its request, is tracked in a ring. Tracked spans of one trace and
 * process share a key, and are found through hash chains that run from newer ones to older ones. Every function here
 * relies on the lock of the `nesting`. */
#pragma once

#include "base/mutex.h"
#include "ingest/nesting/nesting.h"
#include "model/endpoints/entry.h"

#define HEAD_BITS 17
#define AWAITED_SLOTS (1 << 18)
/* A search looks at this many spans. So two spans of one request are joined only if fewer than this many other requests
 * of their trace arrived between them. */
#define CHAIN_MAX 2048
/* This bounds the internal spans between two server spans, and the server spans inside each other. */
#define DEPTH_MAX 32
#define NAME_RING_BYTES MIB
#define NAME_MAX_BYTES KIB
#define HISTORY_SLOTS 1024

/* Where a span's parent is: nowhere, in the same process, in another, or in one that its flags do not tell. */
typedef enum { PARENT_NONE, PARENT_LOCAL, PARENT_REMOTE, PARENT_UNKNOWN } parent_place;
/* What a span adds to the figures of its endpoint. */
typedef enum { COUNTS_NOTHING, COUNTS_REQUEST, COUNTS_FAILURE } span_effect;

/* Tracked spans are numbered in order of arrival, and refer to each other by those numbers. */
typedef struct {
    uint64_t key; /* A hash of the project, the resource and the trace. */
    span_id span;
    span_id parent; /* The nearest ancestor that is not known to be an internal span. */
    int64_t start_ns, end_ns;
    uint32_t previous;    /* The number of the next span in its chain. */
    uint32_t outer;       /* The number of the span that it lies inside, if `is_inner`. */
    uint32_t round;       /* The round in which the span last came. */
    uint32_t row;         /* Its position among the rows of that round. */
    uint32_t scope;       /* A hash of its source. */
    uint32_t inner_scope; /* The `scope` of the server span inside it, if it `has_inner`. */
    uint32_t path;        /* A hash of its URL's path, or 0 if it has none. */
    uint32_t name_at;     /* How many bytes the ring of names had taken before this name. */
    uint16_t name_size;
    uint8_t place, naming, effect; /* A parent_place, a span_naming and a span_effect. */
    bool is_internal, failed, is_stream;
    bool is_inner, has_inner, has_internal;
    bool are_all_apart; /* No span of its key, up to this one, can lie inside another: see stays_apart. */
    bool is_waiting;    /* It is counted among the `waiting` of its scope's history. */
    bool is_resolved;   /* Its request has been resolved in this round. */
} tracked_span;

/* What has been seen of one source's server spans that have a local parent. */
typedef struct {
    uint32_t scope;
    uint8_t waiting;       /* How many are waiting for an outer span to count their request. */
    bool had_better_outer; /* One lay in a server span with a better name. */
    bool was_alone;        /* One lay in no server span. */
} scope_history;

struct nesting {
    mutex lock;                              /* Guards all that follows. */
    uint32_t next_number, round, name_bytes; /* All three wrap around. */
    size_t roots_in_a_row;
    buffer scratch;
    buffer local;      /* Points to the tracked spans of this round that have a local parent. */
    buffer with_peers; /* Points to those of this round that share their key with an older one. */
    scope_history histories[HISTORY_SLOTS];
    /* For each hash of a span id, when a tracked span last named that id as its parent. Time is counted in epochs of
     * half the ring. A span whose id nobody has named lately needs no search for its children. */
    uint8_t awaited[AWAITED_SLOTS];
    uint32_t heads[1 << HEAD_BITS]; /* The number of the newest span in each chain. */
    tracked_span ring[NESTING_SPANS_MAX];
    char names[NAME_RING_BYTES + NAME_MAX_BYTES];
};

/* A round is some rows of a batch, so few that the ring holds them all beside as many older spans. */
typedef struct {
    nesting *nesting;
    project_id project;
    record *rows;
    size_t count;
    arena *memory;
    bool changed;
    const source *source; /* The source of the latest row. */
    uint64_t process;     /* The hash of that source's project and resource. */
} nesting_round;

#define ROUND_ROWS_MAX (NESTING_SPANS_MAX / 2)

/* Returns the span with this number, or NULL if the ring has overwritten it. */
static inline tracked_span *tracker_at(nesting *n, uint32_t number) {
    return n->next_number - number - 1 < NESTING_SPANS_MAX ? &n->ring[number % NESTING_SPANS_MAX] : NULL;
}

static inline uint32_t tracker_number(const nesting *n, const tracked_span *of) {
    uint32_t newest = n->next_number - 1;
    return newest - (newest - (uint32_t)(of - n->ring)) % NESTING_SPANS_MAX;
}

static inline uint32_t *tracker_head(nesting *n, uint64_t key) { return &n->heads[key >> (64 - HEAD_BITS)]; }

/* Goes through the tracked spans with one key, the newest first. */
typedef struct {
    nesting *nesting;
    uint64_t key;
    uint32_t next;
    unsigned steps;
} tracker_chain;

static inline tracker_chain tracker_chain_of(nesting *n, uint64_t key) {
    return (tracker_chain){.nesting = n, .key = key, .next = *tracker_head(n, key)};
}

static inline tracked_span *tracker_chain_next(tracker_chain *c) {
    while (c->steps++ < CHAIN_MAX) {
        tracked_span *at = tracker_at(c->nesting, c->next);
        if (!at) break;
        c->next = at->previous;
        if (at->key == c->key) return at;
    }
    return NULL;
}

static inline tracked_span *tracker_outermost(nesting *n, tracked_span *of) {
    for (unsigned depth = 0; of->is_inner && depth < DEPTH_MAX && tracker_at(n, of->outer); depth++)
        of = tracker_at(n, of->outer);
    return of;
}

/* Returns the history of a span's scope. It starts afresh if another scope has had its slot. */
static inline scope_history *tracker_history(nesting *n, const tracked_span *of) {
    scope_history *slot = &n->histories[of->scope % HISTORY_SLOTS];
    if (slot->scope != of->scope) *slot = (scope_history){.scope = of->scope};
    return slot;
}

/* Of two names for one request, the one with the higher rank is the better. */
static inline int tracker_name_rank(const tracked_span *named) {
    static const int ranks[] = {[NAMED_BY_DEFAULT] = 0, [NAMED_BY_SENDER] = 1, [NAMED_BY_PATH] = 1,
                                [NAMED_UNMATCHED] = 2,  [NAMED_BY_ROUTE] = 3,  [NAMED_BY_OPERATION] = 4};
    return ranks[named->naming];
}

/* Copies the name into the ring of names, cut to NAME_MAX_BYTES. */
void tracker_set_name(nesting *n, tracked_span *of, entry_name name);
/* The name is empty once the ring of names has gone round. */
entry_name tracker_name(const nesting *n, const tracked_span *of);

/* Tracks the spans of a round, and adds them to the lists `local` and `with_peers` where they belong. */
void tracker_add_round(nesting_round *r);
/* Where a tracked span's parent is one of the round's spans, but no server span, replaces it with that one's parent.
 * This is repeated, so that a tracked span ends up pointing to the server span above it. */
void tracker_lift_parents(nesting_round *r);
/* Tracks a span that is stored already. `*has_peers` says whether an older span may belong to its request. */
tracked_span *tracker_add_stored(nesting *n, project_id project, const record *span, bool *has_peers);
