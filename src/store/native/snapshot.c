/* Segments never change and the log only grows, so a snapshot is references to the one and open files of the other.
 *
 * The log is taken first. Whatever has left it by then is in every later manifest, and whatever is sealed in between is
 * in both, which recovery takes as it does after a crash. */
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "store/native/native_store.h"
#include "store/native/wal/wal_format.h"

/* Where a file's bytes are: in a segment, or else open, or else in the manifest's text. */
typedef struct {
    const segment *segment;
    segment_file file;
    int fd;
} origin;

typedef struct {
    engine_snapshot base;
    manifest manifest;
    buffer text, files, origins;
    arena names;
} snapshot;

static bool add_file(snapshot *p, const char *name, size_t size, uint64_t checksum, origin from, error *err) {
    snapshot_file file = {arena_dup(&p->names, name, strlen(name) + 1), size, checksum};
    return (file.name && BUFFER_PUSH(&p->files, file) && BUFFER_PUSH(&p->origins, from)) || error_no_memory(err);
}

static bool add_log(snapshot *p, wal *log, error *err) {
    buffer opened = {0};
    bool ok = wal_open_files(log, &opened, err);
    for (size_t i = 0; i < BUFFER_COUNT(&opened, wal_opened); i++) {
        wal_opened file = BUFFER_ITEMS(&opened, wal_opened)[i];
        fs_path name;
        uint64_t checksum;
        ok = ok && fs_checksum(file.fd, file.bytes, 0, &checksum, err) &&
             add_file(p, fs_join(&name, WAL_DIR, WAL_NAME_FORMAT, file.first_seq), file.bytes, checksum,
                      (origin){.fd = file.fd}, err);
        if (!ok) close(file.fd);
    }
    buffer_free(&opened);
    return ok;
}

static bool add_segment(snapshot *p, const segment *listed, error *err) {
    for (segment_file file = 0; file < SEGMENT_FILES; file++) {
        char own_name[SEGMENT_NAME_MAX];
        fs_path path, name;
        size_t size;
        if (!segment_has_file(listed, file)) continue;
        fs_join(&name, STORE_SEGMENTS_DIR, "%s", segment_file_name(listed, file, own_name));
        if (!fs_file_size(segment_path(listed, file, &path), &size, err) ||
            !add_file(p, name.text, size, (uint64_t)listed->facts.checksums[file], (origin){listed, file, -1}, err))
            return false;
    }
    return true;
}

static bool add_sealed(snapshot *p, store *s, error *err) {
    mutex_lock(&s->lock);
    bool ok = manifest_copy(&s->manifest, &p->manifest) || error_no_memory(err);
    mutex_unlock(&s->lock);
    for (size_t i = 0; ok && i < manifest_count(&p->manifest); i++)
        ok = add_segment(p, manifest_at(&p->manifest, i), err);
    manifest_write(&p->manifest, &p->text);
    return ok && buffer_ok(&p->text, err) &&
           add_file(p, MANIFEST_NAME, p->text.len, hash_bytes(buffer_slice(&p->text)), (origin){.fd = -1}, err);
}

static bool read_file(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    const snapshot *p = CONTAINER_OF(self, snapshot, base);
    origin from = BUFFER_ITEMS(&p->origins, origin)[file];
    if (from.fd >= 0) return fs_read_at(from.fd, bytes, size, offset, err);
    if (!from.segment) return memcpy(bytes, p->text.data + offset, size), true;
    fs_path path;
    if (!fs_open_read(segment_path(from.segment, from.file, &path), &from.fd, NULL, err)) return false;
    bool ok = fs_read_at(from.fd, bytes, size, offset, err);
    close(from.fd);
    return ok || error_wrap(err, "%s", path.text);
}

static void release(engine_snapshot *self) {
    snapshot *p = CONTAINER_OF(self, snapshot, base);
    for (size_t i = 0; i < BUFFER_COUNT(&p->origins, origin); i++) {
        int fd = BUFFER_ITEMS(&p->origins, origin)[i].fd;
        if (fd >= 0) close(fd);
    }
    manifest_free(&p->manifest);
    buffer_free(&p->text);
    buffer_free(&p->files);
    buffer_free(&p->origins);
    arena_free(&p->names);
    free(p);
}

bool store_snapshot(engine *e, engine_snapshot **out, error *err) {
    store *s = CONTAINER_OF(e, store, base);
    snapshot *p = calloc(1, sizeof *p);
    if (!p) return error_no_memory(err);
    if (!add_log(p, &s->log, err) || !add_sealed(p, s, err)) {
        release(&p->base);
        if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT;
        return false;
    }
    p->base = (engine_snapshot){BUFFER_ITEMS(&p->files, snapshot_file), BUFFER_COUNT(&p->files, snapshot_file),
                                read_file, release};
    *out = &p->base;
    return true;
}
