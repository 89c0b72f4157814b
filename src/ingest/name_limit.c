/* The names of a service form a tree, whose nodes are kept by the hash of the way to them. A node takes its first
 * children as they come. A later one must earn its place by being asked for again, and each further place costs more
 * requests. So a real endpoint still gets in among endless paths that are each asked for a few times. */
#include "ingest/name_limit.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mutex.h"
#include "base/table.h"
#include "model/endpoints/entry.h"
#include "model/endpoints/path_template.h"

#define NODES_MAX 50000
/* A service's nodes stay well below the 5,000 names that a summary keeps of it. */
#define SERVICE_NODES_FREE 1500
#define SERVICE_NODES_MAX 3000
#define HITS_FOR_FIRST_PLACE 3
#define PLACES_PER_FURTHER_HIT 4
#define CANDIDATE_SLOTS 16384
/* The tree is emptied this often, so that words which are no longer used give up their places. */
#define FORGET_AFTER_NS DAY_NS

typedef struct {
    char separator;
    uint16_t children_free, children_max;
    slice placeholder;
} name_kind;

static const name_kind paths = {
    .separator = '/', .children_free = 50, .children_max = 250, .placeholder = SLICE_INIT(PATH_PLACEHOLDER)};
static const name_kind operations = {
    .separator = ' ', .children_free = 300, .children_max = 700, .placeholder = SLICE_INIT("(other)")};

typedef struct {
    uint16_t children;
    uint16_t descendants; /* Only a service's node counts these. */
} node;

/* A word that has no place yet. */
typedef struct {
    uint32_t check;
    uint32_t hits;
} candidate;

struct name_limit {
    mutex lock; /* Guards all that follows. */
    table nodes;
    int64_t forget_ns;
    candidate candidates[CANDIDATE_SLOTS];
};

name_limit *name_limit_create(void) {
    name_limit *l = calloc(1, sizeof *l);
    if (!l) return NULL;
    mutex_init(&l->lock);
    table_init(&l->nodes, sizeof(node), NULL);
    return l;
}

void name_limit_destroy(name_limit *l) {
    if (!l) return;
    mutex_destroy(&l->lock);
    table_free(&l->nodes);
    free(l);
}

/* One name on its way down the tree. */
typedef struct {
    name_limit *limit;
    const name_kind *kind;
    bool counts_hits;
    node *service, *at;
    uint64_t hash; /* The hash of the way to `at`. */
} descent;

/* Another word in the same slot takes a hit away, so a frequent one outlasts many rare ones. */
static uint32_t count_hit(name_limit *l, uint64_t hash) {
    candidate *c = &l->candidates[hash % CANDIDATE_SLOTS];
    uint32_t check = (uint32_t)(hash >> 32);
    if (c->check == check) return ++c->hits;
    if (c->hits > 1) {
        c->hits--;
    } else {
        *c = (candidate){check, 1};
    }
    return 1;
}

static bool earns_place(const descent *d, uint64_t hash) {
    unsigned children = d->at->children, free = d->kind->children_free;
    if (children < free && d->service->descendants < SERVICE_NODES_FREE) return true;
    if (children >= d->kind->children_max || !d->counts_hits) return false;
    unsigned earned = children > free ? children - free : 0;
    return count_hit(d->limit, hash) >= HITS_FOR_FIRST_PLACE + earned / PLACES_PER_FURTHER_HIT;
}

/* Goes down to the child for `word`, if there is one or it may be made. */
static bool descend(descent *d, slice word) {
    table *nodes = &d->limit->nodes;
    uint64_t hash = hash_seeded(word, d->hash);
    node *child = table_find(nodes, SLICE_OF_OBJECT(hash));
    if (!child) {
        bool is_within_bounds = d->service->descendants < SERVICE_NODES_MAX && table_count(nodes) < NODES_MAX;
        if (!is_within_bounds) return false;
        if (!slice_equal(word, d->kind->placeholder) && !earns_place(d, hash)) return false;
        child = table_upsert(nodes, SLICE_OF_OBJECT(hash), NULL);
        if (!child) return false;
        d->at->children++;
        d->service->descendants++;
    }
    d->at = child;
    d->hash = hash;
    return true;
}

/* Replaces what `out` held with the name that the span's endpoint may have. */
static void limit_name(name_limit *l, project_id project, const record *span, bool counts_hits, buffer *out) {
    descent d = {.limit = l, .kind = span->naming == NAMED_BY_PATH ? &paths : &operations, .counts_hits = counts_hits};
    d.hash = hash_seeded(span->source->service, (uint64_t)project << 8 | span->naming);
    if (table_count(&l->nodes) < NODES_MAX) {
        d.service = table_upsert(&l->nodes, SLICE_OF_OBJECT(d.hash), NULL);
    } else {
        d.service = table_find(&l->nodes, SLICE_OF_OBJECT(d.hash));
    }
    d.at = d.service;
    buffer_clear(out);
    slice rest = *span->entry;
    for (slice word; slice_next(&rest, d.kind->separator, &word);) {
        bool is_last = word.ptr + word.len == span->entry->ptr + span->entry->len;
        if (d.at && descend(&d, word)) {
            buffer_append(out, word);
        } else if (d.at && descend(&d, d.kind->placeholder)) {
            buffer_append(out, d.kind->placeholder);
        } else {
            buffer_text(out, PATH_REST);
            return;
        }
        if (!is_last) buffer_byte(out, d.kind->separator);
    }
}

static bool is_named_by_client(const record *span) {
    return (span->naming == NAMED_BY_PATH || span->naming == NAMED_BY_OPERATION) &&
           span_role_of(span) == ROLE_ENDPOINT && entry_may_change(span);
}

static void forget_if_due(name_limit *l, int64_t now_ns) {
    assert(mutex_is_held(&l->lock));
    if (now_ns < l->forget_ns && table_count(&l->nodes) < NODES_MAX) return;
    table_free(&l->nodes);
    memset(l->candidates, 0, sizeof l->candidates);
    l->forget_ns = now_ns + FORGET_AFTER_NS;
}

/* The whole batch is counted first, so that a word that earns its place has it in all the batch's spans. */
static bool limit_names(name_limit *l, batch *spans, record *first, bool *changed, error *err) {
    assert(mutex_is_held(&l->lock));
    const record *end = spans->records + spans->count;
    buffer name = {0};
    for (const record *span = first; span < end; span++) {
        if (is_named_by_client(span)) limit_name(l, spans->project, span, true, &name);
    }
    bool ok = true;
    for (record *span = first; ok && span < end; span++) {
        if (!is_named_by_client(span)) continue;
        limit_name(l, spans->project, span, false, &name);
        if (slice_equal(buffer_slice(&name), *span->entry)) continue;
        span->marks |= MARK_IN_CONTEXT;
        *changed = true;
        if (!entry_rename(span, buffer_slice(&name), &spans->memory)) ok = account_fail(spans->memory.account, err);
    }
    ok = ok && buffer_ok(&name, err);
    buffer_free(&name);
    return ok;
}

bool name_limit_apply(name_limit *l, batch *spans, int64_t now_ns, bool *changed, error *err) {
    size_t first = 0;
    while (first < spans->count && !is_named_by_client(&spans->records[first])) first++;
    if (first == spans->count) return true;
    mutex_lock(&l->lock);
    forget_if_due(l, now_ns);
    bool ok = limit_names(l, spans, &spans->records[first], changed, err);
    mutex_unlock(&l->lock);
    return ok;
}
