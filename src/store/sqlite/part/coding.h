/* coding.h: what the encodings of a part's pieces have in common. docs/formats/sqlite.md */
#pragma once

#include "base/table.h"
#include "model/filter/key.h"
#include "store/scan.h"
#include "store/sqlite/part/blob.h"
#include "store/summary/levels.h"

/* ---- Times and durations, which are often whole milliseconds or microseconds ---- */

enum { UNIT_NS, UNIT_US, UNIT_MS, UNIT_WIDE };

static inline void nanos_write(buffer *out, int64_t ns) {
    unsigned unit = ns % MILLISECOND_NS == 0 ? UNIT_MS : ns % MICROSECOND_NS == 0 ? UNIT_US : UNIT_NS;
    uint64_t count = pb_zigzag(unit == UNIT_MS ? ns / MILLISECOND_NS : unit == UNIT_US ? ns / MICROSECOND_NS : ns);
    pb_write_varint(out, count >> 62 ? UNIT_WIDE : count << 2 | unit);
    if (count >> 62) BUFFER_PUSH(out, ns);
}

static inline int64_t nanos_read(pb_reader *r) {
    static const uint64_t units_ns[] = {1, MICROSECOND_NS, MILLISECOND_NS};
    uint64_t word = pb_read_varint(r);
    return (int64_t)((word & 3) == UNIT_WIDE ? pb_read_fixed(r, 8) : pb_unzigzag(word >> 2) * units_ns[word & 3]);
}

/* Differences wrap around, so any two numbers have one. */
static inline int64_t wrapping_subtract(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static inline int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

/* ---- Lists of what rows repeat ---- */

#define DICTIONARY_CACHE_BITS 9

/* Numbers its entries from 1, so that 0 can stand for none. If it fails, so does `listed`. */
typedef struct {
    table numbers;
    buffer listed; /* Each entry as bytes. */
    struct {
        const void *identity;
        uint64_t number;
    } cache[1 << DICTIONARY_CACHE_BITS];
} part_dictionary;

void part_dictionary_init(part_dictionary *l);
void part_dictionary_free(part_dictionary *l);
static inline size_t part_dictionary_count(const part_dictionary *l) { return table_count(&l->numbers); }

/* An identity is an address that stands for the same entry as long as the lexicon is in use, or NULL. */
uint64_t part_dictionary_add(part_dictionary *l, const void *identity, slice entry);

/* The number, if it is at hand, or 0. */
static inline uint64_t part_dictionary_cached(const part_dictionary *l, const void *identity) {
    size_t slot = hash_pointer_slot(identity, DICTIONARY_CACHE_BITS);
    return l->cache[slot].identity == identity ? l->cache[slot].number : 0;
}

/* `*text` is its own identity. NULL is 0. */
static inline uint64_t part_dictionary_number(part_dictionary *l, const slice *text) {
    uint64_t known = text ? part_dictionary_cached(l, text) : 0;
    return known || !text ? known : part_dictionary_add(l, text, *text);
}

/* What a lexicon listed. They borrow from it. */
typedef struct {
    slice *items;
    size_t count;
} text_list;

typedef struct {
    source *items;
    size_t count;
} source_list;

bool text_list_read(slice listed, arena *memory, text_list *out, error *err);
bool source_list_read(slice listed, arena *memory, source_list *out, error *err);
/* Whether records of these sources, whose attributes have these keys, may have the value that the term asks for. */
bool text_list_has_key(const text_list *keys, const source_list *sources, const filter_term *term);

/* These break the reader if there is no such entry. The number 0 is no text. */
static inline const slice *text_list_at(const text_list *list, uint64_t number, pb_reader *r) {
    if (number > list->count) pb_break(r);
    return number == 0 || number > list->count ? NULL : &list->items[number - 1];
}

static inline const source *source_list_at(const source_list *list, uint64_t number, pb_reader *r) {
    if (number - 1 >= list->count) pb_break(r);
    return number - 1 >= list->count ? NULL : &list->items[number - 1];
}

/* ---- Levels of a summary, each as bytes, from the coarsest ---- */

/* Appends the level, and frees its writer. */
void level_append(level_writer *w, buffer *levels);

/* Finds the coarsest level of which every block in the scan's range fits it. False if there is none, and `*level` is
 * then the finest. */
bool level_find(slice levels, const scan *s, slice *level);
