#include "store/summary/levels.h"

const int64_t level_widths_ns[LEVEL_COUNT] = {SECOND_NS, 10 * SECOND_NS, MINUTE_NS, 5 * MINUTE_NS, HOUR_NS, DAY_NS};

size_t level_planner_choose(const level_planner *planner, size_t rows_per_cell, int64_t widths_ns[static LEVEL_COUNT]) {
    size_t count = 0, finer_cells = SIZE_MAX;
    for (size_t i = 0; i < LEVEL_COUNT; i++) {
        /* Hours are kept whatever they cost, so that long ranges never need rows. */
        bool is_worthwhile = level_widths_ns[i] >= HOUR_NS || planner->cells[i] * rows_per_cell <= planner->rows;
        if (!is_worthwhile || planner->cells[i] > finer_cells / 2) continue;
        assert(count == 0 || level_widths_ns[i] % widths_ns[0] == 0);
        memmove(widths_ns + 1, widths_ns, count * sizeof *widths_ns);
        count++;
        widths_ns[0] = level_widths_ns[i];
        finer_cells = planner->cells[i];
    }
    assert(count > 0 && widths_ns[count - 1] <= HOUR_NS);
    return count;
}

void level_writer_init(level_writer *w, int64_t width_ns) {
    assert(width_ns > 0 && DAY_NS % width_ns == 0);
    w->width_ns = width_ns;
    table_init(&w->blocks, sizeof(level_block), NULL);
}

level_block *level_writer_block(level_writer *w, int64_t first_ns, int64_t last_ns) {
    int64_t number = first_ns / w->width_ns;
    bool added;
    level_block *block = table_upsert(&w->blocks, SLICE_OF_OBJECT(number), &added);
    if (!block) return NULL;
    block->min_ns = added ? first_ns : MIN(block->min_ns, first_ns);
    block->max_ns = MAX(block->max_ns, last_ns);
    return block;
}

static int by_time(const void *a, const void *b) {
    return COMPARE((*(level_block *const *)a)->min_ns, (*(level_block *const *)b)->min_ns);
}

void level_writer_encode(level_writer *w, buffer *out) {
    table_sort(&w->blocks, by_time);
    for (size_t i = 0; i < table_count(&w->blocks); i++) {
        level_block *block = table_at(&w->blocks, i);
        assert(i == 0 || ((const level_block *)table_at(&w->blocks, i - 1))->min_ns < block->min_ns);
        pb_write_varint(out, (uint64_t)block->min_ns);
        pb_write_varint(out, (uint64_t)(block->max_ns - block->min_ns));
        pb_write_bytes(out, buffer_slice(&block->cells));
        out->failed |= block->cells.failed;
        buffer_free(&block->cells);
    }
    table_free(&w->blocks);
}

bool level_next_block(pb_reader *r, level_piece *block) {
    if (!pb_more(r)) return false;
    uint64_t min_ns = pb_read_varint(r);
    uint64_t span_ns = pb_read_varint(r);
    if (min_ns >= INT64_MAX || span_ns >= INT64_MAX - min_ns) pb_break(r);
    *block = (level_piece){
        .from_ns = (int64_t)min_ns, .to_ns = (int64_t)(min_ns + span_ns + 1), .raw = false, .cells = pb_read_bytes(r)};
    return !r->broken;
}
