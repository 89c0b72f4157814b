/* Until it is finished, a group's number is just its codes, as the digits of a number in mixed radix. Groups are
 * renumbered before that only if the next digit would not fit. */
#include "model/block/code_groups.h"

/* Groups are renumbered through an array if there are at most this many possible ones for each row. It is then
 * about as large as the hash table would be. */
#define DENSE_GROUPS_PER_ROW 16

bool code_groups_init(code_groups *g, row_selection rows, arena *memory, error *err) {
    assert(rows.count > 0);
    *g = (code_groups){
        .rows = rows, .group_of = ARENA_ARRAY(memory, uint32_t, rows.count), .count = 1, .memory = memory};
    if (!g->group_of) return account_fail(memory->account, err);
    return true;
}

/* This and the next function return how many groups there are, or 0 without memory. */
static size_t renumber_by_array(code_groups *g, uint16_t *first_rows) {
    uint16_t *numbers = ARENA_ARRAY(g->memory, uint16_t, g->count); /* Each is one more than the new number, or 0. */
    if (!numbers) return 0;
    size_t count = 0;
    for (size_t i = 0; i < g->rows.count; i++) {
        uint16_t *number = &numbers[g->group_of[i]];
        if (!*number) {
            first_rows[count++] = g->rows.rows[i];
            *number = (uint16_t)count;
        }
        g->group_of[i] = *number - 1u;
    }
    return count;
}

static size_t renumber_by_hash(code_groups *g, uint16_t *first_rows) {
    typedef struct {
        uint32_t old, number; /* `number` is one more than the new number, or 0 in a free slot. */
    } slot;
    unsigned bits = 2 + (63 - (unsigned)__builtin_clzll(g->rows.count)); /* So at most half of the slots are used. */
    slot *slots = ARENA_ARRAY(g->memory, slot, (size_t)1 << bits);
    if (!slots) return 0;
    size_t count = 0;
    for (size_t i = 0; i < g->rows.count; i++) {
        uint32_t old = g->group_of[i];
        size_t at = old * UINT64_C(0x9E3779B97F4A7C15) >> (64 - bits);
        while (slots[at].number && slots[at].old != old) at = (at + 1) & (((size_t)1 << bits) - 1);
        if (!slots[at].number) {
            first_rows[count++] = g->rows.rows[i];
            slots[at] = (slot){old, (uint32_t)count};
        }
        g->group_of[i] = slots[at].number - 1;
    }
    return count;
}

bool code_groups_finish(code_groups *g, error *err) {
    uint16_t *first_rows = arena_alloc(g->memory, MIN(g->count, g->rows.count) * sizeof *first_rows);
    if (!first_rows) return account_fail(g->memory->account, err);
    bool is_dense = g->count <= g->rows.count * DENSE_GROUPS_PER_ROW;
    size_t count = is_dense ? renumber_by_array(g, first_rows) : renumber_by_hash(g, first_rows);
    if (count == 0) return account_fail(g->memory->account, err);
    g->count = count;
    g->first_rows = first_rows;
    return true;
}

static bool add_digit(code_groups *g, size_t radix, error *err) {
    assert(radix > 0 && radix <= (size_t)UINT16_MAX + 1);
    if (g->count * radix > UINT32_MAX && !code_groups_finish(g, err)) return false;
    g->count *= radix;
    return true;
}

bool code_groups_split(code_groups *g, const uint16_t *codes, size_t code_count, error *err) {
    if (!add_digit(g, code_count, err)) return false;
    for (size_t i = 0; i < g->rows.count; i++)
        g->group_of[i] = g->group_of[i] * (uint32_t)code_count + codes[g->rows.rows[i]];
    return true;
}

bool code_groups_split_bytes(code_groups *g, const uint8_t *codes, size_t code_count, error *err) {
    if (!add_digit(g, code_count, err)) return false;
    for (size_t i = 0; i < g->rows.count; i++)
        g->group_of[i] = g->group_of[i] * (uint32_t)code_count + codes[g->rows.rows[i]];
    return true;
}
