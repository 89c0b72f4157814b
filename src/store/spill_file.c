#include "store/spill_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static bool claim(spill_space *space, size_t bytes) {
    size_t used = atomic_load(&space->used_bytes);
    while (used + bytes <= atomic_load(&space->room_bytes)) {
        if (atomic_compare_exchange_weak(&space->used_bytes, &used, used + bytes)) return true;
    }
    return false;
}

static bool leaves_enough_free(const spill_space *space, size_t bytes) {
    size_t total, available;
    if (!fs_space(space->dir, &total, &available, &(error){0})) return false;
    return available >= bytes && available - bytes >= space->min_free_bytes;
}

/* Returns the file, or -1. */
static int open_without_name(const char *dir) {
    int fd = open(dir, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd >= 0) return fd;
    fs_path path; /* Some file systems, such as NFS, can make a file only with a name. */
    fs_join(&path, dir, "spill-XXXXXX");
    fd = mkostemp(path.text, O_CLOEXEC);
    if (fd >= 0) unlink(path.text);
    return fd;
}

bool spill_file_grow(spill_file *f, size_t bytes) {
    assert(bytes > 0);
    if (!f->space || !leaves_enough_free(f->space, bytes) || !claim(f->space, bytes)) return false;
    if (f->size == 0) f->fd = open_without_name(f->space->dir);
    if (f->fd < 0) {
        atomic_fetch_sub(&f->space->used_bytes, bytes);
        return false;
    }
    f->size += bytes;
    return true;
}

bool spill_file_write(const spill_file *f, slice bytes, size_t offset, error *err) {
    while (bytes.len) {
        ssize_t written = pwrite(f->fd, bytes.ptr, bytes.len, (off_t)offset);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return error_errno(err, "write a temporary file in %s", f->space->dir);
        bytes = slice_tail(bytes, (size_t)written);
        offset += (size_t)written;
    }
    return true;
}

bool spill_file_read(const spill_file *f, void *bytes, size_t size, size_t offset, error *err) {
    if (!fs_read_at(f->fd, bytes, size, offset, err)) return error_wrap(err, "a temporary file in %s", f->space->dir);
    return true;
}

void spill_file_close(spill_file *f) {
    if (f->size == 0) return;
    close(f->fd);
    atomic_fetch_sub(&f->space->used_bytes, f->size);
    *f = spill_file_in(f->space);
}
