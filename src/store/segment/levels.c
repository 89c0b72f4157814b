#include "store/segment/levels.h"

/* Each stretch of raw rows costs a statement, so past this many one read of everything is cheaper. */
#define RAW_PIECES_MAX 4

#define malformed(err) error_fail(err, ERR_CORRUPT, "a level of the summary is malformed")

/* Blocks are put into parts of about this size. A level that is smaller than one holds its cells itself. */
#define PART_BYTES (128 * KIB)
#define CELLS_FOLLOW 0

static void put_entry(buffer *list, const level_piece *block, slice head, slice cells) {
    pb_write_varint(list, (uint64_t)block->from_ns);
    pb_write_varint(list, (uint64_t)(block->to_ns - 1 - block->from_ns));
    pb_write_varint(list, head.len + cells.len);
    buffer_append(list, head);
    buffer_append(list, cells);
}

/* Takes blocks off `blocks` for one part, and lists them. The part is those blocks, as they are encoded. */
static void put_part(pb_reader *blocks, uint8_t level, container_writer *file, container_packing how, buffer *list) {
    pb_reader taken = *blocks;
    level_piece block;
    while (pb_left(&taken) - pb_left(blocks) < PART_BYTES && level_next_block(blocks, &block)) continue;
    slice part = pb_read_raw(&taken, pb_left(&taken) - pb_left(blocks));
    extent where = container_put_part(file, part, how);
    buffer place = {0};
    for (taken = pb_open(part); level_next_block(&taken, &block); buffer_clear(&place)) {
        buffer_byte(&place, (char)level);
        extent_write(&place, where);
        extent_write(&place, (extent){(size_t)(block.cells.ptr - part.ptr), block.cells.len});
        put_entry(list, &block, buffer_slice(&place), SLICE(""));
    }
    list->failed |= place.failed;
    buffer_free(&place);
}

void level_writer_finish(level_writer *w, container_writer *file, container_packing how, buffer *levels) {
    buffer encoded = {0};
    level_writer_encode(w, &encoded);
    buffer list = {.failed = encoded.failed};
    pb_reader blocks = pb_open(encoded.failed ? SLICE("") : buffer_slice(&encoded));
    for (level_piece block; encoded.len <= PART_BYTES && level_next_block(&blocks, &block);)
        put_entry(&list, &block, (slice){&(char){CELLS_FOLLOW}, 1}, block.cells);
    uint8_t level = 1;
    while (level_widths_ns[level - 1] != w->width_ns) level++;
    while (pb_more(&blocks)) put_part(&blocks, level, file, how, &list);
    pb_write_varint(levels, (uint64_t)w->width_ns);
    file->bytes.failed |= list.failed;
    extent_write(levels, container_put_part(file, buffer_slice(&list), how));
    buffer_free(&encoded);
    buffer_free(&list);
}

bool levels_load(level_parts *held, container_reader *file, arena *lasting, slice listed, slice *cells, error *err) {
    pb_reader r = pb_open(listed);
    uint64_t level = pb_read_fixed(&r, 1);
    if (level == CELLS_FOLLOW) return *cells = slice_tail(listed, 1), !r.broken || malformed(err);
    extent where = extent_read(&r), within = extent_read(&r);
    if (r.broken || level > LEVEL_COUNT) return malformed(err);
    struct level_part *part = &held->of_level[level - 1];
    if (!part->contents.ptr || part->offset != where.offset) {
        part->memory.account = file->window.account;
        arena_reset(&part->memory);
        part->contents = (slice){0};
        slice contents;
        if (!container_read_part(file, where, lasting ? lasting : &part->memory, &contents, err)) return false;
        part->contents = contents;
        part->offset = where.offset;
    }
    *cells = slice_head(slice_tail(part->contents, within.offset), within.size);
    return cells->len == within.size || malformed(err);
}

void level_parts_free(level_parts *held) {
    for (size_t i = 0; i < LEVEL_COUNT; i++) arena_free(&held->of_level[i].memory);
    *held = (level_parts){0};
}

static void push_raw(buffer *pieces, int64_t from_ns, int64_t to_ns) {
    level_piece *last = pieces->len ? &BUFFER_ITEMS(pieces, level_piece)[BUFFER_COUNT(pieces, level_piece) - 1] : NULL;
    level_piece raw = {from_ns, to_ns, true};
    if (last && last->raw) {
        last->to_ns = to_ns; /* No rows lie between them, or a block would. */
    } else {
        BUFFER_PUSH(pieces, raw);
    }
}

/* Replaces each raw piece with the blocks of `level` that fit it, and with what remains. */
static bool refine(const buffer *pieces, slice level, int64_t step_ns, bool any_fits, buffer *out) {
    pb_reader r = pb_open(level);
    level_piece block;
    bool more = level_next_block(&r, &block);
    for (size_t i = 0; i < BUFFER_COUNT(pieces, level_piece); i++) {
        level_piece piece = BUFFER_ITEMS(pieces, level_piece)[i];
        if (!piece.raw) BUFFER_PUSH(out, piece);
        for (; piece.raw && more && block.from_ns < piece.to_ns; more = level_next_block(&r, &block)) {
            if (block.to_ns <= piece.from_ns) continue;
            if (any_fits || level_piece_fits(&block, piece.from_ns, piece.to_ns, step_ns)) {
                BUFFER_PUSH(out, block);
            } else {
                push_raw(out, MAX(block.from_ns, piece.from_ns), MIN(block.to_ns, piece.to_ns));
            }
        }
    }
    return !r.broken;
}

static size_t count_raw(const buffer *pieces) {
    size_t count = 0;
    for (size_t i = 0; i < BUFFER_COUNT(pieces, level_piece); i++) count += BUFFER_ITEMS(pieces, level_piece)[i].raw;
    return count;
}

bool levels_cover(container_reader *file, slice levels, const scan *s, bool has_rows, arena *memory, buffer *pieces,
                  error *err) {
    buffer_clear(pieces);
    push_raw(pieces, s->from_ns, s->to_ns);
    for (pb_reader r = pb_open(levels); pb_more(&r) && count_raw(pieces);) {
        pb_read_varint(&r); /* The width, which the blocks' own times make unnecessary here. */
        slice level;
        if (!container_read_part(file, extent_read(&r), memory, &level, err)) return false;
        buffer refined = {.account = pieces->account};
        bool whole = refine(pieces, level, s->step_ns, !has_rows && !pb_more(&r), &refined);
        buffer_free(pieces);
        *pieces = refined;
        if (!whole) return malformed(err);
        if (pieces->failed) break;
    }
    if (count_raw(pieces) > RAW_PIECES_MAX) {
        buffer_clear(pieces);
        push_raw(pieces, s->from_ns, s->to_ns);
    }
    return buffer_ok(pieces, err);
}

bool levels_read(container_reader *file, slice levels, int64_t widest_ns, arena *memory, buffer *pieces, error *err) {
    for (pb_reader r = pb_open(levels); pb_more(&r);) {
        uint64_t width_ns = pb_read_varint(&r);
        extent where = extent_read(&r);
        if (width_ns > (uint64_t)widest_ns) continue;
        slice level;
        if (!container_read_part(file, where, memory, &level, err)) return false;
        pb_reader blocks = pb_open(level);
        level_parts held = {0}; /* It holds no memory of its own. */
        for (level_piece block; level_next_block(&blocks, &block); BUFFER_PUSH(pieces, block)) {
            if (!levels_load(&held, file, memory, block.cells, &block.cells, err)) return false;
        }
        return blocks.broken ? malformed(err) : buffer_ok(pieces, err);
    }
    return malformed(err);
}
