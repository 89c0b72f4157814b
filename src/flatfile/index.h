/* index.h: the file in which `sorted` finds lines: an entry of one width for each, in order of their ids' hashes.
 *
 * Dead lines keep their entries until compaction, so two ids with one hash lose nothing: a lookup tries that hash's
 * lines, newest first, until one has its id. Bytes: docs/formats/records.md. */
#pragma once

#include "base/hash.h"
#include "flatfile/checksum.h"

typedef struct {
    uint64_t hash;
    uint64_t place; /* From the highest bit down: the line's offset, its length, and whether it is a deletion. */
} index_entry;

#define INDEX_LENGTH_BITS 21
#define INDEX_FILE_MAX_BYTES ((size_t)1 << (63 - INDEX_LENGTH_BITS)) /* The file's bound: 4 TiB. */
_Static_assert(FLATFILE_DOCUMENT_MAX_BYTES < 1 << INDEX_LENGTH_BITS, "an entry holds the length of any line");

static inline index_entry index_entry_of(const document_line *line) {
    return (index_entry){hash_bytes(line->id),
                         (line->offset << INDEX_LENGTH_BITS | line->text.len) << 1 | line->deleted};
}

static inline size_t index_entry_offset(index_entry e) { return e.place >> (INDEX_LENGTH_BITS + 1); }
static inline size_t index_entry_length(index_entry e) { return e.place >> 1 & ((1 << INDEX_LENGTH_BITS) - 1); }
static inline bool index_entry_deletes(index_entry e) { return e.place & 1; }

static inline bool index_entry_before(index_entry a, index_entry b) {
    return a.hash < b.hash || (a.hash == b.hash && a.place > b.place);
}

/* Sorts a buffer of entries by hash, and within one hash the newest line first. */
void index_entries_sort(buffer *entries);
/* Returns how many of the sorted entries come before `key`. */
size_t index_entries_rank(const index_entry *entries, size_t count, index_entry key);

#define INDEX_MAGIC "PTRINDEX"
#define INDEX_VERSION 1

/* The trailer follows the entries in the index file. */
typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t count;
    uint64_t live_bytes;   /* Exact unless two ids share a hash; it only times compaction. */
    file_checksum covered; /* The start of the collection's file, whose lines have entries. */
    uint64_t checksum;     /* It covers all of the index file that comes before it. */
} index_trailer;

#define INDEX_FENCE_BITS 16

typedef struct {
    int fd;
    index_trailer trailer;
    /* How many entries come before each range of hashes. This spares a search its first reads, at a fixed price. */
    uint32_t fences[(1 << INDEX_FENCE_BITS) + 1];
} sorted_index;

/* Opens an index, and verifies all of it. Damage is ERR_CORRUPT. */
bool sorted_index_open(const char *path, sorted_index **out, error *err);
/* Does nothing if `index` is NULL. */
void sorted_index_close(sorted_index *index);
/* Finds the first entry that has the hash of `key` and does not come before it. If there is none, `found->place` is 0.
 * Any thread may call this. */
bool sorted_index_search(const sorted_index *index, index_entry key, index_entry *found, error *err);
