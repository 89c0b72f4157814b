/* The store: a locked folder and its collections by name. */
#include "flatfile/flatfile.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "flatfile/collection.h"
#include "flatfile/line.h"

#define COMPACT_MIN_BYTES (64 * KIB)
#define BUFFER_LINES 8192

struct flatfile {
    flatfile_options options;
    char dir[FS_DIR_MAX + 1];
    int lock_fd;
    mutex adding;
    /* Only ever added to, and counted once they are whole, so readers need no lock. */
    collection *collections[FLATFILE_COLLECTIONS_MAX];
    atomic_size_t count;
};

bool flatfile_check_name(slice name, error *err) {
    bool ok = name.len > 0 && name.len <= FLATFILE_NAME_MAX_BYTES && name.ptr[0] != '-';
    for (size_t i = 0; ok && i < name.len; i++) {
        char c = ascii_lower(name.ptr[i]);
        ok = (c >= 'a' && c <= 'z') || ascii_is_digit(c) || c == '_' || c == '-';
    }
    if (!ok)
        return error_fail(err, ERR_INVALID,
                          "a collection's name must be a plain word: 1 to %d ASCII letters, digits, \"_\" or \"-\", "
                          "and no \"-\" first",
                          FLATFILE_NAME_MAX_BYTES);
    return true;
}

slice flatfile_new_id(char text[static FLATFILE_UUID_BYTES + 1]) {
    uint8_t bytes[16];
    ssize_t got;
    do got = getrandom(bytes, sizeof bytes, 0);
    while (got < 0 && errno == EINTR);
    assert(got == sizeof bytes);
    bytes[6] = (bytes[6] & 0x0F) | 0x40; /* Version 4, */
    bytes[8] = (bytes[8] & 0x3F) | 0x80; /* of RFC 9562. */
    char *at = text;
    for (size_t i = 0; i < sizeof bytes; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10) *at++ = '-';
        *at++ = "0123456789abcdef"[bytes[i] >> 4];
        *at++ = "0123456789abcdef"[bytes[i] & 15];
    }
    *at = '\0';
    return (slice){text, FLATFILE_UUID_BYTES};
}

static collection *find_collection(flatfile *store, const char *name) {
    for (size_t i = 0, count = store->count; i < count; i++) {
        if (strcmp(collection_name(store->collections[i]), name) == 0) return store->collections[i];
    }
    return NULL;
}

static collection *add_collection(flatfile *store, const char *name, error *err) {
    mutex_lock(&store->adding);
    collection *c = find_collection(store, name);
    if (!c && store->count == FLATFILE_COLLECTIONS_MAX) {
        error_set(err, ERR_LIMIT, "a store holds at most %d collections", FLATFILE_COLLECTIONS_MAX);
    } else if (!c && collection_open(&store->options, name, &c, err)) {
        store->collections[store->count] = c;
        store->count++;
    }
    mutex_unlock(&store->adding);
    return c;
}

static bool load_file(void *context, const char *file_name, error *err) {
    flatfile *store = context;
    const char *suffix = strrchr(file_name, '.');
    if (!suffix || strcmp(suffix, ".jsonl") != 0 || file_name[0] == '.') return true;
    slice stem = {file_name, (size_t)(suffix - file_name)};
    if (!flatfile_check_name(stem, err)) {
        log_warn("%s/%s is left out: %s", store->dir, file_name, err->message);
        return true;
    }
    char name[FLATFILE_NAME_MAX_BYTES + 1];
    snprintf(name, sizeof name, "%.*s", SLICE_ARGS(stem));
    return add_collection(store, name, err) != NULL;
}

