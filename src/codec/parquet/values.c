/* A page has values only for the rows that are not NULL. Each form first decodes those *dense* values, and then spreads
 * them out to their rows. */
#include "codec/parquet/values.h"

#include "codec/parquet/decode.h"
#include "codec/parquet/unpack.h"

#define malformed(err) parquet_malformed(err, "a page's encoding")

static void *allocate(arena *memory, size_t count, size_t size, error *err) {
    void *items = arena_alloc(memory, count * size);
    if (!items) account_explain(memory->account, err);
    return items;
}

static uint16_t *allocate_codes(arena *memory, size_t count, error *err) {
    return allocate(memory, count + UNPACK_SPARE_CODES, sizeof(uint16_t), err);
}

static const parquet_storage *storage_of(const parquet_pages *p) { return &parquet_storage_of[p->chunk.field->type]; }
static bool is_boolean(const parquet_pages *p) { return p->chunk.field->type == PARQUET_BOOL; }

/* Booleans count as codes too, of a dictionary of false and true. */
static bool has_dictionary(const parquet_pages *p) {
    return p->chunk.count > 0 && (is_boolean(p) || p->chunk.encoding == ENCODING_DICTIONARY);
}

/* ---- Entries, and the codes of a dictionary ---- */

/* Decodes the numbers of a chunk that has no dictionary. */
static bool decode_dense_numbers(const parquet_pages *p, uint64_t *out) {
    size_t size = storage_of(p)->size, count = p->chunk.count;
    if (count == 0) return true;
    switch (p->chunk.encoding) {
    case ENCODING_PLAIN: return decode_plain(p->values, size, out, count);
    case ENCODING_DELTA: return decode_delta(p->values, out, count);
    case ENCODING_SPLIT: return decode_split(p->values, out, count);
    default: return false;
    }
}

static bool decode_number_entries(const parquet_pages *p, arena *memory, parquet_coded *out, error *err) {
    assert(is_boolean(p) || storage_of(p)->size);
    out->numbers = allocate(memory, out->entry_count, sizeof *out->numbers, err);
    if (!out->numbers) return false;
    out->numbers[0] = 0;
    uint64_t *entries = out->numbers + 1;
    if (!has_dictionary(p)) return decode_dense_numbers(p, entries) ? true : malformed(err);
    if (!is_boolean(p))
        return decode_plain(p->dictionary, storage_of(p)->size, entries, p->dictionary_count) ? true : malformed(err);
    entries[0] = false;
    entries[1] = true;
    return true;
}

static bool decode_text_entries(const parquet_pages *p, arena *memory, parquet_coded *out, error *err) {
    static const char no_texts[PARQUET_PADDING];
    out->ends = allocate(memory, out->entry_count, sizeof *out->ends, err);
    if (!out->ends) return false;
    out->ends[0] = 0;
    out->bytes = no_texts;
    if (p->chunk.count == 0) return true;
    if (!has_dictionary(p)) {
        if (p->chunk.encoding != ENCODING_DELTA_LENGTH ||
            !decode_delta_lengths(p->values, &out->bytes, out->ends + 1, p->chunk.count))
            return malformed(err);
        return true;
    }
    char *texts = allocate(memory, p->dictionary.len + PARQUET_PADDING, 1, err);
    if (!texts) return false;
    if (!decode_plain_texts(p->dictionary, texts, out->ends + 1, p->dictionary_count)) return malformed(err);
    memset(texts + out->ends[p->dictionary_count], 0, PARQUET_PADDING);
    out->bytes = texts;
    return true;
}

/* Sets all of `out` but its codes. */
static bool decode_entries(const parquet_pages *p, arena *memory, parquet_coded *out, error *err) {
    size_t count = p->chunk.count;
    if (has_dictionary(p)) count = is_boolean(p) ? 2 : p->dictionary_count;
    *out = (parquet_coded){.entry_count = count + 1};
    if (storage_of(p)->is_byte_array) return decode_text_entries(p, memory, out, err);
    return decode_number_entries(p, memory, out, err);
}

/* Returns the code of each row of a chunk that has a dictionary, or NULL. */
static uint16_t *decode_dictionary_codes(const parquet_pages *p, parquet_arenas in, error *err) {
    size_t count = p->chunk.count;
    uint16_t *codes = allocate_codes(in.memory, p->chunk.rows, err);
    uint16_t *packed = codes && p->present ? allocate_codes(in.scratch, count, err) : codes;
    if (!packed) return NULL;
    bool ok = is_boolean(p) ? p->chunk.encoding == ENCODING_PLAIN && decode_bits(p->values, packed, count)
                            : decode_codes(p->values, p->dictionary_count, packed, count);
    if (!ok) {
        (void)malformed(err);
        return NULL;
    }
    if (p->present) unpacker_best()->spread_codes(p->present, p->chunk.rows, packed, codes);
    return codes;
}

