#include "codec/parquet/dictionary.h"

#define TEXT_BYTES_MAX (256 * KIB)
#define NO_CODE UINT32_MAX

static size_t first_slot(uint64_t key) {
    return (size_t)(key * UINT64_C(0x9E3779B97F4A7C15) >> (64 - DICTIONARY_SLOT_BITS));
}
static size_t next_slot(size_t slot) { return (slot + 1) % ((size_t)1 << DICTIONARY_SLOT_BITS); }

static void clear(parquet_dictionary *d) {
    d->count = 0;
    memset(d->slots, 0, sizeof d->slots);
}

bool parquet_dictionary_of_numbers(parquet_dictionary *d, const uint64_t *numbers, size_t count, uint64_t *codes) {
    clear(d);
    for (size_t i = 0; i < count; i++) {
        size_t slot = first_slot(numbers[i]);
        while (d->slots[slot] && d->entries[d->slots[slot] - 1] != numbers[i]) slot = next_slot(slot);
        if (UNLIKELY(!d->slots[slot])) {
            if (d->count == DICTIONARY_ENTRIES_MAX) return false;
            d->entries[d->count++] = numbers[i];
            d->slots[slot] = (uint16_t)d->count;
        }
        codes[i] = d->slots[slot] - 1u;
    }
    return true;
}

void parquet_dictionary_begin(parquet_column *c, parquet_dictionary *d) {
    assert(c->count == 0);
    clear(d);
    memset(c->shared, 0, sizeof *c->shared << PARQUET_SHARED_BITS);
    c->dictionary = d;
}

static slice text_of(const parquet_column *c, size_t code) {
    const char *entry = c->bytes.data + (c->dictionary->entries[code] >> 32);
    uint32_t size;
    memcpy(&size, entry, sizeof size);
    return (slice){entry + sizeof size, size};
}

void parquet_dictionary_abandon(parquet_column *c) {
    buffer texts = {.failed = c->bytes.failed};
    for (size_t i = 0; i < c->count; i++) {
        slice text = text_of(c, c->values[i]);
        buffer_append(&texts, text);
        c->values[i] = text.len;
    }
    buffer_free(&c->bytes);
    c->bytes = texts;
    c->dictionary = NULL;
}

/* Finds or adds the text. Returns NO_CODE if the dictionary cannot take it. */
static uint32_t code_of(parquet_column *c, slice text) {
    parquet_dictionary *d = c->dictionary;
    if (text.len > TEXT_BYTES_MAX) return NO_CODE;
    uint32_t hash = (uint32_t)hash_bytes(text);
    uint32_t size = (uint32_t)text.len;
    size_t slot = first_slot(hash);
    for (; d->slots[slot]; slot = next_slot(slot)) {
        uint32_t code = d->slots[slot] - 1u;
        if ((uint32_t)d->entries[code] == hash && slice_equal(text_of(c, code), text)) return code;
    }
    size_t offset = c->bytes.len;
    if (d->count == DICTIONARY_ENTRIES_MAX || offset >= TEXT_BYTES_MAX) return NO_CODE;
    if (!BUFFER_PUSH(&c->bytes, size) || !buffer_append(&c->bytes, text)) return NO_CODE;
    d->entries[d->count++] = (uint64_t)offset << 32 | hash;
    d->slots[slot] = (uint16_t)d->count;
    return (uint32_t)d->count - 1;
}

void parquet_put_unseen_text(parquet_column *c, size_t row, slice text, struct parquet_shared *slot) {
    uint32_t code = c->dictionary ? code_of(c, text) : NO_CODE;
    if (code != NO_CODE) {
        *slot = (struct parquet_shared){.at = text.ptr, .size = (uint32_t)text.len, .code = code};
        parquet_put(c, row, code);
        return;
    }
    if (c->dictionary) parquet_dictionary_abandon(c);
    buffer_append(&c->bytes, text);
    parquet_put(c, row, text.len);
}

void parquet_put_text(parquet_column *c, size_t row, slice text) {
    c->text_bytes += text.len;
    parquet_put_unseen_text(c, row, text, &(struct parquet_shared){0});
}
