#include "store/segment/read/level_reader.h"

#include "store/segment/summary.h"

/* Each stretch of raw rows costs at least a row group, so past this many one read of everything is cheaper. */
#define RAW_PIECES_MAX 4

#define malformed(err) error_fail(err, ERR_CORRUPT, "a level of the summary is malformed")

bool levels_load(level_cache *cache, container_reader *file, arena *lasting, slice listed, slice *cells, error *err) {
    pb_reader r = pb_open(listed);
    uint64_t level = pb_read_fixed(&r, 1);
    if (r.broken) return malformed(err);
    if (level == SUMMARY_CELLS_FOLLOW) {
        *cells = slice_tail(listed, 1);
        return true;
    }
    extent where = extent_read(&r);
    extent within = extent_read(&r);
    if (r.broken || level > LEVEL_COUNT) return malformed(err);
    struct level_part *part = &cache->of_level[level - 1];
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
    if (cells->len != within.size) return malformed(err);
    return true;
}

void level_cache_free(level_cache *cache) {
    for (size_t i = 0; i < LEVEL_COUNT; i++) arena_free(&cache->of_level[i].memory);
    *cache = (level_cache){0};
}

static void push_raw(buffer *pieces, int64_t from_ns, int64_t to_ns) {
    level_piece *last = pieces->len ? &BUFFER_ITEMS(pieces, level_piece)[BUFFER_COUNT(pieces, level_piece) - 1] : NULL;
    level_piece raw = {.from_ns = from_ns, .to_ns = to_ns, .raw = true};
    if (last && last->raw) {
        last->to_ns = to_ns; /* No rows lie between them, or a block would. */
    } else {
        BUFFER_PUSH(pieces, raw);
    }
}

/* Copies `pieces` to `out`, replacing each raw one with the blocks of `level` that fit it and with what remains.
 * Returns false if the level is malformed. */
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
        pb_read_varint(&r); /* Skips the width: the blocks' own times are enough here. */
        slice level;
        if (!container_read_part(file, extent_read(&r), memory, &level, err)) return false;
        buffer refined = {.account = pieces->account};
        bool well_formed = refine(pieces, level, s->step_ns, !has_rows && !pb_more(&r), &refined);
        buffer_free(pieces);
        *pieces = refined;
        if (!well_formed) return malformed(err);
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
        level_cache cache = {0}; /* It needs no freeing, since the parts go into `memory`. */
        for (level_piece block; level_next_block(&blocks, &block);) {
            if (!levels_load(&cache, file, memory, block.cells, &block.cells, err)) return false;
            BUFFER_PUSH(pieces, block);
        }
        if (blocks.broken) return malformed(err);
        return buffer_ok(pieces, err);
    }
    return malformed(err);
}
