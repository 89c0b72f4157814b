#include "store/native/snapshot.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"

/* Where the bytes of one of the snapshot's files are. */
typedef struct {
    enum { ORIGIN_WAL, ORIGIN_SEGMENT, ORIGIN_MANIFEST } kind;
    int fd;                 /* Set for a file of the WAL. */
    const segment *segment; /* These two are set for a file of a segment. */
    segment_file file;
} origin;

typedef struct {
    engine_snapshot base;
    manifest manifest; /* Its references keep the segments' files on the disk. */
    buffer manifest_text;
    buffer files, origins; /* A snapshot_file and an origin for each file. */
    arena names;
} snapshot;

static bool add_file(snapshot *p, snapshot_file file, origin from, error *err) {
    file.name = arena_dup(&p->names, file.name, strlen(file.name) + 1);
    if (!file.name || !BUFFER_PUSH(&p->files, file) || !BUFFER_PUSH(&p->origins, from)) return error_no_memory(err);
    return true;
}

/* The snapshot owns the descriptor if this succeeds. */
static bool add_wal_file(snapshot *p, const wal_open_file *opened, error *err) {
    snapshot_file file = {.name = opened->name, .size = opened->bytes};
    if (!fs_checksum(opened->fd, opened->bytes, 0, &file.checksum, err)) return false;
    return add_file(p, file, (origin){.kind = ORIGIN_WAL, .fd = opened->fd}, err);
}

static bool add_wal(snapshot *p, wal *w, error *err) {
    buffer opened = {0};
    bool ok = wal_open_files(w, &opened, err);
    for (size_t i = 0; i < BUFFER_COUNT(&opened, wal_open_file); i++) {
        const wal_open_file *file = &BUFFER_ITEMS(&opened, wal_open_file)[i];
        if (ok) ok = add_wal_file(p, file, err);
        if (!ok) close(file->fd);
    }
    buffer_free(&opened);
    return ok;
}

static bool add_segment(snapshot *p, const segment *listed, error *err) {
    for (segment_file which = 0; which < SEGMENT_FILES; which++) {
        if (!segment_has_file(listed, which)) continue;
        char own_name[SEGMENT_NAME_MAX];
        fs_path path, name;
        fs_join(&name, NATIVE_SEGMENTS_DIR, "%s", segment_file_name(listed, which, own_name));
        snapshot_file file = {.name = name.text, .checksum = (uint64_t)listed->facts.checksums[which]};
        if (!fs_file_size(segment_path(listed, which, &path), &file.size, err)) return false;
        if (!add_file(p, file, (origin){.kind = ORIGIN_SEGMENT, .segment = listed, .file = which}, err)) return false;
    }
    return true;
}

static bool add_segments_and_manifest(snapshot *p, native_store *s, error *err) {
    store_lock_acquire(&s->lock);
    bool ok = manifest_copy(segment_set_manifest(s->segments), &p->manifest, err);
    store_lock_release(&s->lock);
    if (!ok) return false;
    for (size_t i = 0; i < manifest_count(&p->manifest); i++) {
        if (!add_segment(p, manifest_at(&p->manifest, i), err)) return false;
    }
    manifest_write(&p->manifest, &p->manifest_text);
    if (!buffer_ok(&p->manifest_text, err)) return false;
    slice text = buffer_slice(&p->manifest_text);
    snapshot_file file = {.name = MANIFEST_NAME, .size = text.len, .checksum = hash_bytes(text)};
    return add_file(p, file, (origin){.kind = ORIGIN_MANIFEST}, err);
}

static bool read_segment_file(origin from, void *bytes, size_t size, size_t offset, error *err) {
    fs_path path;
    int fd;
    if (!fs_open_read(segment_path(from.segment, from.file, &path), &fd, NULL, err)) return false;
    bool ok = fs_read_at(fd, bytes, size, offset, err);
    close(fd);
    if (!ok) return error_wrap(err, "%s", path.text);
    return true;
}

static bool read_file(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    assert(file < self->count);
    const snapshot *p = CONTAINER_OF(self, snapshot, base);
    origin from = BUFFER_ITEMS(&p->origins, origin)[file];
    switch (from.kind) {
    case ORIGIN_WAL: return fs_read_at(from.fd, bytes, size, offset, err);
    case ORIGIN_SEGMENT: return read_segment_file(from, bytes, size, offset, err);
    case ORIGIN_MANIFEST: memcpy(bytes, p->manifest_text.data + offset, size); return true;
    }
    UNREACHABLE();
}

static void release(engine_snapshot *self) {
    snapshot *p = CONTAINER_OF(self, snapshot, base);
    for (size_t i = 0; i < BUFFER_COUNT(&p->origins, origin); i++) {
        origin from = BUFFER_ITEMS(&p->origins, origin)[i];
        if (from.kind == ORIGIN_WAL) close(from.fd);
    }
    manifest_free(&p->manifest);
    buffer_free(&p->manifest_text);
    buffer_free(&p->files);
    buffer_free(&p->origins);
    arena_free(&p->names);
    free(p);
}

/* The WAL is taken first. Whatever has left it by then is in every later manifest. Whatever is sealed in between is in
 * both, which recovery takes as it does after a crash. */
bool native_snapshot(engine *e, engine_snapshot **out, error *err) {
    native_store *s = native_store_of(e);
    snapshot *p = calloc(1, sizeof *p);
    if (!p) return error_no_memory(err);
    if (!add_wal(p, s->wal, err) || !add_segments_and_manifest(p, s, err)) {
        release(&p->base);
        if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT;
        return false;
    }
    p->base = (engine_snapshot){.files = BUFFER_ITEMS(&p->files, snapshot_file),
                                .count = BUFFER_COUNT(&p->files, snapshot_file),
                                .read = read_file,
                                .release = release};
    *out = &p->base;
    return true;
}
