#include "model/sketch.h"

#define LIST_MIN 4
#define LIST_MAX 64
/* In the list form, a cell has its bucket's number in the high bits and its count in the low ones. */
#define COUNT_BITS 52
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

sketch_edge sketch_edges[1 << SKETCH_LEADING_BITS];

__attribute__((constructor)) static void find_edges(void) {
    for (size_t i = 0; i < COUNT(sketch_edges); i++) {
        int bucket = (int)(SKETCH_BUCKETS_PER_DOUBLING * log2(1 + ldexp((double)i, -SKETCH_LEADING_BITS)));
        double next = exp2((double)(bucket + 1) / SKETCH_BUCKETS_PER_DOUBLING);
        sketch_edges[i] =
            (sketch_edge){.next_fraction = (uint64_t)ldexp(next - 1, SKETCH_FRACTION_BITS), .bucket = bucket};
    }
}

static bool is_array(const sketch *s) { return s->cells && s->capacity == 0; }

/* This is rare, and inlined it would slow the loop that adds encoded sketches. */
__attribute__((noinline)) static bool become_array(sketch *s, arena *memory, int bucket) {
    int low = bucket, high = bucket;
    if (is_array(s)) {
        low = MIN(low, s->first);
        high = MAX(high, s->first + s->size - 1);
    }
    for (size_t i = 0; !is_array(s) && i < s->size; i++) {
        int listed = (int)(s->cells[i] >> COUNT_BITS);
        low = MIN(low, listed);
        high = MAX(high, listed);
    }
    /* The arena cannot take an outgrown array back, so leave room to grow. */
    int spare = SKETCH_BUCKETS_PER_DOUBLING + (high - low) / 8;
    low = MAX(low - spare, 0);
    high = MIN(high + spare, SKETCH_BUCKETS - 1);
    uint64_t *counts = ARENA_ARRAY(memory, uint64_t, high - low + 1);
    if (!counts) return false;
    for (size_t i = 0; i < s->size; i++) {
        if (is_array(s)) {
            counts[s->first + i - low] = s->cells[i];
        } else {
            counts[(s->cells[i] >> COUNT_BITS) - low] += s->cells[i] & COUNT_MASK;
        }
    }
    *s = (sketch){.cells = counts, .size = (uint16_t)(high - low + 1), .first = (uint16_t)low};
    return true;
}

static bool add_to_list(sketch *s, arena *memory, uint16_t bucket, uint64_t count) {
    if (s->size == s->capacity) {
        s->capacity = s->capacity ? (uint16_t)(s->capacity * 4) : LIST_MIN;
        uint64_t *cells = ARENA_ARRAY(memory, uint64_t, s->capacity);
        if (!cells) return false;
        s->cells = s->size ? memcpy(cells, s->cells, s->size * sizeof *cells) : cells;
    }
    s->cells[s->size++] = (uint64_t)bucket << COUNT_BITS | count;
    return true;
}

static inline bool add(sketch *s, arena *memory, uint16_t bucket, uint64_t count) {
    if (!is_array(s) && s->size < LIST_MAX && count <= COUNT_MASK) return add_to_list(s, memory, bucket, count);
    if ((!is_array(s) || (uint16_t)(bucket - s->first) >= s->size) && !become_array(s, memory, bucket)) return false;
    s->cells[bucket - s->first] += count;
    return true;
}

bool sketch_add_slow(sketch *s, arena *memory, uint16_t bucket, uint64_t count) {
    return add(s, memory, bucket, count);
}

/* Adds the next buckets for as long as the array has them, and neither their distances nor their counts take more than
 * a byte. Most are such, and this loop keeps all that it needs in registers. */
static inline void add_short_buckets(const sketch *s, sketch_walk *w, uint64_t scale) {
    uint64_t *counts = s->cells;
    const uint8_t *at = w->rest.at, *end = w->rest.end;
    size_t first = s->first, size = s->size, bucket = w->bucket;
    while (end - at >= 2) {
        size_t both = *at, count = both & SKETCH_SMALL_COUNT_MAX, next = bucket + (both >> SKETCH_COUNT_BITS);
        if (UNLIKELY(both >= 0x80 || next - first >= size)) break;
        if (UNLIKELY(count == 0)) {
            if (at[1] >= 0x80) break;
            count = *++at;
        }
        counts[next - first] += count * scale;
        bucket = next;
        at++;
    }
    w->rest.at = at;
    w->bucket = (uint16_t)bucket;
}

bool sketch_add_encoded(sketch *s, arena *memory, slice encoded, uint64_t scale) {
    for (sketch_walk w = {pb_open(encoded)}; sketch_next(&w);) {
        if (!add(s, memory, w.bucket, w.count * scale)) return false;
        if (is_array(s)) add_short_buckets(s, &w, scale);
    }
    return true;
}

/* A list is so short that this is quicker than qsort. */
static void sort_list(uint64_t *cells, size_t size) {
    for (size_t i = 1; i < size; i++) {
        uint64_t cell = cells[i];
        size_t at = i;
        for (; at > 0 && cells[at - 1] > cell; at--) cells[at] = cells[at - 1];
        cells[at] = cell;
    }
}

void sketch_encode(const sketch *s, buffer *out) {
    uint16_t previous = 0;
    if (is_array(s)) {
        for (size_t i = 0; i < s->size; i++) {
            if (s->cells[i]) sketch_encode_bucket(out, &previous, (uint16_t)(s->first + i), s->cells[i]);
        }
        return;
    }
    uint64_t cells[LIST_MAX];
    for (size_t i = 0; i < s->size; i++) cells[i] = s->cells[i];
    sort_list(cells, s->size);
    for (size_t i = 0; i < s->size;) {
        uint64_t bucket = cells[i] >> COUNT_BITS, count = 0;
        for (; i < s->size && cells[i] >> COUNT_BITS == bucket; i++) count += cells[i] & COUNT_MASK;
        sketch_encode_bucket(out, &previous, (uint16_t)bucket, count);
    }
}

uint16_t sketch_bucket_at_rank(sketch *s, uint64_t rank) {
    if (!is_array(s)) sort_list(s->cells, s->size);
    uint64_t seen = 0, count_mask = is_array(s) ? UINT64_MAX : COUNT_MASK;
    size_t taken = 0;
    while (taken < s->size && seen < rank) seen += s->cells[taken++] & count_mask;
    if (taken == 0) return 0;
    return (uint16_t)(is_array(s) ? s->first + taken - 1 : s->cells[taken - 1] >> COUNT_BITS);
}
