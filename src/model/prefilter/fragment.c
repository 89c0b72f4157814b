#include "model/prefilter/fragment.h"

/* Two choices in a row are multiplied out up to so many needles. Beyond that, either alone is the cheaper search. */
#define PRODUCT_MAX 8

static void set_to(needle_set *set, const needle *n) {
    set->count = 1;
    set->items[0] = *n;
}

void fragment_of_needle(fragment *f, const needle *n) {
    set_to(&f->starts, n);
    set_to(&f->ends, n);
    f->is_whole = true;
    f->inner_count = 0;
}

void fragment_of_anything(fragment *f) {
    fragment_of_needle(f, &(needle){0});
    f->is_whole = false;
}

size_t fragment_best_sets(const fragment *f, needle_set *best, size_t most) {
    size_t count = 0;
    needle_sets_offer(best, &count, most, &f->starts);
    needle_sets_offer(best, &count, most, &f->ends);
    for (size_t i = 0; i < f->inner_count; i++) needle_sets_offer(best, &count, most, &f->inner[i]);
    return count;
}

static void add_inner(fragment *f, const needle_set *set) {
    needle_sets_offer(f->inner, &f->inner_count, FRAGMENT_INNER_MAX, set);
}

static size_t longest(const needle_set *set) {
    size_t length = 0;
    for (size_t i = 0; i < set->count; i++) length = MAX(length, set->items[i].length);
    return length;
}

static bool can_join(const needle_set *left, const needle_set *right) {
    bool are_few = left->count == 1 || right->count == 1 || left->count * right->count <= PRODUCT_MAX;
    return are_few && longest(left) + longest(right) <= NEEDLE_LENGTH_MAX;
}

void fragment_concatenate(fragment *f, const fragment *next) {
    if (!can_join(&f->ends, &next->starts)) {
        if (!f->is_whole) add_inner(f, &f->ends);
        set_to(&f->ends, &(needle){0});
        f->is_whole = false;
    }
    needle_set joints = {0};
    for (size_t i = 0; i < f->ends.count * next->starts.count; i++) {
        needle joint = f->ends.items[i / next->starts.count];
        needle_extend(&joint, &next->starts.items[i % next->starts.count]);
        needle_set_add(&joints, &joint);
    }
    if (f->is_whole) f->starts = joints;
    if (!f->is_whole && !next->is_whole) add_inner(f, &joints);
    for (size_t i = 0; i < next->inner_count; i++) add_inner(f, &next->inner[i]);
    f->ends = next->is_whole ? joints : next->ends;
    f->is_whole &= next->is_whole;
}

/* If the set has no room for the others, it is made to say nothing, and this returns false. */
static bool unite(needle_set *set, const needle_set *others) {
    for (size_t i = 0; i < others->count; i++) {
        if (needle_set_add(set, &others->items[i])) continue;
        set_to(set, &(needle){0});
        return false;
    }
    return true;
}

void fragment_alternate(fragment *f, const fragment *other) {
    needle_set own, others;
    bool has_inner = fragment_best_sets(f, &own, 1) && fragment_best_sets(other, &others, 1) && unite(&own, &others);
    f->is_whole &= other->is_whole;
    f->is_whole &= unite(&f->starts, &other->starts);
    f->is_whole &= unite(&f->ends, &other->ends);
    f->inner_count = 0;
    if (has_inner && !f->is_whole) add_inner(f, &own);
}

void fragment_repeat(fragment *f, size_t least, size_t most) {
    fragment once = *f;
    if (most == 0) {
        fragment_of_needle(f, &(needle){0});
    } else if (least == 0 && most == 1) {
        fragment_of_needle(f, &(needle){0});
        fragment_alternate(f, &once);
    } else if (least == 0) {
        fragment_of_anything(f);
    } else {
        /* A match of more copies still starts and ends with these. */
        size_t copies = MIN(least, NEEDLE_LENGTH_MAX);
        for (size_t i = 1; i < copies; i++) fragment_concatenate(f, &once);
        f->is_whole &= copies == most;
    }
}
