#include "model/block/column.h"

static uint16_t zeros[BLOCK_ROWS_MAX], ones[BLOCK_ROWS_MAX], ascending[BLOCK_ROWS_MAX + 1];

__attribute__((constructor)) static void fill_tables(void) {
    for (size_t i = 0; i < COUNT(ones); i++) ones[i] = 1;
    for (size_t i = 0; i < COUNT(ascending); i++) ascending[i] = (uint16_t)i;
}

row_selection selection_of_all(size_t count) {
    assert(count <= BLOCK_ROWS_MAX);
    return (row_selection){ascending, count};
}

/* The loops that select write every row, and move on only past those that stay. So they have no branch to mispredict.
 */

row_selection selection_subtract(row_selection all, row_selection some, uint16_t *out) {
    if (some.count == 0) return (row_selection){memmove(out, all.rows, all.count * sizeof *out), all.count};
    /* To walk both lists side by side would make each step wait for the one before. */
    uint8_t stays[BLOCK_ROWS_MAX];
    memset(stays, true, all.rows[all.count - 1] + (size_t)1);
    for (size_t i = 0; i < some.count; i++) stays[some.rows[i]] = false;
    return selection_by_code(all, ascending, stays, out);
}

row_selection selection_by_code(row_selection rows, const uint16_t *codes, const uint8_t *passes, uint16_t *out) {
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        uint16_t row = rows.rows[i];
        out[count] = row;
        count += passes[codes[row]];
    }
    return (row_selection){out, count};
}

value_column column_of_nothing(void) {
    static const value nothing;
    return (value_column){.codes = zeros, .entry_count = 1, .layout = ENTRIES_VALUES, .values = &nothing};
}

const uint16_t *column_constant_codes(void) { return ones; }
const uint16_t *column_flat_codes(void) { return ascending + 1; }

bool column_builder_init(column_builder *b, size_t rows, size_t values_max, arena *memory, error *err) {
    assert(values_max <= rows && rows <= BLOCK_ROWS_MAX);
    b->codes = ARENA_ARRAY(memory, uint16_t, rows);
    b->values = arena_alloc(memory, (values_max + 1) * sizeof *b->values);
    if (!b->codes || !b->values) return account_fail(memory->account, err);
    b->values[CODE_ABSENT] = (value){0};
    b->entry_count = 1;
    memset(b->recent, 0, sizeof b->recent);
    return true;
}
