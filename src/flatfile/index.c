#include "flatfile/index.h"

#include <stdlib.h>
#include <unistd.h>

/* Reading this many entries costs hardly more than reading one. */
#define WINDOW_ENTRIES 256

static int compare_entries(const void *a, const void *b) {
    const index_entry *x = a, *y = b;
    return index_entry_before(*y, *x) - index_entry_before(*x, *y);
}

void index_entries_sort(buffer *entries) { buffer_sort(entries, sizeof(index_entry), compare_entries); }

size_t index_entries_rank(const index_entry *entries, size_t count, index_entry key) {
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (index_entry_before(entries[middle], key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static size_t fence_of(uint64_t hash) { return hash >> (64 - INDEX_FENCE_BITS); }

static bool read_entries(const sorted_index *index, size_t first, size_t count, index_entry *entries, error *err) {
    return fs_read_at(index->fd, entries, count * sizeof *entries, first * sizeof *entries, err);
}

static bool read_trailer(sorted_index *index, const char *path, size_t size, error *err) {
    index_trailer *t = &index->trailer;
    file_checksum checksum = {0};
    if (size < sizeof *t) return error_fail(err, ERR_CORRUPT, "%s is cut short", path);
    if (!fs_read_at(index->fd, t, sizeof *t, size - sizeof *t, err) ||
        !file_checksum_extend(&checksum, (line_file){path, index->fd}, size - sizeof t->checksum, err))
        return false;
    if (memcmp(t->magic, INDEX_MAGIC, sizeof t->magic) != 0 || t->version != INDEX_VERSION ||
        t->checksum != checksum.of_all || t->count > UINT32_MAX || t->count * sizeof(index_entry) != size - sizeof *t)
        return error_fail(err, ERR_CORRUPT, "%s is damaged or of another version", path);
    return true;
}

static bool set_fences(sorted_index *index, error *err) {
    index_entry entries[4 * WINDOW_ENTRIES];
    for (size_t first = 0, count; first < index->trailer.count; first += count) {
        count = MIN(COUNT(entries), index->trailer.count - first);
        if (!read_entries(index, first, count, entries, err)) return false;
        for (size_t i = 0; i < count; i++) index->fences[fence_of(entries[i].hash) + 1]++;
    }
    for (size_t i = 1; i < COUNT(index->fences); i++) index->fences[i] += index->fences[i - 1];
    return true;
}

bool sorted_index_open(const char *path, sorted_index **out, error *err) {
    int fd;
    size_t size;
    if (!fs_open_read(path, &fd, &size, err)) return false;
    sorted_index *index = calloc(1, sizeof *index);
    if (!index) {
        close(fd);
        return error_no_memory(err);
    }
    index->fd = fd;
    if (!read_trailer(index, path, size, err) || !set_fences(index, err)) {
        sorted_index_close(index);
        return false;
    }
    *out = index;
    return true;
}

void sorted_index_close(sorted_index *index) {
    if (index) close(index->fd);
    free(index);
}

bool sorted_index_search(const sorted_index *index, index_entry key, index_entry *found, error *err) {
    index_entry window[WINDOW_ENTRIES];
    size_t low = index->fences[fence_of(key.hash)], high = index->fences[fence_of(key.hash) + 1];
    while (high - low > WINDOW_ENTRIES) { /* If there is such an entry, it is one of those from low to before high. */
        size_t middle = low + (high - low) / 2;
        if (!read_entries(index, middle, 1, window, err)) return false;
        if (index_entry_before(window[0], key)) {
            low = middle + 1;
        } else {
            high = middle + 1;
        }
    }
    if (!read_entries(index, low, high - low, window, err)) return false;
    size_t rank = index_entries_rank(window, high - low, key);
    *found = rank < high - low && window[rank].hash == key.hash ? window[rank] : (index_entry){0};
    return true;
}
