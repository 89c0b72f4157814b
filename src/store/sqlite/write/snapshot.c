/* Only a checkpoint changes the database's file, and until one the log only grows. So a snapshot holds checkpoints off,
 * and is the file and the log so far: what a crash would have left. It needs no room for a copy. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/writer_internal.h"

enum { DATABASE, LOG, FILES };

typedef struct {
    engine_snapshot base;
    sqlite_store *store;
    snapshot_file files[FILES];
    int fds[FILES];
} snapshot;

static bool read_file(const engine_snapshot *self, size_t file, void *bytes, size_t size, size_t offset, error *err) {
    return fs_read_at(CONTAINER_OF(self, snapshot, base)->fds[file], bytes, size, offset, err);
}

static void release(engine_snapshot *self) {
    snapshot *p = CONTAINER_OF(self, snapshot, base);
    sqlite_store *d = p->store;
    mutex_lock(&d->lock);
    bool overdue = --d->snapshots == 0 && d->shown.wal_bytes >= d->config.checkpoint_bytes;
    mutex_unlock(&d->lock);
    if (overdue) d->base.ops->seal(&d->base);
    if (p->fds[LOG] >= 0) close(p->fds[LOG]);
    free(p);
}

static bool describe(snapshot *p, size_t log_bytes, error *err) {
    struct stat status;
    fs_path path;
    if (fstat(p->fds[DATABASE], &status) != 0) return error_errno(err, SCHEMA_FILE_NAME);
    p->files[DATABASE] = (snapshot_file){SCHEMA_FILE_NAME, (size_t)status.st_size};
    p->files[LOG] = (snapshot_file){SCHEMA_WAL_NAME, log_bytes};
    p->base.count = log_bytes ? FILES : 1;
    if (log_bytes && !fs_open_read(fs_join(&path, p->store->dir.text, SCHEMA_WAL_NAME), &p->fds[LOG], NULL, err))
        return false;
    for (size_t i = 0; i < p->base.count; i++) {
        if (!fs_checksum(p->fds[i], p->files[i].size, 0, &p->files[i].checksum, err)) return false;
    }
    return true;
}

bool depot_snapshot(engine *e, engine_snapshot **out, error *err) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    snapshot *p = calloc(1, sizeof *p);
    if (!p) return error_no_memory(err);
    *p = (snapshot){{p->files, 0, read_file, release}, d, .fds = {d->fd, -1}};
    mutex_lock(&d->lock);
    d->snapshots++;
    while (d->checkpointing) mutex_wait(&d->lock, &d->checkpointed);
    size_t log_bytes = d->shown.wal_bytes;
    mutex_unlock(&d->lock);
    if (!describe(p, log_bytes, err)) {
        release(&p->base);
        return false;
    }
    *out = &p->base;
    return true;
}
