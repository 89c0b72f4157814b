/* All buckets are numbered in the order of their numbers, by an *ordinal*: first the negative ones from the largest
 * magnitude down, then zero, then the positive ones. */
#include "query/scan/number_sketch.h"

#include <float.h>

#define BAND_BUCKETS (63 * SKETCH_BUCKETS_PER_DOUBLING)
#define ORDINAL_OF_ZERO (36 * BAND_BUCKETS)
/* The bucket of the magnitude 1 is so far from zero. One band then holds all that is from 2^-23 to 2^40. */
#define DISTANCE_OF_ONE (18 * BAND_BUCKETS + 23 * SKETCH_BUCKETS_PER_DOUBLING)

_Static_assert(BAND_BUCKETS <= SKETCH_BUCKETS, "a band is one sketch");
_Static_assert(DISTANCE_OF_ONE > 1074 * SKETCH_BUCKETS_PER_DOUBLING, "the least double is apart from zero");
_Static_assert(DISTANCE_OF_ONE + 1024 * SKETCH_BUCKETS_PER_DOUBLING <= ORDINAL_OF_ZERO, "no ordinal is negative");

typedef struct sketch_band band;
struct sketch_band {
    band *higher;
    unsigned number;
    uint64_t weight;
    sketch buckets;
};

static unsigned ordinal_of(double number) {
    if (number == 0) return ORDINAL_OF_ZERO;
    int distance = DISTANCE_OF_ONE + sketch_bucket_of_double(fabs(number)) - 1;
    return (unsigned)(ORDINAL_OF_ZERO + (number < 0 ? -distance : distance));
}

static double middle_of(unsigned ordinal) {
    if (ordinal == ORDINAL_OF_ZERO) return 0;
    double distance = fabs((double)ordinal - ORDINAL_OF_ZERO);
    double magnitude = fmin(exp2((distance - DISTANCE_OF_ONE + 0.5) / SKETCH_BUCKETS_PER_DOUBLING), DBL_MAX);
    return ordinal < ORDINAL_OF_ZERO ? -magnitude : magnitude;
}

/* Adds the band if it is new. Returns NULL if the memory is refused. */
static inline band *find_band(number_sketch *s, arena *memory, unsigned number) {
    band **link = &s->lowest;
    while (*link && (*link)->number < number) link = &(*link)->higher;
    if (*link && (*link)->number == number) return *link;
    band *added = arena_alloc(memory, sizeof *added);
    if (!added) return NULL;
    *added = (band){.higher = *link, .number = number};
    *link = added;
    return added;
}

bool number_sketch_add(number_sketch *s, arena *memory, double number, uint64_t weight) {
    unsigned ordinal = ordinal_of(number);
    band *into = find_band(s, memory, ordinal / BAND_BUCKETS);
    if (!into) return false;
    into->weight += weight;
    return sketch_add(&into->buckets, memory, (uint16_t)(ordinal % BAND_BUCKETS), weight);
}

/* Each band is its weight, and then its sketch as the field of its number. A weight of 0 ends the list. */
void number_sketch_encode(const number_sketch *s, buffer *out) {
    for (const band *b = s->lowest; b; b = b->higher) {
        assert(b->weight > 0);
        pb_write_varint(out, b->weight);
        size_t begun = pb_begin(out, b->number + 1);
        sketch_encode(&b->buckets, out);
        pb_end(out, begun);
    }
    pb_write_varint(out, 0);
}

bool number_sketch_merge(number_sketch *s, arena *memory, pb_reader *encoded) {
    pb_field buckets;
    for (uint64_t weight; (weight = pb_read_varint(encoded)) > 0 && pb_next(encoded, &buckets);) {
        band *into = find_band(s, memory, (buckets.tag >> 3) - 1);
        if (!into || !sketch_add_encoded(&into->buckets, memory, buckets.bytes, 1)) return false;
        into->weight += weight;
    }
    return true;
}

double number_sketch_at_rank(number_sketch *s, uint64_t rank) {
    assert(s->lowest);
    band *b = s->lowest;
    for (; rank > b->weight && b->higher; b = b->higher) rank -= b->weight;
    return middle_of(b->number * BAND_BUCKETS + sketch_bucket_at_rank(&b->buckets, rank));
}
