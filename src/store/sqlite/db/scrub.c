/* Scrubbing changes no byte that SQLite reads, so readers may go on and a crash does no harm. A page that is not as the
 * format says is left alone. */
#include "store/sqlite/db/scrub.h"

#include <stdlib.h>

/* All of these numbers are from SQLite's file format. First come sizes and offsets in the headers of the file and of a
 * page, and then the kinds of B-tree page. */
enum { HEADER_BYTES = 100, HEADER_PAGE_SIZE = 16, HEADER_RESERVED_BYTES = 20, HEADER_LARGEST_ROOT = 52 };
enum { PAGE_CELL_COUNT = 3, PAGE_CONTENT_START = 5, LEAF_HEADER_BYTES = 8, INTERIOR_HEADER_BYTES = 12 };
enum { INDEX_INTERIOR = 2, TABLE_INTERIOR = 5, INDEX_LEAF = 10, TABLE_LEAF = 13 };
/* What the pointer map says that a page is. */
enum { ROOT_PAGE = 1, FIRST_OVERFLOW_PAGE = 3, LATER_OVERFLOW_PAGE = 4, TREE_PAGE = 5 };

#define PAGE_MAX_BYTES 65536
#define PAGE_NUMBER_BYTES 4
#define MAP_ENTRY_BYTES 5
#define VARINT_MAX_BYTES 9
#define LOCK_BYTE_OFFSET GIB
/* No row has more overflow pages than this, so a longer chain is a loop. */
#define OVERFLOW_PAGES_MAX (1 << 20)

typedef struct {
    fs *disk;
    int fd;
    size_t page_bytes, usable_bytes;
    /* It has extra bytes for the start of a cell that a damaged pointer puts at the very end. */
    uint8_t page[PAGE_MAX_BYTES + PAGE_NUMBER_BYTES + 2 * VARINT_MAX_BYTES];
} scrubber;

typedef struct {
    unsigned type;
    uint32_t parent;
} map_entry;

static uint32_t read_u16(const uint8_t *at) { return (uint32_t)at[0] << 8 | at[1]; }
static uint32_t read_u32(const uint8_t *at) { return read_u16(at) << 16 | read_u16(at + 2); }

static uint64_t read_varint(const uint8_t *page, size_t *offset) {
    uint64_t number = 0;
    for (size_t i = 1; i < VARINT_MAX_BYTES; i++) {
        uint8_t byte = page[(*offset)++];
        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80) return number;
    }
    return number << 8 | page[(*offset)++];
}

static size_t offset_of(const scrubber *s, uint32_t page) { return (size_t)(page - 1) * s->page_bytes; }

static bool read_page(scrubber *s, uint32_t page, error *err) {
    return fs_read_at(s->fd, s->page, s->page_bytes, offset_of(s, page), err);
}

/* Reads a page's entry in the pointer map. The type is 0 for the first page, and for the pages of the map itself. */
static bool look_up(const scrubber *s, uint32_t page, map_entry *out, error *err) {
    *out = (map_entry){0};
    if (page < 2) return true;
    uint32_t pages_per_map = (uint32_t)(s->usable_bytes / MAP_ENTRY_BYTES + 1);
    uint32_t map = (page - 2) / pages_per_map * pages_per_map + 2;
    if (offset_of(s, map) == LOCK_BYTE_OFFSET) map++;
    if (page <= map) return true;
    uint8_t entry[MAP_ENTRY_BYTES];
    if (!fs_read_at(s->fd, entry, sizeof entry, offset_of(s, map) + sizeof entry * (page - map - 1), err)) return false;
    *out = (map_entry){.type = entry[0], .parent = read_u32(entry + 1)};
    return true;
}

/* Zeroes a range of the page that has been read, in the file too. It writes nothing if the range is zero already. */
static bool clear(scrubber *s, uint32_t page, size_t from, size_t to, error *err) {
    while (from < to && s->page[from] == 0) from++;
    if (from >= to) return true;
    memset(s->page + from, 0, to - from);
    return s->disk->write_at(s->disk, s->fd, (slice){(const char *)s->page + from, to - from},
                             offset_of(s, page) + from, err);
}

/* Finds where the pointers to cells start and end in the page that has been read. Returns false if that is no page of a
 * B-tree. */
static bool find_cell_pointers(const scrubber *s, size_t *start, size_t *end) {
    unsigned kind = s->page[0];
    bool is_leaf = kind == INDEX_LEAF || kind == TABLE_LEAF;
    if (!is_leaf && kind != INDEX_INTERIOR && kind != TABLE_INTERIOR) return false;
    *start = is_leaf ? LEAF_HEADER_BYTES : INTERIOR_HEADER_BYTES;
    *end = *start + 2 * (size_t)read_u16(s->page + PAGE_CELL_COUNT);
    return *end <= s->usable_bytes;
}

