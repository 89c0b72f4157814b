/* dimensions.h: the attributes by which a segment's classes differ too, so that a filter on one needs no rows.
 *
 * Those are the keys that add few classes, by a sample of the rows: a status code, or a route that the name implies. */
#pragma once

#include "store/segment/summary.h"
#include "store/segment/write/builder.h"
#include "store/segment/write/keys.h"

#define SPLIT_CACHE_BITS 12

/* A row's codes, a byte for each split. */
typedef uint64_t split_codes;
#define SPLIT_CODES_UNKNOWN UINT64_MAX

typedef struct {
    struct split *chosen[DIMENSIONS_MAX];
    size_t count;
    table candidates;
    buffer encoded;
    struct {
        const attribute *attribute;
        split_codes code;
    } cache[1 << SPLIT_CACHE_BITS];
} splitter;

/* Sets `split` in the plans of the keys that it chooses. Without memory it chooses fewer. Free the splitter afterwards.
 */
void splits_choose(splitter *s, const draft *d, key_planner *keys);
void splits_free(splitter *s);

split_codes splits_find_code(splitter *s, size_t split, value v);

/* What an attribute with this plan adds to its row's codes. */
static inline split_codes splits_code(splitter *s, const key_plan *plan, const attribute *a) {
    if (!plan->split) return 0;
    size_t slot = hash_pointer_slot(a, SPLIT_CACHE_BITS);
    if (UNLIKELY(s->cache[slot].attribute != a)) {
        s->cache[slot].attribute = a;
        s->cache[slot].code = splits_find_code(s, plan->split - 1u, a->value);
    }
    return s->cache[slot].code;
}

/* Adds them to the summary. `codes` has a split_codes for each class. */
void splits_write(const splitter *s, draft *d, const buffer *codes);
