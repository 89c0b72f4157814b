/* A snapshot keeps files on the disk that would otherwise be removed, so one that nobody reads any more is let go. */
#include "api/snapshot_routes.h"

#include <errno.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/mutex.h"
#include "base/text.h"
#include "catalog/copy.h"
#include "flatfile/flatfile.h"

#define SNAPSHOTS_MAX 4
#define IDLE_MAX_MINUTES 5
#define PIECE_BYTES (2 * MIB)
#define FOLDER_ID_NAME "id"

typedef struct {
    char id[FLATFILE_UUID_BYTES + 1];
    engine_snapshot *data; /* NULL in a free slot. */
    arena memory;
    buffer settings; /* An array of catalog_file, numbered after the engine's files. */
    int64_t read_ns; /* When it was last read, by the steady clock. */
} snapshot;

struct snapshots {
    const char *data_dir;
    snapshot_copier *copy_state; /* May be NULL. */
    void *copy_context;
    mutex lock; /* It guards all that follows, and is held while a piece is read. */
    pthread_cond_t changed;
    pthread_t expirer;
    bool expirer_runs;
    snapshot open[SNAPSHOTS_MAX];
};

static void release(snapshot *s) {
    if (s->data) s->data->release(s->data);
    arena_free(&s->memory);
    buffer_free(&s->settings);
    *s = (snapshot){0};
}

/* The thread that releases snapshots which nobody reads any more. */
static void *expire_idle(void *context) {
    snapshots *all = context;
    mutex_lock(&all->lock);
    while (all->expirer_runs) {
        int64_t next_ns = NEVER_NS;
        for (snapshot *s = all->open; s < all->open + SNAPSHOTS_MAX; s++) {
            int64_t end_ns = s->read_ns + IDLE_MAX_MINUTES * MINUTE_NS;
            if (s->data && end_ns <= clock_steady_ns()) release(s);
            if (s->data) next_ns = MIN(next_ns, end_ns);
        }
        mutex_wait_until(&all->lock, &all->changed, next_ns);
    }
    mutex_unlock(&all->lock);
    return NULL;
}

snapshots *snapshots_create(const char *data_dir) {
    snapshots *all = calloc(1, sizeof *all);
    if (!all) return NULL;
    all->data_dir = data_dir;
    mutex_init(&all->lock);
    pthread_cond_init(&all->changed, NULL);
    return all;
}

void snapshots_include(snapshots *all, snapshot_copier *copy, void *context) {
    all->copy_state = copy;
    all->copy_context = context;
}

void snapshots_destroy(snapshots *all) {
    if (!all) return;
    mutex_lock(&all->lock);
    bool ran = all->expirer_runs;
    all->expirer_runs = false;
    pthread_cond_signal(&all->changed);
    mutex_unlock(&all->lock);
    if (ran) pthread_join(all->expirer, NULL);
    for (size_t i = 0; i < SNAPSHOTS_MAX; i++) release(&all->open[i]);
    pthread_cond_destroy(&all->changed);
    mutex_destroy(&all->lock);
    free(all);
}

/* Takes ownership of `taken`. If all slots are in use, it replaces the snapshot that was read longest ago. */
static bool hold(snapshots *all, snapshot *taken, error *err) {
    mutex_lock(&all->lock);
    if (!all->expirer_runs) {
        errno = pthread_create(&all->expirer, NULL, expire_idle, all);
        all->expirer_runs = errno == 0;
        if (!all->expirer_runs) error_set_errno(err, "start a thread");
    }
    bool ok = all->expirer_runs;
    snapshot *place = all->open;
    for (snapshot *s = all->open; s < all->open + SNAPSHOTS_MAX; s++) place = s->read_ns < place->read_ns ? s : place;
    taken->read_ns = clock_steady_ns();
    if (ok) SWAP(*place, *taken);
    pthread_cond_signal(&all->changed);
    mutex_unlock(&all->lock);
    return ok;
}

static size_t file_count(const snapshot *s) { return s->data->count + BUFFER_COUNT(&s->settings, catalog_file); }

static const catalog_file *setting_at(const snapshot *s, size_t number) {
    return &BUFFER_ITEMS(&s->settings, catalog_file)[number - s->data->count];
}

static snapshot_file file_at(const snapshot *s, size_t number) {
    if (number < s->data->count) return s->data->files[number];
    const catalog_file *file = setting_at(s, number);
    return (snapshot_file){.name = file->name, .size = file->contents.len, .checksum = hash_bytes(file->contents)};
}

static void describe(const snapshot *s, json_writer *w) {
    jw_object(w);
    jw_text(jw_key(w, "id"), s->id);
    jw_array(jw_key(w, "files"));
    for (size_t i = 0; i < file_count(s); i++) {
        snapshot_file file = file_at(s, i);
        uint64_t big_endian = __builtin_bswap64(file.checksum);
        jw_object(w);
        jw_text(jw_key(w, "name"), file.name);
        jw_count(jw_key(w, "size"), file.size);
        jw_hex(jw_key(w, "xxh3"), SLICE_OF_OBJECT(big_endian));
        jw_object_end(w);
    }
    jw_array_end(w);
    jw_object_end(w);
}

