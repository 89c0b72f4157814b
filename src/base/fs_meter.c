#include "base/fs_meter.h"

static fs_meter *meter_of(fs *self) { return CONTAINER_OF(self, fs_meter, disk); }
static fs *inner(fs *self) { return meter_of(self)->inner; }

static void lose_count(fs_meter *m) {
    mutex_lock(&m->lock);
    m->is_exact = false;
    mutex_unlock(&m->lock);
}

static bool meter_append(fs *self, int fd, struct iovec *parts, size_t count, error *err) {
    fs_meter *m = meter_of(self);
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) bytes += parts[i].iov_len;
    if (!m->claim(m, bytes, err)) return false;
    bool ok = m->inner->append(m->inner, fd, parts, count, err);
    if (!ok) lose_count(m);
    return ok;
}

static bool meter_rename(fs *self, const char *from, const char *to, error *err) {
    bool ok = inner(self)->rename(inner(self), from, to, err);
    lose_count(meter_of(self));
    return ok;
}

static bool meter_remove(fs *self, const char *path, error *err) {
    fs_meter *m = meter_of(self);
    size_t size = 0;
    mutex_lock(&m->lock);
    m->is_exact &= fs_file_size(path, &size, &(error){0}) && size <= atomic_load(&m->bytes);
    bool ok = m->inner->remove(m->inner, path, err);
    if (ok) atomic_fetch_sub(&m->bytes, MIN(size, atomic_load(&m->bytes)));
    mutex_unlock(&m->lock);
    return ok;
}

static bool meter_create(fs *self, const char *path, int *fd, error *err) {
    return inner(self)->create(inner(self), path, fd, err);
}

static bool meter_sync(fs *self, int fd, error *err) { return inner(self)->sync(inner(self), fd, err); }

static void meter_close(fs *self, int fd) { inner(self)->close(inner(self), fd); }

static bool meter_sync_dir(fs *self, const char *path, error *err) {
    return inner(self)->sync_dir(inner(self), path, err);
}

static bool meter_make_dir(fs *self, const char *path, error *err) {
    return inner(self)->make_dir(inner(self), path, err);
}

void fs_meter_init(fs_meter *m, fs *inner_disk, fs_meter_claim *claim) {
    *m = (fs_meter){
        .disk = {.create = meter_create,
                 .append = meter_append,
                 .sync = meter_sync,
                 .close = meter_close,
                 .sync_dir = meter_sync_dir,
                 .rename = meter_rename,
                 .remove = meter_remove,
                 .make_dir = meter_make_dir},
        .inner = inner_disk,
        .claim = claim,
    };
    mutex_init(&m->lock);
}

void fs_meter_destroy(fs_meter *m) { mutex_destroy(&m->lock); }

void fs_meter_settle(fs_meter *m, const char *dir, fs_name_filter *counts) {
    mutex_lock(&m->lock);
    if (!m->is_exact) atomic_store(&m->bytes, fs_folder_bytes(dir, counts));
    m->is_exact = true;
    mutex_unlock(&m->lock);
}
