/* An external merge sort. Its inputs are sorted runs: the older index, those that were spilled, and what is gathered.
 */
#include "flatfile/index_writer.h"

#include <stdlib.h>
#include <unistd.h>

#define RUN_ENTRIES (64 * KIB)
#define READ_ENTRIES 256
#define WRITE_BYTES (64 * KIB)

static bool write_out(fs *disk, int fd, buffer *bytes, error *err) {
    bool ok = buffer_ok(bytes, err) && disk->append(disk, fd, &(struct iovec){bytes->data, bytes->len}, 1, err);
    buffer_clear(bytes);
    return ok;
}

void sorted_index_writer_init(sorted_index_writer *w, fs *disk, const char *dir, const char *name) {
    *w = (sorted_index_writer){.disk = disk, .runs_fd = -1};
    fs_join(&w->path, dir, "%s.index", name);
    fs_join(&w->runs_path, dir, "%s.index.runs", name);
    fs_join(&w->temporary_path, dir, "%s.index.new", name);
}

void sorted_index_writer_free(sorted_index_writer *w) {
    error ignored;
    if (w->runs_fd >= 0) w->disk->close(w->disk, w->runs_fd);
    w->disk->remove(w->disk, w->runs_path.text, &ignored);
    w->disk->remove(w->disk, w->temporary_path.text, &ignored);
    buffer_free(&w->gathered);
}

bool sorted_index_writer_add(sorted_index_writer *w, index_entry entry, error *err) {
    if (!BUFFER_PUSH(&w->gathered, entry)) return error_no_memory(err);
    if (BUFFER_COUNT(&w->gathered, index_entry) < RUN_ENTRIES) return true;
    if (w->runs_fd < 0 && !w->disk->create(w->disk, w->runs_path.text, &w->runs_fd, err)) return false;
    index_entries_sort(&w->gathered);
    w->run_count++;
    if (!write_out(w->disk, w->runs_fd, &w->gathered, err)) return error_wrap(err, "%s", w->runs_path.text);
    return true;
}

typedef struct {
    const index_entry *at, *end; /* In memory. */
    int fd;
    size_t next, stop; /* The entries of the file that are still to be read. */
    index_entry window[READ_ENTRIES];
} run;

/* Leaves `at` equal to `end` only if the run is over. */
static bool refill(run *r, error *err) {
    if (r->at != r->end || r->next == r->stop) return true;
    size_t count = MIN(READ_ENTRIES, r->stop - r->next);
    if (!fs_read_at(r->fd, r->window, count * sizeof *r->at, r->next * sizeof *r->at, err)) return false;
    r->next += count;
    r->at = r->window;
    r->end = r->at + count;
    return true;
}

/* A run that is over comes after every other. */
static bool run_before(const run *a, const run *b) {
    return a->at != a->end && (b->at == b->end || index_entry_before(*a->at, *b->at));
}

static void sift_down(run **heap, size_t count, size_t parent) {
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && run_before(heap[child + 1], heap[child])) child++;
        if (!run_before(heap[child], heap[parent])) break;
        SWAP(heap[child], heap[parent]);
    }
}

/* Writes the entries of the runs in order, and counts them in the trailer. */
static bool merge(fs *disk, int fd, run **heap, size_t count, index_trailer *t, error *err) {
    for (size_t i = count; i-- > 0;) {
        if (!refill(heap[i], err)) return false;
        sift_down(heap, count, i);
    }
    buffer out = {0};
    bool ok = true;
    for (uint64_t last_hash = 0; ok && heap[0]->at != heap[0]->end; t->count++) {
        index_entry entry = *heap[0]->at++;
        bool is_newest = t->count == 0 || entry.hash != last_hash;
        if (is_newest && !index_entry_deletes(entry)) t->live_bytes += index_entry_length(entry) + 1;
        last_hash = entry.hash;
        BUFFER_PUSH(&out, entry);
        if (out.len >= WRITE_BYTES) ok = write_out(disk, fd, &out, err);
        ok = ok && refill(heap[0], err);
        sift_down(heap, count, 0);
    }
    buffer_write(&out, t, offsetof(index_trailer, checksum));
    ok = ok && write_out(disk, fd, &out, err);
    buffer_free(&out);
    return ok;
}

static bool merge_all(sorted_index_writer *w, const sorted_index *older, int fd, index_trailer *t, error *err) {
    int spilled = -1;
    if (w->run_count && !fs_open_read(w->runs_path.text, &spilled, NULL, err)) return false;
    size_t count = w->run_count + 2;
    run *runs = calloc(count, sizeof *runs), **heap = calloc(count, sizeof *heap);
    bool ok;
    if (!runs || !heap || !buffer_reserve(&w->gathered, 0)) {
        ok = error_no_memory(err);
    } else {
        index_entries_sort(&w->gathered);
        runs[0].at = BUFFER_ITEMS(&w->gathered, index_entry);
        runs[0].end = runs[0].at + BUFFER_COUNT(&w->gathered, index_entry);
        if (older) runs[1] = (run){.fd = older->fd, .stop = older->trailer.count};
        for (size_t i = 0; i < w->run_count; i++)
            runs[2 + i] = (run){.fd = spilled, .next = i * RUN_ENTRIES, .stop = (i + 1) * RUN_ENTRIES};
        for (size_t i = 0; i < count; i++) heap[i] = &runs[i];
        ok = merge(w->disk, fd, heap, count, t, err);
    }
    free(heap);
    free(runs);
    if (spilled >= 0) close(spilled);
    return ok;
}

static bool append_checksum(sorted_index_writer *w, int fd, error *err) {
    line_file written = {w->temporary_path.text};
    file_checksum checksum = {0};
    size_t size;
    if (!fs_open_read(written.path, &written.fd, &size, err)) return false;
    bool ok = file_checksum_extend(&checksum, written, size, err) &&
              w->disk->append(w->disk, fd, &(struct iovec){&checksum.of_all, sizeof checksum.of_all}, 1, err);
    close(written.fd);
    return ok;
}

bool sorted_index_writer_finish(sorted_index_writer *w, const sorted_index *older, const file_checksum *covered,
                                sorted_index **out, error *err) {
    index_trailer trailer = {.version = INDEX_VERSION, .covered = *covered};
    memcpy(trailer.magic, INDEX_MAGIC, sizeof trailer.magic);
    int fd;
    if (!w->disk->create(w->disk, w->temporary_path.text, &fd, err)) return false;
    bool ok = merge_all(w, older, fd, &trailer, err) && append_checksum(w, fd, err);
    w->disk->close(w->disk, fd);
    if (!ok) return error_wrap(err, "%s", w->temporary_path.text);
    if (trailer.count > UINT32_MAX || covered->size > INDEX_FILE_MAX_BYTES)
        return error_fail(err, ERR_LIMIT, "%s can cover at most 4 billion lines and 4 TiB", w->path.text);
    return w->disk->rename(w->disk, w->temporary_path.text, w->path.text, err) &&
           sorted_index_open(w->path.text, out, err);
}
