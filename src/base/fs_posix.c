/* The real disk. Telemetry can be sensitive, so only the owner may read what we create. */
#include "base/fs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static bool posix_create(fs *self, const char *path, int *fd, error *err) {
    (void)self;
    *fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    if (*fd >= 0) return true;
    return error_errno(err, "create %s", path);
}

static bool posix_open(fs *self, const char *path, int *fd, error *err) {
    (void)self;
    *fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (*fd >= 0) return true;
    return error_errno(err, "open %s", path);
}

static bool posix_append(fs *self, int fd, struct iovec *parts, size_t count, error *err) {
    (void)self;
    while (count) {
        ssize_t written = writev(fd, parts, (int)MIN(count, IOV_MAX));
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return error_errno(err, "write");
        size_t done = (size_t)written;
        for (; count && done >= parts->iov_len; parts++, count--) done -= parts->iov_len;
        if (done) *parts = (struct iovec){(char *)parts->iov_base + done, parts->iov_len - done};
    }
    return true;
}

static bool posix_open_in_place(fs *self, const char *path, int *fd, error *err) {
    (void)self;
    *fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (*fd >= 0) return true;
    return error_errno(err, "open %s", path);
}

static bool posix_write_at(fs *self, int fd, slice bytes, size_t offset, error *err) {
    (void)self;
    for (size_t done = 0; done < bytes.len;) {
        ssize_t written = pwrite(fd, bytes.ptr + done, bytes.len - done, (off_t)(offset + done));
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return error_errno(err, "write");
        done += (size_t)written;
    }
    return true;
}

static bool posix_truncate(fs *self, int fd, size_t size, error *err) {
    (void)self;
    if (ftruncate(fd, (off_t)size) != 0) return error_errno(err, "truncate");
    return true;
}

static bool posix_sync(fs *self, int fd, error *err) {
    (void)self;
    if (fdatasync(fd) != 0) return error_errno(err, "sync");
    return true;
}

static void posix_close(fs *self, int fd) {
    (void)self;
    close(fd);
}

static bool posix_sync_path(fs *self, const char *path, error *err) {
    (void)self;
    int fd;
    if (!fs_open_read(path, &fd, NULL, err)) return false;
    bool ok = true;
    if (fsync(fd) != 0) ok = error_errno(err, "sync %s", path);
    close(fd);
    return ok;
}

static bool posix_rename(fs *self, const char *from, const char *to, error *err) {
    (void)self;
    if (rename(from, to) != 0) return error_errno(err, "rename %s", from);
    return true;
}

static bool posix_remove(fs *self, const char *path, error *err) {
    (void)self;
    if (unlink(path) == 0 || errno == ENOENT) return true;
    return error_errno(err, "remove %s", path);
}

static bool posix_make_dir(fs *self, const char *path, error *err) {
    (void)self;
    if (mkdir(path, 0700) == 0 || errno == EEXIST) return true;
    return error_errno(err, "create folder %s", path);
}

fs *fs_posix(void) {
    static fs table = {
        .create = posix_create,
        .open = posix_open,
        .append = posix_append,
        .open_in_place = posix_open_in_place,
        .write_at = posix_write_at,
        .truncate = posix_truncate,
        .sync = posix_sync,
        .close = posix_close,
        .sync_path = posix_sync_path,
        .sync_dir = posix_sync_path,
        .rename = posix_rename,
        .remove = posix_remove,
        .make_dir = posix_make_dir,
    };
    return &table;
}
