#include "store/sqlite/part/coding.h"

#include "store/summary/group_filter.h"

void part_dictionary_init(part_dictionary *d) {
    memset(d, 0, sizeof *d);
    table_init(&d->numbers, sizeof(uint64_t), NULL);
}

void part_dictionary_free(part_dictionary *d) {
    table_free(&d->numbers);
    buffer_free(&d->section);
}

uint64_t part_dictionary_add(part_dictionary *d, const void *identity, slice entry) {
    bool added;
    uint64_t *number = table_upsert(&d->numbers, entry, &added);
    d->section.failed |= !number;
    if (!number) return 0;
    if (added) {
        *number = part_dictionary_count(d);
        pb_write_bytes(&d->section, entry);
    }
    size_t slot = hash_pointer_slot(identity, DICTIONARY_CACHE_BITS);
    d->cache[slot].identity = identity;
    d->cache[slot].number = *number;
    return *number;
}

bool text_list_read(slice section, arena *memory, text_list *out, error *err) {
    pb_reader r = pb_open(section);
    for (out->count = 0; pb_more(&r); out->count++) pb_read_bytes(&r);
    if (r.broken) return blob_malformed(err);
    out->items = ARENA_ARRAY(memory, slice, out->count);
    if (!out->items) return account_fail(memory->account, err);
    r = pb_open(section);
    for (size_t i = 0; i < out->count; i++) out->items[i] = pb_read_bytes(&r);
    return true;
}

bool source_list_read(slice section, arena *memory, source_list *out, error *err) {
    text_list encoded;
    if (!text_list_read(section, memory, &encoded, err)) return false;
    *out = (source_list){ARENA_ARRAY(memory, source, encoded.count), encoded.count};
    if (!out->items) return account_fail(memory->account, err);
    for (size_t i = 0; i < out->count; i++) source_init(&out->items[i], encoded.items[i]);
    return true;
}

bool text_list_has_key(const text_list *keys, const source_list *sources, const filter_term *term) {
    return summary_may_have_key(keys->items, keys->count, sources->items, sources->count, term);
}

void part_levels_append(level_writer *w, buffer *levels) {
    buffer level = {0};
    level_writer_encode(w, &level);
    pb_write_bytes(levels, buffer_slice(&level));
    levels->failed |= level.failed;
    buffer_free(&level);
}

static bool is_inexact(const level_piece *block, const scan *s) {
    return scan_overlaps(s, block->from_ns, block->to_ns - 1) &&
           !level_piece_fits(block, s->from_ns, s->to_ns, s->step_ns);
}

static bool level_fits(slice level, const scan *s) {
    pb_reader r = pb_open(level);
    for (level_piece block; level_next_block(&r, &block);) {
        if (is_inexact(&block, s)) return false;
    }
    return true;
}

bool part_levels_find(slice levels, const scan *s, slice *level) {
    *level = SLICE("");
    for (pb_reader r = pb_open(levels); pb_more(&r);) {
        *level = pb_read_bytes(&r);
        if (level_fits(*level, s)) return !r.broken;
    }
    return false;
}

int64_t part_level_inexact_until_ns(slice level, const scan *s) {
    int64_t until_ns = 0;
    pb_reader r = pb_open(level);
    for (level_piece block; level_next_block(&r, &block);) {
        if (is_inexact(&block, s)) until_ns = MAX(until_ns, block.to_ns);
    }
    return until_ns;
}
