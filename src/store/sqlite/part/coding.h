/* coding.h: what the encodings of a part's blobs have in common. docs/formats/sqlite.md
 *
 * Encoders do not report running out of memory as they go. One of the buffers that they give as sections is then marked
 * as failed, and storing it fails. */
#pragma once

#include "base/table.h"
#include "store/scan.h"
#include "store/sqlite/part/blob.h"
#include "store/summary/levels.h"

/* ---- Numbers. Times and durations are often whole milliseconds or microseconds. ---- */

/* These numbers are stored, in the low two bits of a varint whose rest is the count. NANOS_WIDE has no count, and 8
 * bytes of nanoseconds follow it. */
enum { NANOS_IN_NS = 0, NANOS_IN_US = 1, NANOS_IN_MS = 2, NANOS_WIDE = 3 };

static inline void nanos_write(buffer *out, int64_t ns) {
    unsigned unit = NANOS_IN_NS;
    int64_t units = ns;
    if (ns % MILLISECOND_NS == 0) {
        unit = NANOS_IN_MS;
        units = ns / MILLISECOND_NS;
    } else if (ns % MICROSECOND_NS == 0) {
        unit = NANOS_IN_US;
        units = ns / MICROSECOND_NS;
    }
    uint64_t count = pb_zigzag(units);
    bool fits = count >> 62 == 0;
    pb_write_varint(out, fits ? count << 2 | unit : NANOS_WIDE);
    if (!fits) BUFFER_PUSH(out, ns);
}

/* The unit must not be NANOS_WIDE. */
static inline int64_t nanos_of_varint(uint64_t word) {
    static const uint64_t unit_ns[] = {
        [NANOS_IN_NS] = 1, [NANOS_IN_US] = MICROSECOND_NS, [NANOS_IN_MS] = MILLISECOND_NS};
    return (int64_t)(pb_unzigzag(word >> 2) * unit_ns[word & 3]);
}

static inline int64_t nanos_read(pb_reader *r) {
    uint64_t word = pb_read_varint(r);
    return (word & 3) == NANOS_WIDE ? (int64_t)pb_read_fixed(r, 8) : nanos_of_varint(word);
}

/* Does what `count` calls of nanos_read do, faster. */
void nanos_read_many(pb_reader *r, int64_t *out, size_t count);

/* Reads `count` varints that each fit in 32 bits. If the reader has fewer, it is broken afterwards. */
void varints_read(pb_reader *r, uint32_t *out, size_t count);

/* Differences wrap around, so that any two numbers have one. */
static inline int64_t wrapping_subtract(int64_t a, int64_t b) { return (int64_t)((uint64_t)a - (uint64_t)b); }
static inline int64_t wrapping_add(int64_t a, int64_t b) { return (int64_t)((uint64_t)a + (uint64_t)b); }

/* ---- Writing a dictionary of what rows repeat ---- */

#define DICTIONARY_CACHE_BITS 9

/* It numbers its entries from 1, so that 0 can stand for none.
 *
 * Rows share their repeated texts, so most entries are found by their address, without hashing their bytes. An identity
 * is such an address, and must stand for the same entry for as long as the dictionary is in use. */
typedef struct {
    table numbers;
    buffer section; /* It has each entry after its length. It is marked as failed if the dictionary has failed. */
    struct {
        const void *identity;
        uint64_t number;
    } cache[1 << DICTIONARY_CACHE_BITS];
} part_dictionary;

void part_dictionary_init(part_dictionary *d);
void part_dictionary_free(part_dictionary *d);
static inline size_t part_dictionary_count(const part_dictionary *d) { return table_count(&d->numbers); }

/* Returns the number of an entry, which it copies if it is new, or 0 if there is no memory. `identity` may be NULL. */
uint64_t part_dictionary_add(part_dictionary *d, const void *identity, slice entry);

/* Returns the number of the entry with this identity if it is in the cache, and otherwise 0. */
static inline uint64_t part_dictionary_cached(const part_dictionary *d, const void *identity) {
    size_t slot = hash_pointer_slot(identity, DICTIONARY_CACHE_BITS);
    return d->cache[slot].identity == identity ? d->cache[slot].number : 0;
}

/* Returns the number of a text whose own address is its identity, and adds it if it is new. NULL has the number 0. */
static inline uint64_t part_dictionary_number(part_dictionary *d, const slice *text) {
    if (!text) return 0;
    uint64_t number = part_dictionary_cached(d, text);
    if (number) return number;
    return part_dictionary_add(d, text, *text);
}

/* ---- Reading one. The lists live in `memory`, and borrow from the dictionary's section. ---- */

typedef struct {
    slice *items;
    size_t count;
} text_list;

typedef struct {
    source *items;
    size_t count;
} source_list;

bool text_list_read(slice section, arena *memory, text_list *out, error *err);
bool source_list_read(slice section, arena *memory, source_list *out, error *err);
/* Whether records of these sources, whose attributes have these keys, may have the value that the term asks for. */
bool text_list_has_key(const text_list *keys, const source_list *sources, const filter_term *term);

/* Returns the text with this number, or NULL for 0. A number past the end breaks `r`, from which it was read. */
static inline const slice *text_list_at(const text_list *list, uint64_t number, pb_reader *r) {
    if (number > list->count) pb_break(r);
    return number == 0 || number > list->count ? NULL : &list->items[number - 1];
}

/* Returns the source with this number. If there is none, it breaks `r` and returns NULL. */
static inline const source *source_list_at(const source_list *list, uint64_t number, pb_reader *r) {
    if (number - 1 >= list->count) pb_break(r);
    return number - 1 >= list->count ? NULL : &list->items[number - 1];
}

/* ---- The levels of a summary, which are stored from the coarsest, each after its length ---- */

/* Appends a level, and frees its writer. */
void part_levels_append(level_writer *w, buffer *levels);

/* Finds the coarsest level that answers the scan exactly: each of its blocks that the scan touches lies within the
 * scan's range and within one step. If there is none, it returns false, and `*level` is the finest. */
bool part_levels_find(slice levels, const scan *s, slice *level);
/* Returns the end of the last block that keeps a level from answering the scan exactly, or 0 if there is none. */
int64_t part_level_inexact_until_ns(slice level, const scan *s);
