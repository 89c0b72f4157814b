/* groups.h: sorts a segment's spans or logs into classes, and writes each class's aggregates into the summary. */
#pragma once

#include "store/segment/summary.h"
#include "store/segment/write/dimensions.h"

#define CLASS_CACHE_BITS 14

typedef struct {
    uint32_t number;
    uint32_t traits;
    uint32_t rows;
} draft_class;

/* What decides a row's class. Rows that are alike by these addresses are of one class, but others may be too. */
typedef struct {
    const source *source;
    const slice *name, *entry;
    split_codes codes;
    uint32_t traits;
    uint32_t number; /* In the cache: the class's. Otherwise: where in the cache to look. */
} class_like;

typedef struct {
    draft *draft;
    table classes; /* By source, traits, names and codes. */
    table names;   /* By service and name: those that classes may have. */
    table quotas;  /* By service: how many those are. */
    buffer key, listed;
    buffer codes;   /* The split_codes of each. */
    buffer sources; /* The number of each one's source, as a uint32_t. */
    class_like cache[1 << CLASS_CACHE_BITS][2];
} classifier;

/* Of a class whose names are kept. */
static inline uint32_t class_traits(const record *row, signal_kind signal) {
    if (signal != SIGNAL_SPANS) return row->severity;
    return row->kind | row->status_code << 3 | row->failed * TRAIT_FAILED | (row->entry ? TRAIT_ENTRY : 0) |
           row->marks << TRAIT_MARKS_SHIFT;
}

/* A class's entry in the summary's list, which also tells it from all others. It replaces what `out` held. */
slice class_encode(buffer *out, signal_kind signal, uint32_t source_number, uint64_t traits, slice name, slice entry);

void classifier_init(classifier *c, draft *d);
void classifier_free(classifier *c);

/* The two halves of finding a row's class: the first starts a read of memory that the second needs. */
class_like classifier_ask(const classifier *c, const record *row, split_codes codes);
/* False without memory. */
bool classifier_find(classifier *c, const class_like *group_key, uint32_t *number);

static inline uint32_t classifier_source(const classifier *c, uint32_t number) {
    return BUFFER_ITEMS(&c->sources, uint32_t)[number];
}

/* Each array has an item for each of the draft's rows; `durations_ns` is NULL for logs, and is overwritten. */
bool classifier_write(classifier *c, const uint32_t *class_of, int64_t *durations_ns, void *room, error *err);
#define CLASSIFIER_ROOM_PER_ROW 16
