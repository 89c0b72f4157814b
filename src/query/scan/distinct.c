#include "query/scan/distinct.h"

#include <math.h>

#define SLOTS_MIN 4
#define REGISTERS ((size_t)1 << DISTINCT_INDEX_BITS)
#define RANK_MAX (64 - DISTINCT_INDEX_BITS + 1)

/* The first bits of a hash choose a register, which keeps the latest place at which the rest has had its first 1. */
static void add_to_registers(uint8_t *registers, uint64_t hash) {
    uint8_t *chosen = &registers[hash >> (64 - DISTINCT_INDEX_BITS)];
    uint8_t rank =
        (uint8_t)(__builtin_clzll(hash << DISTINCT_INDEX_BITS | UINT64_C(1) << (DISTINCT_INDEX_BITS - 1)) + 1);
    *chosen = MAX(*chosen, rank);
}

static bool become_registers(distinct_set *s, arena *memory) {
    uint8_t *registers = arena_calloc(memory, REGISTERS, 1);
    if (!registers) return false;
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->slots[i]) add_to_registers(registers, s->slots[i]);
    }
    *s = (distinct_set){.registers = registers, .count = DISTINCT_EXACT_MAX + 1};
    return true;
}

/* Returns the slot that has the hash, or else the free one where it belongs. */
static uint64_t *find_slot(const distinct_set *s, uint64_t hash) {
    for (size_t at = hash;; at++) {
        uint64_t *slot = &s->slots[at & (s->slot_count - 1)];
        if (*slot == hash || *slot == 0) return slot;
    }
}

static bool grow(distinct_set *s, arena *memory) {
    distinct_set larger = {.count = s->count, .slot_count = MAX(s->slot_count * 2, SLOTS_MIN)};
    larger.slots = ARENA_ARRAY(memory, uint64_t, larger.slot_count);
    if (!larger.slots) return false;
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->slots[i]) *find_slot(&larger, s->slots[i]) = s->slots[i];
    }
    *s = larger;
    return true;
}

bool distinct_add(distinct_set *s, arena *memory, uint64_t hash) {
    hash += hash == 0;
    if (!distinct_is_exact(s)) {
        add_to_registers(s->registers, hash);
        return true;
    }
    if (s->count * 8 >= s->slot_count * 5 && !grow(s, memory)) return false;
    uint64_t *slot = find_slot(s, hash);
    if (*slot) return true;
    *slot = hash;
    return s->count++ < DISTINCT_EXACT_MAX || become_registers(s, memory);
}

/* The encoded form is `count`, and then the hashes or the registers. */
void distinct_encode(const distinct_set *s, buffer *out) {
    pb_write_varint(out, s->count);
    if (!distinct_is_exact(s)) buffer_write(out, s->registers, REGISTERS);
    for (size_t i = 0; i < s->slot_count; i++) {
        if (s->slots[i]) BUFFER_PUSH(out, s->slots[i]);
    }
}

bool distinct_merge(distinct_set *s, arena *memory, pb_reader *encoded) {
    uint64_t count = pb_read_varint(encoded);
    if (count > DISTINCT_EXACT_MAX) {
        slice other = pb_read_raw(encoded, REGISTERS);
        if (distinct_is_exact(s) && !become_registers(s, memory)) return false;
        uint8_t *restrict registers = s->registers;
        for (size_t i = 0; i < other.len; i++) registers[i] = MAX(registers[i], (uint8_t)other.ptr[i]);
        return true;
    }
    /* The hashes come in the order of their slots, in which they would crowd one end of a smaller table. */
    while (distinct_is_exact(s) && count * 8 > (uint64_t)s->slot_count * 5) {
        if (!grow(s, memory)) return false;
    }
    for (size_t i = 0; i < count; i++) {
        if (!distinct_add(s, memory, pb_read_fixed(encoded, sizeof(uint64_t)))) return false;
    }
    return true;
}

/* Returns x + x^2 + 2 x^4 + 4 x^8 + ..., for an x below 1. */
static double weight_of_empty(double x) {
    double sum = x, before = -1;
    for (int doublings = 0; sum != before; doublings++) {
        before = sum;
        x *= x;
        sum += ldexp(x, doublings);
    }
    return sum;
}

/* This is Ertl's estimator, which needs no correction of bias for small counts. His term for registers that are full is
 * left out, since that takes about 2^48 values. */
uint64_t distinct_count(const distinct_set *s) {
    if (distinct_is_exact(s)) return s->count;
    uint32_t with_rank[RANK_MAX + 1] = {0};
    for (size_t i = 0; i < REGISTERS; i++) with_rank[MIN(s->registers[i], RANK_MAX)]++;
    double registers = (double)REGISTERS, sum = registers * weight_of_empty(with_rank[0] / registers);
    for (int rank = 1; rank <= RANK_MAX; rank++) sum += ldexp(with_rank[rank], -rank);
    double estimate = round(registers * registers / (2 * M_LN2 * sum));
    return (uint64_t)CLAMP(estimate, DISTINCT_EXACT_MAX + 1, 0x1p63);
}
