#include "store/sqlite/write/snapshot.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/checkpoint.h"

/* These are indexes of `files` and `fds`. The WAL is last, so that it can be left out if it is empty. */
enum { DATABASE, WAL, FILE_COUNT };

typedef struct {
    engine_snapshot base;
    sqlite_writer *writer;
    snapshot_file files[FILE_COUNT];
    int fds[FILE_COUNT]; /* That of the database is borrowed from the writer. */
} snapshot;

static bool read_file(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    assert(file < self->count);
    return fs_read_at(CONTAINER_OF(self, snapshot, base)->fds[file], bytes, size, offset, err);
}

static void release(engine_snapshot *self) {
    snapshot *s = CONTAINER_OF(self, snapshot, base);
    bool checkpoint_is_overdue = sqlite_checkpoint_resume(s->writer);
    if (checkpoint_is_overdue) write_queue_request_seal(s->writer->queue);
    if (s->fds[WAL] >= 0) close(s->fds[WAL]);
    free(s);
}

static bool describe_files(snapshot *s, size_t wal_bytes, error *err) {
    struct stat status;
    if (fstat(s->fds[DATABASE], &status) != 0) return error_errno(err, SCHEMA_FILE_NAME);
    s->files[DATABASE] = (snapshot_file){.name = SCHEMA_FILE_NAME, .size = (size_t)status.st_size};
    s->base.count = 1;
    if (wal_bytes) {
        fs_path path;
        fs_join(&path, s->writer->config->dir, SCHEMA_WAL_NAME);
        if (!fs_open_read(path.text, &s->fds[WAL], NULL, err)) return false;
        s->files[WAL] = (snapshot_file){.name = SCHEMA_WAL_NAME, .size = wal_bytes};
        s->base.count = FILE_COUNT;
    }
    for (size_t i = 0; i < s->base.count; i++) {
        if (!fs_checksum(s->fds[i], s->files[i].size, 0, &s->files[i].checksum, err)) return false;
    }
    return true;
}

bool sqlite_snapshot_take(sqlite_writer *w, engine_snapshot **out, error *err) {
    snapshot *s = malloc(sizeof *s);
    if (!s) return error_no_memory(err);
    *s = (snapshot){
        .base = {.files = s->files, .read = read_file, .release = release},
        .writer = w,
        .fds = {[DATABASE] = w->fd, [WAL] = -1},
    };
    size_t wal_bytes = sqlite_checkpoint_pause(w);
    if (!describe_files(s, wal_bytes, err)) {
        release(&s->base);
        return false;
    }
    *out = &s->base;
    return true;
}
