/* groups.h: sorts a segment's spans or logs into groups, and writes each group's aggregates into the
 * summary's levels. */
#pragma once

#include "store/segment/write/builder.h"
#include "store/segment/write/dimensions.h"

#define GROUP_CACHE_BITS 14
/* The scratch memory that grouper_write needs. */
#define GROUPER_SCRATCH_PER_ROW 16

/* What decides a row's group, with texts by their addresses. Rows with equal probes are of one group, but rows with
 * different ones may be too. */
typedef struct {
    const source *source;
    const slice *name, *entry;
    dimension_codes codes;
    uint32_t traits;
    uint32_t number; /* In the cache this is the group's number. Elsewhere it is the slot of the cache to look in. */
} group_probe;

typedef struct {
    segment_builder *builder;
    table groups;   /* By source, traits, names and codes, in order of their numbers. */
    table names;    /* By service and name: the names that are kept. */
    table quotas;   /* By service: how many of its names are kept. */
    buffer key;     /* Scratch memory for a key of those tables. */
    buffer listed;  /* Each group's entry for the summary. */
    buffer codes;   /* Each group's dimension_codes. */
    buffer sources; /* The number of each group's source, as a uint32_t. */
    group_probe cache[1 << GROUP_CACHE_BITS][2];
} grouper;

void grouper_init(grouper *g, segment_builder *b);
void grouper_free(grouper *g);

/* Finding a row's group takes two steps. This one starts a read of memory, so call grouper_find some rows later. */
group_probe grouper_probe(const grouper *g, const record *row, dimension_codes codes);
/* Sets the number of the row's group, which it adds if it is new. Returns false without memory. */
bool grouper_find(grouper *g, const group_probe *probe, uint32_t *number);

/* Returns the number of a group's source. */
static inline uint32_t grouper_source(const grouper *g, uint32_t number) {
    return BUFFER_ITEMS(&g->sources, uint32_t)[number];
}

/* Puts the groups and their levels into the summary. `group_of` and `durations_ns` have an item for each of the
 * builder's rows. The durations are overwritten, and are NULL for logs. */
bool grouper_write(grouper *g, const uint32_t *group_of, int64_t *durations_ns, void *scratch, error *err);
