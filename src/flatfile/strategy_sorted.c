/* The `sorted` strategy: a log-structured merge tree of two levels, whose log is the collection's file.
 *
 * The index on disk covers the file up to some line. The entries of later lines wait in a small sorted buffer, and are
 * merged with the index into a new one when that is full, or at the next start. A lookup that the buffer does not
 * answer costs one read of the index and one of the document; beyond some sixteen million lines, a few more of the
 * index.
 */
#include "base/logger.h"
#include "flatfile/index_writer.h"
#include "flatfile/strategy.h"

typedef struct {
    flatfile_view base;
    sorted_index *index;
    buffer recent; /* Of index_entry, in order. */
    size_t size;   /* Of the file, as far as the two cover it. */
} sorted_view;

static bool add_line(void *context, const document_line *line, error *err) {
    return sorted_index_writer_add(context, index_entry_of(line), err);
}

/* Replaces the index with one that also has the writer's entries, and so covers the whole file. */
static bool finish_merge(sorted_view *s, sorted_index_writer *w, error *err) {
    file_checksum covered = s->index ? s->index->trailer.covered : (file_checksum){0};
    sorted_index *index;
    if (!file_checksum_extend(&covered, s->base.file, s->size, err) ||
        !sorted_index_writer_finish(w, s->index, &covered, &index, err))
        return false;
    pthread_rwlock_wrlock(s->base.lock);
    SWAP(s->index, index);
    buffer_clear(&s->recent);
    pthread_rwlock_unlock(s->base.lock);
    sorted_index_close(index);
    return true;
}

static void begin_merge(const flatfile_view *view, sorted_index_writer *w) {
    sorted_index_writer_init(w, view->options->disk, view->options->dir, view->name);
}

static bool sorted_open(flatfile_view *view, size_t size, error *err) {
    sorted_view *s = (sorted_view *)view;
    s->size = size;
    sorted_index_writer w;
    begin_merge(view, &w);
    if (!sorted_index_open(w.path.text, &s->index, err)) {
        if (err->kind != ERR_NOT_FOUND) log_info("%s; making it again", err->message);
    } else if (!file_checksum_matches(&s->index->trailer.covered, view->file, size)) {
        log_debug("%s is stale; making it again", w.path.text);
        sorted_index_close(s->index);
        s->index = NULL;
    }
    size_t covered = s->index ? s->index->trailer.covered.size : 0;
    bool ok = true;
    if (!s->index || covered < size)
        ok = lines_read(view->file, covered, size, add_line, &w, err) && finish_merge(s, &w, err);
    sorted_index_writer_free(&w);
    if (ok) view->live_bytes = s->index->trailer.live_bytes;
    return ok;
}

static void sorted_close(flatfile_view *view) {
    sorted_view *s = (sorted_view *)view;
    sorted_index_close(s->index);
    buffer_free(&s->recent);
}

/* As sorted_index_search. Every line in the buffer is newer than every line in the index. */
static bool search(const sorted_view *s, index_entry key, index_entry *found, error *err) {
    const index_entry *recent = BUFFER_ITEMS(&s->recent, index_entry);
    size_t count = BUFFER_COUNT(&s->recent, index_entry), rank = index_entries_rank(recent, count, key);
    if (rank == count || recent[rank].hash != key.hash) {
        if (!sorted_index_search(s->index, key, found, err))
            return error_wrap(err, "the index of %s", s->base.file.path);
        return true;
    }
    *found = recent[rank];
    return true;
}

/* Appends the entry's line to `out` if that has the id. */
static bool try_line(const sorted_view *s, index_entry entry, slice id, buffer *out, bool *has_id, error *err) {
    line_file file = s->base.file;
    size_t length = index_entry_length(entry);
    if (!buffer_reserve(out, length)) return buffer_ok(out, err);
    char *text = out->data + out->len;
    if (!fs_read_at(file.fd, text, length, index_entry_offset(entry), err)) return error_wrap(err, "%s", file.path);
    buffer scratch = {0};
    slice written = line_id((slice){text, length}, &scratch);
    *has_id = slice_equal(written, id);
    bool sound = text[length - 1] == '}' && (*has_id || hash_bytes(written) == entry.hash);
    buffer_free(&scratch);
    if (!sound)
        return error_fail(err, ERR_CORRUPT, "%s: another program has changed it; restart to load it again", file.path);
    if (*has_id && !index_entry_deletes(entry)) out->len += length;
    return true;
}

static bool sorted_find(flatfile_view *view, slice id, buffer *out, line_position *place, error *err) {
    const sorted_view *s = (sorted_view *)view;
    *place = (line_position){0};
    index_entry entry = {hash_bytes(id), UINT64_MAX};
    for (bool has_id = false; !has_id;) { /* Ends: each entry is of an earlier line than the last. */
        if (!search(s, (index_entry){entry.hash, entry.place - 1}, &entry, err)) return false;
        if (!entry.place) return true;
        if (!try_line(s, entry, id, out, &has_id, err)) return false;
    }
    if (!index_entry_deletes(entry)) *place = (line_position){index_entry_offset(entry), index_entry_length(entry)};
    return true;
}

/* Merges from the back, so that each entry moves once. */
static bool insert_sorted(buffer *into, const buffer *added) {
    size_t kept = BUFFER_COUNT(into, index_entry), left = BUFFER_COUNT(added, index_entry);
    if (!buffer_extend(into, added->len)) return false;
    index_entry *entries = BUFFER_ITEMS(into, index_entry);
    for (; left; left--) {
        index_entry entry = BUFFER_ITEMS(added, index_entry)[left - 1];
        size_t rank = index_entries_rank(entries, kept, entry);
        memmove(entries + rank + left, entries + rank, (kept - rank) * sizeof entry);
        entries[rank + left - 1] = entry;
        kept = rank;
    }
    return true;
}

static bool sorted_apply(flatfile_view *view, const document_line *lines, size_t count, size_t size, error *err) {
    sorted_view *s = (sorted_view *)view;
    buffer added = {0};
    for (size_t i = 0; i < count; i++) {
        index_entry entry = index_entry_of(&lines[i]);
        BUFFER_PUSH(&added, entry);
    }
    index_entries_sort(&added);
    pthread_rwlock_wrlock(view->lock);
    bool ok = !added.failed && insert_sorted(&s->recent, &added);
    pthread_rwlock_unlock(view->lock);
    s->size = size;
    buffer_free(&added);
    if (!ok) return error_no_memory(err);
    return true;
}

static bool sorted_maintain(flatfile_view *view, error *err) {
    sorted_view *s = (sorted_view *)view;
    size_t count = BUFFER_COUNT(&s->recent, index_entry);
    if (count < view->options->buffer_lines) return true;
    sorted_index_writer w;
    begin_merge(view, &w);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = sorted_index_writer_add(&w, BUFFER_ITEMS(&s->recent, index_entry)[i], err);
    ok = ok && finish_merge(s, &w, err);
    sorted_index_writer_free(&w);
    return ok;
}

const flatfile_strategy flatfile_sorted = {
    .name = "sorted",
    .view_bytes = sizeof(sorted_view),
    .open = sorted_open,
    .close = sorted_close,
    .find = sorted_find,
    .apply = sorted_apply,
    .maintain = sorted_maintain,
};
