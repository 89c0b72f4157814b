/* dimensions.h: chooses the attribute keys by which a segment's groups differ too, so that the summary can answer a
 * filter on one of them.
 *
 * They are the keys that add few groups, judging by a sample of the rows: a status code, or a route that the span's
 * name implies. */
#pragma once

#include "store/segment/write/builder.h"
#include "store/segment/write/keys.h"

#define DIMENSION_CACHE_BITS 12

/* A row's codes, with a byte for each dimension. summary.h says what a code means. */
typedef uint64_t dimension_codes;
#define DIMENSION_CODES_UNKNOWN UINT64_MAX
_Static_assert(sizeof(dimension_codes) == DIMENSIONS_MAX, "each dimension has a byte");

typedef struct {
    struct dimension *chosen[DIMENSIONS_MAX];
    size_t count;
    table candidates; /* A struct dimension for each key that was considered. */
    buffer encoded;   /* Scratch memory for a value. */
    struct {
        const attribute *attribute;
        dimension_codes code;
    } cache[1 << DIMENSION_CACHE_BITS];
} dimension_set;

/* Fills a set of zeros, and sets `dimension` in the plans of the keys that it chooses. Without memory it
 * chooses fewer. */
void dimensions_choose(dimension_set *s, const segment_builder *b, key_planner *keys);
void dimensions_free(dimension_set *s);

/* The slow path of dimensions_code. */
dimension_codes dimensions_find_code(dimension_set *s, size_t number, value v);

/* Returns the bits that an attribute, whose key has this plan, adds to its row's codes. */
static inline dimension_codes dimensions_code(dimension_set *s, const key_plan *plan, const attribute *a) {
    if (!plan->dimension) return 0;
    size_t slot = hash_pointer_slot(a, DIMENSION_CACHE_BITS);
    if (UNLIKELY(s->cache[slot].attribute != a)) {
        s->cache[slot].attribute = a;
        s->cache[slot].code = dimensions_find_code(s, plan->dimension - 1u, a->value);
    }
    return s->cache[slot].code;
}

/* Puts the dimensions into the summary. `codes` has a dimension_codes for each group. */
void dimensions_write(const dimension_set *s, summary_writer *to, const buffer *codes);