bool parquet_decode_coded(const parquet_pages *p, parquet_arenas in, parquet_coded *out, error *err) {
    assert(p->chunk.rows <= PARQUET_CODED_ROWS_MAX);
    if (!decode_entries(p, in.memory, out, err)) return false;
    if (has_dictionary(p)) {
        out->codes = decode_dictionary_codes(p, in, err);
        return out->codes != NULL;
    }
    if (!p->present) return true;
    uint16_t *codes = allocate_codes(in.memory, p->chunk.rows, err);
    if (!codes) return false;
    unpack_row_numbers(p->present, p->chunk.rows, codes);
    out->codes = codes;
    return true;
}

/* ---- By row ---- */

/* Decodes a chunk that has a dictionary, however many rows it has. */
static bool decode_with_dictionary(const parquet_pages *p, arena *memory, arena *scratch, parquet_coded *out,
                                   error *err) {
    if (!decode_entries(p, memory, out, err)) return false;
    out->codes = decode_dictionary_codes(p, (parquet_arenas){.memory = scratch, .scratch = scratch}, err);
    return out->codes != NULL;
}

bool parquet_decode_numbers(const parquet_pages *p, parquet_arenas in, uint64_t **out, error *err) {
    size_t rows = p->chunk.rows;
    uint64_t *numbers = allocate(in.memory, rows, sizeof *numbers, err);
    if (!numbers) return false;
    *out = numbers;
    if (has_dictionary(p)) {
        parquet_coded coded;
        if (!decode_with_dictionary(p, in.scratch, in.scratch, &coded, err)) return false;
        assert(coded.numbers);
        for (size_t row = 0; row < rows; row++) numbers[row] = coded.numbers[coded.codes[row]];
        return true;
    }
    if (!decode_dense_numbers(p, numbers)) return malformed(err);
    /* They spread out from the last, so none is overwritten before it has moved. */
    for (size_t row = rows, dense = p->chunk.count; dense < row;) {
        row--;
        uint64_t is_present = parquet_is_present(p->present, row);
        dense -= is_present;
        numbers[row] = is_present ? numbers[dense] : 0;
    }
    return true;
}

static bool exceed(const uint64_t *numbers, size_t count, uint8_t most) {
    bool any = false;
    for (size_t i = 0; i < count; i++) any |= numbers[i] > most;
    return any;
}

bool parquet_decode_bytes(const parquet_pages *p, uint8_t most, parquet_arenas in, uint8_t **out, error *err) {
    size_t rows = p->chunk.rows;
    uint8_t *restrict bytes = allocate(in.memory, rows, sizeof *bytes, err);
    if (!bytes) return false;
    *out = bytes;
    if (has_dictionary(p)) {
        parquet_coded coded;
        if (!decode_with_dictionary(p, in.scratch, in.scratch, &coded, err)) return false;
        assert(coded.numbers);
        if (exceed(coded.numbers, coded.entry_count, most)) return malformed(err);
        const uint64_t *entries = coded.numbers;
        const uint16_t *codes = coded.codes;
        for (size_t row = 0; row < rows; row++) bytes[row] = (uint8_t)entries[codes[row]];
        return true;
    }
    uint64_t *numbers;
    if (!parquet_decode_numbers(p, (parquet_arenas){.memory = in.scratch, .scratch = in.scratch}, &numbers, err))
        return false;
    if (exceed(numbers, rows, most)) return malformed(err);
    for (size_t row = 0; row < rows; row++) bytes[row] = (uint8_t)numbers[row];
    return true;
}

bool parquet_decode_uuids(const parquet_pages *p, parquet_arenas in, uint8_t **out, error *err) {
    const size_t size = PARQUET_UUID_BYTES;
    assert(p->chunk.field->type == PARQUET_UUID);
    if (p->chunk.encoding != ENCODING_PLAIN || p->values.len != p->chunk.count * size) return malformed(err);
    uint8_t *ids =
        p->present ? arena_calloc(in.memory, p->chunk.rows, size) : arena_dup(in.memory, p->values.ptr, p->values.len);
    if (!ids) return account_fail(in.memory->account, err);
    const char *next = p->values.ptr;
    for (size_t first = 0; p->present && first < p->chunk.rows; first += 64) {
        for (uint64_t bits = p->present[first / 64]; bits; bits &= bits - 1, next += size)
            memcpy(ids + (first + (size_t)__builtin_ctzll(bits)) * size, next, size);
    }
    *out = ids;
    return true;
}

bool parquet_decode_texts(const parquet_pages *p, parquet_arenas in, slice **out, error *err) {
    assert(storage_of(p)->is_byte_array);
    slice *texts = allocate(in.memory, p->chunk.rows, sizeof *texts, err);
    if (!texts) return false;
    parquet_coded coded;
    bool ok = has_dictionary(p) ? decode_with_dictionary(p, in.memory, in.scratch, &coded, err)
                                : decode_entries(p, in.scratch, &coded, err);
    if (!ok) return false;
    for (size_t row = 0, dense = 0; row < p->chunk.rows; row++) {
        texts[row] = SLICE("");
        if (!parquet_is_present(p->present, row)) continue;
        size_t code = coded.codes ? coded.codes[row] : ++dense;
        texts[row] = (slice){coded.bytes + coded.ends[code - 1], coded.ends[code] - coded.ends[code - 1]};
    }
    *out = texts;
    return true;
}