static bool lock_folder(flatfile *store, error *err) {
    fs_path path;
    store->lock_fd = open(fs_join(&path, store->dir, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (store->lock_fd < 0) return error_errno(err, "open %s", path.text);
    if (flock(store->lock_fd, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) return error_errno(err, "lock %s", path.text);
    return error_fail(err, ERR_BUSY, "%s is locked: it is in use by another process; stop that one first", store->dir);
}

bool flatfile_open(const flatfile_options *options, flatfile **out, error *err) {
    fs *disk = options->disk ? options->disk : fs_posix();
    if (!fs_make_dirs(disk, options->dir, err)) return false;
    flatfile *store = malloc(sizeof *store);
    if (!store) return error_no_memory(err);
    *store = (flatfile){.options = *options, .lock_fd = -1, .adding = MUTEX_INITIALIZER};
    snprintf(store->dir, sizeof store->dir, "%s", options->dir);
    store->options.dir = store->dir;
    store->options.disk = disk;
    if (!options->compact_min_bytes) store->options.compact_min_bytes = COMPACT_MIN_BYTES;
    if (!options->buffer_lines) store->options.buffer_lines = BUFFER_LINES;
    if (!lock_folder(store, err) || !fs_list(store->dir, load_file, store, err)) {
        flatfile_close(store);
        return false;
    }
    *out = store;
    return true;
}

void flatfile_close(flatfile *store) {
    if (!store) return;
    for (size_t i = 0; i < store->count; i++) collection_close(store->collections[i]);
    if (store->lock_fd >= 0) close(store->lock_fd);
    free(store);
}

static bool fail_missing(const char *name, error *err) {
    return error_fail(err, ERR_NOT_FOUND, "%s has no record with this id", name);
}

bool flatfile_get(flatfile *store, const char *name, slice id, buffer *out, error *err) {
    collection *c = find_collection(store, name);
    bool found = false;
    if (c && id.len && !collection_get(c, id, out, &found, err)) return false;
    if (!found) return fail_missing(name, err);
    return true;
}

bool flatfile_list(flatfile *store, const char *name, flatfile_visitor *visit, void *context, error *err) {
    collection *c = find_collection(store, name);
    if (!c) return true;
    return collection_list(c, visit, context, err);
}

static int compare_names(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

bool flatfile_names(flatfile *store, buffer *names, error *err) {
    const char *found[FLATFILE_COLLECTIONS_MAX];
    size_t count = store->count;
    for (size_t i = 0; i < count; i++) found[i] = collection_name(store->collections[i]);
    qsort(found, count, sizeof *found, compare_names);
    if (buffer_write(names, found, count * sizeof *found)) return true;
    return buffer_ok(names, err);
}

static bool format_changes(flatfile_change *changes, size_t count, buffer *text, bool *stores_any, error *err) {
    for (size_t i = 0; i < count; i++) {
        size_t start = text->len;
        flatfile_change *change = &changes[i];
        if (!line_format(change, text, err)) return false;
        change->existed = false;
        *stores_any |= change->action != FLATFILE_DELETE;
        if (change->stored && !buffer_append(change->stored, slice_tail(buffer_slice(text), start)))
            return buffer_ok(change->stored, err);
        buffer_byte(text, '\n');
    }
    return buffer_ok(text, err);
}

bool flatfile_write(flatfile *store, const char *name, flatfile_change *changes, size_t count, error *err) {
    buffer text = {0};
    bool stores_any = false;
    bool ok = flatfile_check_name(slice_of(name), err) && format_changes(changes, count, &text, &stores_any, err);
    collection *c = find_collection(store, name);
    if (ok && !c && stores_any) {
        c = add_collection(store, name, err);
        ok = c != NULL;
    }
    if (ok && c) ok = collection_write(c, changes, count, buffer_slice(&text), err);
    buffer_free(&text);
    return ok;
}

bool flatfile_put(flatfile *store, const char *name, slice id, slice object, error *err) {
    return flatfile_write(store, name, &(flatfile_change){.action = FLATFILE_PUT, .id = id, .object = object}, 1, err);
}

bool flatfile_delete(flatfile *store, const char *name, slice id, error *err) {
    flatfile_change change = {.action = FLATFILE_DELETE, .id = id};
    if (!flatfile_write(store, name, &change, 1, err)) return false;
    if (!change.existed) return fail_missing(name, err);
    return true;
}

bool flatfile_compact(flatfile *store, const char *name, error *err) {
    collection *c = find_collection(store, name);
    if (!c) return true;
    return collection_compact(c, err);
}
