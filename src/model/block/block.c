#include "model/block/block.h"

#include "base/lanes.h"

#define COMMON_FIELDS                                                                                                  \
    (BLOCK_TIME | BLOCK_SEQ | BLOCK_SOURCE | BLOCK_TRACE | BLOCK_SPAN | BLOCK_TEXT | BLOCK_EXTRA |                     \
     BLOCK_OTHER_ATTRIBUTES | BLOCK_REST)

block_fields block_fields_of_signal(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS:
        return COMMON_FIELDS | BLOCK_PARENT | BLOCK_DURATION | BLOCK_KIND | BLOCK_STATUS_CODE | BLOCK_FAILED |
               BLOCK_MARKS | BLOCK_ENTRY;
    case SIGNAL_LOGS: return COMMON_FIELDS | BLOCK_SEVERITY | BLOCK_EVENT_NAME;
    case SIGNAL_METRICS: break;
    }
    UNREACHABLE();
}

bool block_load(column_block *b, block_fields fields, error *err) {
    assert(!(fields & (BLOCK_OTHER_ATTRIBUTES | BLOCK_REST)));
    for (block_fields left = fields & block_fields_of_signal(b->signal) & ~b->loaded; left; left &= left - 1) {
        block_fields lowest = left & -left;
        if (!b->ops->load(b, lowest, err)) return false;
        b->loaded |= lowest;
    }
    return true;
}

static bool give_one_step(column_block *b, int64_t start_ns, value_column *out, error *err) {
    const int64_t entries[] = {0, start_ns};
    *out = (value_column){.codes = column_constant_codes(),
                          .entry_count = COUNT(entries),
                          .layout = ENTRIES_INTEGERS,
                          .integers = arena_dup(b->memory, entries, sizeof entries)};
    if (!out->integers) return account_fail(b->memory->account, err);
    return true;
}

bool block_steps(column_block *b, int64_t step_ns, row_selection rows, value_column *out, error *err) {
    assert(step_ns > 0);
    if (b->min_ns / step_ns == b->max_ns / step_ns) return give_one_step(b, b->min_ns / step_ns * step_ns, out, err);
    column_builder steps;
    if (!block_load(b, BLOCK_TIME, err) || !column_builder_init(&steps, b->rows, rows.count, b->memory, err))
        return false;
    /* A row is nearly always in the step of the one before, which spares it a division. */
    int64_t start_ns = 0;
    uint16_t code = CODE_ABSENT;
    for (size_t i = 0; i < rows.count; i++) {
        int64_t time_ns = b->time_ns[rows.rows[i]];
        if (UNLIKELY(code == CODE_ABSENT || (uint64_t)time_ns - (uint64_t)start_ns >= (uint64_t)step_ns)) {
            start_ns = time_ns / step_ns * step_ns;
            code = column_builder_code(&steps, value_of_int(start_ns));
        }
        steps.codes[rows.rows[i]] = code;
    }
    *out = column_builder_finish(&steps);
    return true;
}

static bool has_sampled_span(const column_block *b, row_selection rows) {
    lanes most = {0};
    size_t row = 0;
    for (; row + LANES <= b->rows; row += LANES) most |= lanes_load((const char *)b->marks + row);
    uint8_t marks = 0;
    for (; row < b->rows; row++) marks |= b->marks[row];
    if (!lanes_any((most & MARK_SAMPLED) != 0) && !(marks & MARK_SAMPLED)) return false;
    marks = 0;
    for (size_t i = 0; i < rows.count; i++) marks |= b->marks[rows.rows[i]];
    return marks & MARK_SAMPLED;
}

bool block_weights(column_block *b, row_selection rows, const uint64_t **out, error *err) {
    assert(!b->aggregates);
    *out = NULL;
    if (b->signal != SIGNAL_SPANS) return true;
    if (!block_load(b, BLOCK_MARKS, err)) return false;
    if (!has_sampled_span(b, rows)) return true;

    /* A span's threshold is in its trace state, which most spans share. */
    if (!block_load(b, BLOCK_EXTRA, err)) return false;
    uint64_t *of_entry = ARENA_ARRAY(b->memory, uint64_t, b->extra.entry_count);
    uint64_t *of_row = arena_alloc(b->memory, b->rows * sizeof *of_row);
    if (!of_entry || !of_row) return account_fail(b->memory->account, err);
    of_entry[CODE_ABSENT] = WEIGHT_OF_ONE;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        size_t code = b->marks[row] & MARK_SAMPLED ? b->extra.codes[row] : CODE_ABSENT;
        if (!of_entry[code]) {
            slice extra = value_data(column_entry(&b->extra, code));
            of_entry[code] = sampling_weight(&(record){.extra = &extra});
        }
        of_row[row] = of_entry[code];
    }
    *out = of_row;
    return true;
}
