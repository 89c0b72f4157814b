#include "store/sqlite/part/coding.h"

#include "store/summary/group_filter.h"

#define VARINTS_AT_ONCE 16
/* The bits of eight bytes that say of each whether its varint goes on. */
#define CONTINUATION_BITS UINT64_C(0x8080808080808080)

/* Joins the low seven bits of each of eight bytes. */
static uint64_t join_septets(uint64_t bytes) {
    bytes = (bytes & UINT64_C(0x007F007F007F007F)) | (bytes & UINT64_C(0x7F007F007F007F00)) >> 1;
    bytes = (bytes & UINT64_C(0x00003FFF00003FFF)) | (bytes & UINT64_C(0x3FFF00003FFF0000)) >> 2;
    return (bytes & UINT64_C(0x000000000FFFFFFF)) | (bytes & UINT64_C(0x0FFFFFFF00000000)) >> 4;
}

/* It takes a varint of up to eight bytes without a branch on its length, which would often be mispredicted. */
void nanos_read_many(pb_reader *r, int64_t *out, size_t count) {
    pb_reader rest = *r;
    for (size_t i = 0; i < count; i++) {
        uint64_t bytes = NANOS_WIDE;
        if (LIKELY(pb_left(&rest) >= sizeof bytes)) memcpy(&bytes, rest.at, sizeof bytes);
        uint64_t last_bytes = ~bytes & CONTINUATION_BITS;
        if (UNLIKELY(!last_bytes || (bytes & 3) == NANOS_WIDE)) {
            out[i] = nanos_read(&rest);
            continue;
        }
        rest.at += __builtin_ctzll(last_bytes) / 8 + 1;
        out[i] = nanos_of_varint(join_septets(bytes & (last_bytes ^ (last_bytes - 1))));
    }
    *r = rest;
}

/* Reads VARINTS_AT_ONCE varints if each is one byte. */
static bool read_short_varints(const uint8_t *restrict bytes, uint32_t *restrict out) {
    uint64_t words[VARINTS_AT_ONCE / sizeof(uint64_t)];
    memcpy(words, bytes, sizeof words);
    if ((words[0] | words[1]) & CONTINUATION_BITS) return false;
    for (size_t i = 0; i < VARINTS_AT_ONCE; i++) out[i] = bytes[i];
    return true;
}

/* Where the lengths vary, a branch on each would often be mispredicted. So this does the same for every byte. */
void varints_read(pb_reader *r, uint32_t *out, size_t count) {
    const uint8_t *at = r->at, *end = r->end;
    size_t done = 0;
    while (MIN(count - done, (size_t)(end - at)) >= VARINTS_AT_ONCE && read_short_varints(at, out + done)) {
        at += VARINTS_AT_ONCE;
        done += VARINTS_AT_ONCE;
    }
    for (uint32_t number = 0, shift = 0; done < count && at < end; at++) {
        uint32_t goes_on = -(uint32_t)(*at >> 7);
        number |= (uint32_t)(*at & 0x7F) << (shift & 31);
        out[done] = number;
        done += goes_on + 1;
        number &= goes_on;
        shift = (shift + 7) & goes_on;
    }
    r->at = at;
    if (done < count) pb_break(r);
}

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
    out->items = arena_alloc(memory, out->count * sizeof(slice));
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
