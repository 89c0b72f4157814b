#include "store/segment/write/levels.h"

/* Blocks are put into parts of about this size. A level that is smaller than one holds its cells itself. */
#define PART_BYTES (128 * KIB)

static void put_entry(buffer *list, const level_piece *block, slice head, slice cells) {
    pb_write_varint(list, (uint64_t)block->from_ns);
    pb_write_varint(list, (uint64_t)(block->to_ns - 1 - block->from_ns));
    pb_write_varint(list, head.len + cells.len);
    buffer_append(list, head);
    buffer_append(list, cells);
}

/* Takes blocks off `blocks` for one part, and adds their entries. The part is those blocks, as they are encoded. */
static void put_part(pb_reader *blocks, uint8_t level, container_writer *file, container_packing how, buffer *entries) {
    pb_reader taken = *blocks;
    level_piece block;
    while (pb_left(&taken) - pb_left(blocks) < PART_BYTES && level_next_block(blocks, &block)) continue;
    slice part = pb_read_raw(&taken, pb_left(&taken) - pb_left(blocks));
    extent where = container_put_part(file, part, how);
    buffer place = {0};
    for (taken = pb_open(part); level_next_block(&taken, &block);) {
        buffer_clear(&place);
        buffer_byte(&place, (char)level);
        extent_write(&place, where);
        extent_write(&place, (extent){(size_t)(block.cells.ptr - part.ptr), block.cells.len});
        put_entry(entries, &block, buffer_slice(&place), SLICE(""));
    }
    entries->failed |= place.failed;
    buffer_free(&place);
}

/* Returns the place of a width in level_widths_ns, from 1. */
static uint8_t level_number(int64_t width_ns) {
    for (size_t i = 0; i < LEVEL_COUNT; i++) {
        if (level_widths_ns[i] == width_ns) return (uint8_t)(i + 1);
    }
    UNREACHABLE();
}

void levels_put(summary_writer *to, level_writer *level, container_packing how, buffer *list) {
    buffer encoded = {0};
    level_writer_encode(level, &encoded);
    buffer entries = {.failed = encoded.failed};
    pb_reader blocks = pb_open(encoded.failed ? SLICE("") : buffer_slice(&encoded));
    if (encoded.len <= PART_BYTES) {
        for (level_piece block; level_next_block(&blocks, &block);)
            put_entry(&entries, &block, (slice){&(char){SUMMARY_CELLS_FOLLOW}, 1}, block.cells);
    } else {
        while (pb_more(&blocks)) put_part(&blocks, level_number(level->width_ns), &to->file, how, &entries);
    }
    pb_write_varint(list, (uint64_t)level->width_ns);
    to->file.bytes.failed |= entries.failed;
    extent_write(list, container_put_part(&to->file, buffer_slice(&entries), how));
    buffer_free(&encoded);
    buffer_free(&entries);
}