/* Clears the gap between the pointers and the cells. SQLite does clear a block that it frees among the cells. */
static bool scrub_tree_page(scrubber *s, uint32_t page, error *err) {
    size_t start, end;
    if (!read_page(s, page, err)) return false;
    if (!find_cell_pointers(s, &start, &end)) return true;
    size_t gap_end = read_u16(s->page + PAGE_CONTENT_START);
    if (gap_end == 0) gap_end = PAGE_MAX_BYTES;
    if (gap_end > s->usable_bytes) return true;
    for (size_t at = start; at < end; at += 2) {
        if (read_u16(s->page + at) < gap_end) return true;
    }
    return clear(s, page, end, gap_end, err);
}

/* Looks in the page that has been read for the cell whose overflow chain starts at `first_page`. Returns how many bytes
 * it keeps in that chain, or 0 if there is no such cell. */
static uint64_t find_overflow_bytes(const scrubber *s, uint32_t first_page) {
    size_t start, end, usable = s->usable_bytes;
    unsigned kind = s->page[0];
    if (!find_cell_pointers(s, &start, &end) || kind == TABLE_INTERIOR) return 0;
    size_t most_local = kind == TABLE_LEAF ? usable - 35 : (usable - 12) * 64 / 255 - 23;
    size_t least_local = (usable - 12) * 32 / 255 - 23;
    for (size_t pointer = start; pointer < end; pointer += 2) {
        size_t at = MIN(read_u16(s->page + pointer), usable);
        if (kind == INDEX_INTERIOR) at += PAGE_NUMBER_BYTES;
        uint64_t payload = read_varint(s->page, &at);
        if (kind == TABLE_LEAF) read_varint(s->page, &at); /* The rowid. */
        if (payload <= most_local) continue;
        size_t local = least_local + (payload - least_local) % (usable - PAGE_NUMBER_BYTES);
        if (local > most_local) local = least_local;
        at += local;
        if (at + PAGE_NUMBER_BYTES <= usable && read_u32(s->page + at) == first_page) return payload - local;
    }
    return 0;
}

/* Only the last page of a chain has bytes to spare. The cell that the chain belongs to says how many. */
static bool scrub_overflow_page(scrubber *s, uint32_t page, map_entry entry, error *err) {
    if (!read_page(s, page, err)) return false;
    if (read_u32(s->page) != 0) return true;
    uint32_t first_page = page;
    uint64_t earlier_pages = 0;
    for (; entry.type == LATER_OVERFLOW_PAGE && earlier_pages < OVERFLOW_PAGES_MAX; earlier_pages++) {
        first_page = entry.parent;
        if (!look_up(s, first_page, &entry, err)) return false;
    }
    if (entry.type != FIRST_OVERFLOW_PAGE || entry.parent < 2) return true;
    if (!read_page(s, entry.parent, err)) return false;
    uint64_t bytes = find_overflow_bytes(s, first_page), per_page = s->usable_bytes - PAGE_NUMBER_BYTES;
    if (bytes % per_page == 0 || bytes / per_page != earlier_pages) return true;
    return read_page(s, page, err) && clear(s, page, PAGE_NUMBER_BYTES + bytes % per_page, s->usable_bytes, err);
}

static bool scrub_page(scrubber *s, uint32_t page, error *err) {
    map_entry entry;
    if (!look_up(s, page, &entry, err)) return false;
    switch (entry.type) {
    case ROOT_PAGE:
    case TREE_PAGE: return scrub_tree_page(s, page, err);
    case FIRST_OVERFLOW_PAGE:
    case LATER_OVERFLOW_PAGE: return scrub_overflow_page(s, page, entry, err);
    default: return true;
    }
}

bool scrub_pages(fs *disk, int fd, uint32_t first, uint32_t last, error *err) {
    uint8_t header[HEADER_BYTES];
    if (!fs_read_at(fd, header, sizeof header, 0, err)) return false;
    if (read_u32(header + HEADER_LARGEST_ROOT) == 0)
        return error_fail(err, ERR_UNSUPPORTED, "auto_vacuum has been turned off in the database");
    scrubber *s = calloc(1, sizeof *s);
    if (!s) return error_no_memory(err);
    s->disk = disk;
    s->fd = fd;
    s->page_bytes = read_u16(header + HEADER_PAGE_SIZE);
    if (s->page_bytes == 1) s->page_bytes = PAGE_MAX_BYTES;
    s->usable_bytes = s->page_bytes - header[HEADER_RESERVED_BYTES];
    bool ok = true;
    for (uint32_t page = last; ok && page >= MAX(first, 2); page--) {
        /* A damaged page is left as it is, and the others are still scrubbed. */
        if (!scrub_page(s, page, err) && err->kind != ERR_CORRUPT) ok = false;
    }
    free(s);
    return ok;
}