static bool read_folder_id(const char *data_dir, buffer *out, error *err) {
    fs_path path;
    if (fs_read_file(fs_join(&path, data_dir, FOLDER_ID_NAME), KIB, out, err)) return true;
    if (err->kind != ERR_NOT_FOUND) return false;
    char text[FLATFILE_UUID_BYTES + 1];
    slice id = flatfile_new_id(text);
    /* A full disk must not stand in the way of a first backup. */
    if (!fs_replace_file(fs_posix(), data_dir, FOLDER_ID_NAME, id, &(error){0})) return true;
    if (!buffer_append(out, id)) return error_no_memory(err);
    return true;
}

/* Adds the file with the data folder's id, which tells a backup whether the one that it would replace is of the same
 * data. The first snapshot makes the id. */
static bool add_folder_id(snapshots *all, snapshot *s, error *err) {
    buffer id = {0};
    mutex_lock(&all->lock);
    bool ok = read_folder_id(all->data_dir, &id, err);
    mutex_unlock(&all->lock);
    catalog_file file = {FOLDER_ID_NAME, buffer_slice(&id)};
    if (ok && id.len && (!arena_keep(&s->memory, &file.contents) || !BUFFER_PUSH(&s->settings, file)))
        ok = error_no_memory(err);
    buffer_free(&id);
    return ok;
}

/* Copies the settings and the features' state under one lock, so that they belong together. */
static bool copy_settings(snapshots *all, catalog *c, snapshot *s, error *err) {
    catalog_lock(c);
    bool ok = catalog_copy(c, all->data_dir, &s->memory, &s->settings, err);
    if (ok && all->copy_state) ok = all->copy_state(all->copy_context, &s->memory, &s->settings, err);
    catalog_unlock(c);
    return ok;
}

/* Takes a snapshot. The settings are copied after the engine's data, so that they know every project that has rows. */
static bool create(route_call *call, error *err) {
    snapshots *all = call->state;
    snapshot taken = {0};
    flatfile_new_id(taken.id);
    call->cancel->deadline_ns = NEVER_NS;
    bool ok = call->engine->ops->snapshot(call->engine, &taken.data, err) &&
              copy_settings(all, call->catalog, &taken, err) && add_folder_id(all, &taken, err);
    if (ok) describe(&taken, &call->json);
    ok = ok && buffer_ok(call->out, err) && hold(all, &taken, err);
    release(&taken);
    if (ok) call->status = 201;
    return ok;
}

/* Returns the open snapshot that has this id, or NULL with an error. The caller holds the lock. */
static snapshot *find(snapshots *all, slice id, error *err) {
    assert(mutex_is_held(&all->lock));
    for (snapshot *s = all->open; s < all->open + SNAPSHOTS_MAX; s++) {
        if (s->data && slice_equal(id, slice_of(s->id))) return s;
    }
    error_set(err, ERR_NOT_FOUND,
              "there is no such snapshot; one ends after %d minutes without a request, at a restart, or when %d others "
              "have been read since",
              IDLE_MAX_MINUTES, SNAPSHOTS_MAX);
    return NULL;
}

static bool put_piece(route_call *call, snapshot *s, uint64_t number, uint64_t offset, error *err) {
    if (number >= file_count(s)) return error_fail(err, ERR_NOT_FOUND, "the snapshot has %zu files", file_count(s));
    size_t size = number < s->data->count ? s->data->files[number].size : setting_at(s, number)->contents.len;
    if (offset > size) return error_fail(err, ERR_INVALID, "offset: the file has %zu bytes", size);
    s->read_ns = clock_steady_ns();
    size = MIN(size - offset, PIECE_BYTES);
    char *piece = buffer_extend(call->out, size);
    if (!piece) return buffer_ok(call->out, err);
    call->content_type = "application/octet-stream";
    if (number < s->data->count) return s->data->read(s->data, number, piece, size, offset, err);
    if (size) memcpy(piece, setting_at(s, number)->contents.ptr + offset, size);
    return true;
}

static bool read_piece(route_call *call, error *err) {
    snapshots *all = call->state;
    slice given;
    uint64_t number, offset = 0;
    if (!route_param(call, "offset", &given, err)) return false;
    if (given.len && !text_to_u64(given, &offset)) return error_fail(err, ERR_INVALID, "offset: not a count of bytes");
    if (!text_to_u64(call->args[1], &number)) number = UINT64_MAX;
    mutex_lock(&all->lock);
    snapshot *s = find(all, call->args[0], err);
    bool ok = s && put_piece(call, s, number, offset, err);
    mutex_unlock(&all->lock);
    return ok;
}

static bool end_snapshot(route_call *call, error *err) {
    snapshots *all = call->state;
    mutex_lock(&all->lock);
    snapshot *s = find(all, call->args[0], err);
    if (s) release(s);
    mutex_unlock(&all->lock);
    if (s) call->status = 204;
    return s != NULL;
}

static const route routes[] = {
    {"POST", API_PREFIX "snapshots", ACCESS_ADMIN, SCOPE_SERVER, create},
    {"GET", API_PREFIX "snapshots/{id}/files/{number}", ACCESS_ADMIN, SCOPE_SERVER, read_piece},
    {"DELETE", API_PREFIX "snapshots/{id}", ACCESS_ADMIN, SCOPE_SERVER, end_snapshot},
};

const route_table snapshot_routes = {routes, COUNT(routes)};
