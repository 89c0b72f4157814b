#include "base/spelling.h"

#define LENGTH_MAX 64
#define PART_MIN_LENGTH 3

/* Returns the Levenshtein distance between two words, ignoring case. */
static size_t edit_distance(slice a, slice b) {
    size_t row[LENGTH_MAX + 1];
    for (size_t j = 0; j <= b.len; j++) row[j] = j;
    for (size_t i = 0; i < a.len; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b.len; j++) {
            size_t replacing = diagonal + (ascii_lower(a.ptr[i]) != ascii_lower(b.ptr[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replacing, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b.len];
}

void spelling_consider(spelling *s, const char *name) {
    slice typed = slice_head(s->typed, LENGTH_MAX), candidate = slice_head(slice_of(name), LENGTH_MAX);
    size_t distance = edit_distance(typed, candidate);
    bool is_slip = distance <= MAX(candidate.len / 3, 2) && distance < typed.len;
    bool is_part =
        typed.len >= PART_MIN_LENGTH && (slice_contains(candidate, typed) || slice_contains(typed, candidate));
    if ((!is_slip && !is_part) || (s->nearest && distance >= s->distance)) return;
    s->nearest = name;
    s->distance = distance;
}
