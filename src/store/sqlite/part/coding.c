#include "store/sqlite/part/coding.h"

#include "store/summary/judge.h"

void part_dictionary_init(part_dictionary *l) {
    memset(l, 0, sizeof *l);
    table_init(&l->numbers, sizeof(uint64_t), NULL);
}

void part_dictionary_free(part_dictionary *l) {
    table_free(&l->numbers);
    buffer_free(&l->listed);
}

uint64_t part_dictionary_add(part_dictionary *l, const void *identity, slice entry) {
    bool added;
    uint64_t *number = table_upsert(&l->numbers, entry, &added);
    l->listed.failed |= !number;
    if (!number) return 0;
    if (added) {
        *number = part_dictionary_count(l);
        pb_write_bytes(&l->listed, entry);
    }
    size_t slot = hash_pointer_slot(identity, DICTIONARY_CACHE_BITS);
    l->cache[slot].identity = identity;
    return l->cache[slot].number = *number;
}

bool text_list_read(slice listed, arena *memory, text_list *out, error *err) {
    pb_reader r = pb_open(listed);
    for (out->count = 0; pb_more(&r); out->count++) pb_read_bytes(&r);
    if (r.broken) return blob_malformed(err);
    out->items = ARENA_ARRAY(memory, slice, out->count);
    if (!out->items) return account_fail(memory->account, err);
    r = pb_open(listed);
    for (size_t i = 0; i < out->count; i++) out->items[i] = pb_read_bytes(&r);
    return true;
}

bool source_list_read(slice listed, arena *memory, source_list *out, error *err) {
    text_list encoded;
    if (!text_list_read(listed, memory, &encoded, err)) return false;
    *out = (source_list){ARENA_ARRAY(memory, source, encoded.count), encoded.count};
    if (!out->items) return account_fail(memory->account, err);
    for (size_t i = 0; i < out->count; i++) source_init(&out->items[i], encoded.items[i]);
    return true;
}

bool text_list_has_key(const text_list *keys, const source_list *sources, const filter_term *term) {
    return summary_may_have_key(keys->items, keys->count, sources->items, sources->count, term);
}

void level_append(level_writer *w, buffer *levels) {
    buffer level = {0};
    level_writer_encode(w, &level);
    pb_write_bytes(levels, buffer_slice(&level));
    levels->failed |= level.failed;
    buffer_free(&level);
}

static bool level_fits(slice level, const scan *s) {
    pb_reader r = pb_open(level);
    for (level_piece block; level_next_block(&r, &block);) {
        if (scan_overlaps(s, block.from_ns, block.to_ns - 1) &&
            !level_piece_fits(&block, s->from_ns, s->to_ns, s->step_ns))
            return false;
    }
    return true;
}

bool level_find(slice levels, const scan *s, slice *level) {
    *level = SLICE("");
    for (pb_reader r = pb_open(levels); pb_more(&r);) {
        *level = pb_read_bytes(&r);
        if (level_fits(*level, s)) return !r.broken;
    }
    return false;
}
