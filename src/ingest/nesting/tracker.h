/* tracker.h: what is remembered of the spans that may be parts of one request.
 *
 * Each server span, and each internal one that names its request, leaves a note in a ring. Notes of one trace and
 * process share a key, and are found through hash chains that run from newer notes to older ones. */
#pragma once

#include "base/mutex.h"
#include "ingest/nesting/nesting.h"
#include "model/endpoints/entry.h"

#define HEAD_BITS 17
#define AWAITED_SLOTS (1 << 18)
/* A search looks at so many notes. That is as many requests of one trace as may lie between two spans of a request. */
#define CHAIN_MAX 2048
/* Internal spans between two server spans, and server spans inside each other. */
#define DEPTH_MAX 32
#define NAME_RING_BYTES MIB
#define NAME_MAX_BYTES KIB
#define HABIT_SLOTS 1024

typedef enum { PARENT_NONE, PARENT_LOCAL, PARENT_REMOTE, PARENT_UNKNOWN } parent_place;
typedef enum { COUNTS_NOTHING, COUNTS_REQUEST, COUNTS_FAILURE } note_effect;

typedef struct {
    uint64_t key;
    span_id span;
    span_id parent; /* The nearest ancestor that is not known to be an internal span. */
    int64_t start_ns, end_ns;
    uint32_t previous;    /* The number of the next note in its chain. */
    uint32_t outer;       /* The number of the note that it is linked to, if `is_inner`. */
    uint32_t round;       /* That in which its span last came, */
    uint32_t row;         /* and where in the batch. */
    uint32_t scope;       /* A hash, like the next two. */
    uint32_t inner_scope; /* If it `has_inner`. */
    uint32_t path;        /* 0 if the span has none. */
    uint32_t name_at;     /* How many bytes the ring of names had taken before this name. */
    uint16_t name_size;
    uint8_t place, naming, effect; /* A parent_place, a span_naming and a note_effect. */
    bool is_internal, failed, is_stream;
    bool is_inner, has_inner, has_internal;
    bool are_all_apart; /* No note of its key, up to this one, can lie inside another: see stays_apart. */
    bool is_waiting;    /* It is among the `waiting` of its source's habits. */
    bool is_settled;    /* In this round. */
} note;

/* What has been seen of a source's server spans that have a local parent. */
typedef struct {
    uint32_t scope;
    uint8_t waiting;
    bool was_outnamed; /* One lay in a server span with a better name. */
    bool was_alone;    /* One lay in no server span. */
} habits;

struct nesting {
    mutex lock;
    uint32_t next_number, round, name_bytes; /* All three wrap around. */
    size_t roots_in_a_row;
    buffer scratch;
    buffer local;   /* The notes of this round that have a local parent. */
    buffer crowded; /* Those of this round that share their key with an older one. */
    habits habits[HABIT_SLOTS];
    /* By a span id: the epoch in which a note last had such a parent. It spares most other spans a search. */
    uint8_t awaited[AWAITED_SLOTS];
    uint32_t heads[1 << HEAD_BITS];
    note notes[NESTING_SPANS_MAX];
    char names[NAME_RING_BYTES + NAME_MAX_BYTES];
};

/* Some rows of a batch, so few that the ring holds all their notes beside as many older ones. */
typedef struct {
    nesting *nesting;
    project_id project;
    record *rows;
    size_t count;
    arena *memory;
    bool changed;
    const source *source; /* The latest, with the hash of its project and resource. */
    uint64_t process;
} round_state;

#define ROUND_ROWS_MAX (NESTING_SPANS_MAX / 2)

/* NULL if it has been forgotten. */
static inline note *note_at(nesting *n, uint32_t number) {
    return n->next_number - number - 1 < NESTING_SPANS_MAX ? &n->notes[number % NESTING_SPANS_MAX] : NULL;
}

static inline uint32_t note_number(const nesting *n, const note *of) {
    uint32_t newest = n->next_number - 1;
    return newest - (newest - (uint32_t)(of - n->notes)) % NESTING_SPANS_MAX;
}

static inline uint32_t *head_of(nesting *n, uint64_t key) { return &n->heads[key >> (64 - HEAD_BITS)]; }

/* Goes through the notes with one key, the newest first. */
typedef struct {
    nesting *nesting;
    uint64_t key;
    uint32_t next;
    unsigned steps;
} chain;

static inline chain chain_of(nesting *n, uint64_t key) {
    return (chain){.nesting = n, .key = key, .next = *head_of(n, key)};
}

static inline note *chain_next(chain *c) {
    for (note *at; c->steps++ < CHAIN_MAX && (at = note_at(c->nesting, c->next));) {
        c->next = at->previous;
        if (at->key == c->key) return at;
    }
    return NULL;
}

static inline note *note_outermost(nesting *n, note *of) {
    for (unsigned depth = 0; of->is_inner && depth < DEPTH_MAX && note_at(n, of->outer); depth++)
        of = note_at(n, of->outer);
    return of;
}

static inline habits *note_habits(nesting *n, const note *of) {
    habits *slot = &n->habits[of->scope % HABIT_SLOTS];
    if (slot->scope != of->scope) *slot = (habits){.scope = of->scope};
    return slot;
}

static inline int note_merit(const note *named) {
    static const int merits[] = {[NAMED_BY_DEFAULT] = 0, [NAMED_BY_SENDER] = 1, [NAMED_BY_PATH] = 1,
                                 [NAMED_UNMATCHED] = 2,  [NAMED_BY_ROUTE] = 3,  [NAMED_BY_OPERATION] = 4};
    return merits[named->naming];
}

void note_set_name(nesting *n, note *of, entry_name name);
/* It is empty once the ring of names has gone round. */
entry_name note_name(const nesting *n, const note *of);

/* Notes the spans of a round, and lists those notes that are `local` or `crowded`. */
void notes_take(round_state *r);
/* Leads the parents of notes up through the round's internal spans, towards server spans. */
void notes_lift_parents(round_state *r);
/* Notes a span that is stored already. `*has_company` says whether an older note may belong to its request. */
note *notes_take_stored(nesting *n, project_id project, const record *span, bool *has_company);
