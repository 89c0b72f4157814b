#include "scans/tally.h"

#include <stdlib.h>

#define SLOT_BITS_MIN 10
#define SLOT_BITS_MAX 32

bool tally_spec_equal(const tally_spec *a, const tally_spec *b) {
    return a->test == b->test && a->negated == b->negated && a->grouping == b->grouping && a->step_ns == b->step_ns &&
           a->keeps_durations == b->keeps_durations;
}

/* Returns the slot that holds the group, or else the empty one where it belongs. */
static uint32_t *find_slot(const tally *t, uint64_t code) {
    const tally_group *groups = BUFFER_ITEMS(&t->groups, tally_group);
    size_t mask = ((size_t)1 << t->slot_bits) - 1, at = rng_next(&(rng){code}) & mask;
    while (t->slots[at] && groups[t->slots[at] - 1].code != code) at = (at + 1) & mask;
    return &t->slots[at];
}

/* Keeps the table at most half full once `more` groups are added. */
static bool reserve_slots(tally *t, size_t more, error *err) {
    size_t count = tally_group_count(t);
    unsigned bits = MAX(t->slot_bits, SLOT_BITS_MIN);
    while ((count + more) * 2 > (size_t)1 << bits) bits++;
    if (bits == t->slot_bits) return true;
    if (bits > SLOT_BITS_MAX) return error_fail(err, ERR_LIMIT, "a question has too many groups to be checked");
    free(t->slots);
    t->slots = calloc((size_t)1 << bits, sizeof *t->slots);
    t->slot_bits = bits;
    if (!t->slots) return error_no_memory(err);
    for (size_t i = 0; i < count; i++) *find_slot(t, BUFFER_ITEMS(&t->groups, tally_group)[i].code) = (uint32_t)i + 1;
    return true;
}

static bool add_to_group(tally *t, uint64_t code, const sent_row *r) {
    uint32_t *slot = find_slot(t, code);
    if (!*slot) {
        tally_group added = {.code = code, .count = 0, .first_row = r->number, .duration_ns = 0};
        if (!BUFFER_PUSH(&t->groups, added)) return false;
        if (t->spec.keeps_durations && !BUFFER_PUSH(&t->durations, (buffer){0})) return false;
        *slot = (uint32_t)tally_group_count(t);
    }
    tally_group *group = &BUFFER_ITEMS(&t->groups, tally_group)[*slot - 1];
    double duration_ns = (double)r->row->duration_ns;
    group->count++;
    group->duration_ns += duration_ns;
    if (!t->spec.keeps_durations) return true;
    return BUFFER_PUSH(&BUFFER_ITEMS(&t->durations, buffer)[*slot - 1], duration_ns);
}

bool tally_add(tally *t, const sent_row *rows, size_t count, error *err) {
    const tally_spec spec = t->spec;
    if (!reserve_slots(t, count, err)) return false;
    for (const sent_row *r = rows; r < rows + count; r++) {
        if (spec.test && spec.test(r) == spec.negated) continue;
        uint64_t code = spec.grouping ? spec.grouping(r) : 0;
        if (spec.step_ns) code = (uint64_t)(r->row->time_ns / spec.step_ns) << 32 | (uint32_t)code;
        if (code == NO_GROUP) continue;
        t->total++;
        if (!add_to_group(t, code, r)) return error_no_memory(err);
    }
    return true;
}

/* Returns the value that sorting would put at `index`, and reorders the others. This is Hoare's selection. */
static double select_value(double *values, ptrdiff_t count, ptrdiff_t index) {
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        double pivot = values[index];
        ptrdiff_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot) left++;
            while (values[right] > pivot) right--;
            if (left > right) break;
            double moved = values[left];
            values[left++] = values[right];
            values[right--] = moved;
        }
        if (right < index) low = left;
        if (left > index) high = right;
    }
    return values[index];
}

double tally_percentile_ns(const tally *t, size_t group, size_t percent) {
    assert(t->spec.keeps_durations && percent > 0);
    const buffer *durations = &BUFFER_ITEMS(&t->durations, buffer)[group];
    size_t count = BUFFER_COUNT(durations, double), rank = (count * percent + 99) / 100;
    return select_value(BUFFER_ITEMS(durations, double), (ptrdiff_t)count, (ptrdiff_t)rank - 1);
}

void tally_free(tally *t) {
    for (size_t i = 0; i < BUFFER_COUNT(&t->durations, buffer); i++)
        buffer_free(&BUFFER_ITEMS(&t->durations, buffer)[i]);
    buffer_free(&t->durations);
    buffer_free(&t->groups);
    free(t->slots);
}
