#include "base/fs.h"

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/hash.h"

const char *fs_join(fs_path *path, const char *dir, const char *format, ...) {
    size_t used = (size_t)snprintf(path->text, sizeof path->text, "%s/", dir);
    assert(used < sizeof path->text);
    va_list args;
    va_start(args, format);
    used += (size_t)vsnprintf(path->text + used, sizeof path->text - used, format, args);
    va_end(args);
    assert(used < sizeof path->text);
    return path->text;
}

bool fs_make_dirs(fs *disk, const char *path, error *err) {
    if (strlen(path) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "a path is longer than %d bytes", FS_DIR_MAX);
    struct stat status;
    if (stat(path, &status) == 0) {
        if (!S_ISDIR(status.st_mode)) return error_fail(err, ERR_IO, "%s is not a folder", path);
        return true;
    }
    if (errno != ENOENT || !*path) return error_errno(err, "open folder %s", path);
    fs_path copy;
    snprintf(copy.text, sizeof copy.text, "%s", path);
    const char *parent = dirname(copy.text);
    return fs_make_dirs(disk, parent, err) && disk->make_dir(disk, path, err) && disk->sync_dir(disk, parent, err);
}

bool fs_write_file(fs *disk, const char *path, slice contents, error *err) {
    int fd;
    if (!disk->create(disk, path, &fd, err)) return false;
    struct iovec part = {(void *)contents.ptr, contents.len};
    bool ok = disk->append(disk, fd, &part, 1, err) && disk->sync(disk, fd, err);
    disk->close(disk, fd);
    if (!ok) return error_wrap(err, "%s", path);
    return true;
}

bool fs_replace_file(fs *disk, const char *dir, const char *name, slice contents, error *err) {
    fs_path temporary, target;
    return fs_write_file(disk, fs_join(&temporary, dir, "%s.new", name), contents, err) &&
           disk->rename(disk, temporary.text, fs_join(&target, dir, "%s", name), err) && disk->sync_dir(disk, dir, err);
}

bool fs_open_read(const char *path, int *fd, size_t *size, error *err) {
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    if (*fd < 0) return error_errno(err, "open %s", path);
    if (!size) return true;
    struct stat status;
    if (fstat(*fd, &status) != 0) {
        error_set_errno(err, "open %s", path);
        close(*fd);
        return false;
    }
    *size = (size_t)status.st_size;
    return true;
}

bool fs_read_at(int fd, void *bytes, size_t size, size_t offset, error *err) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got < 0 && errno == EINTR) continue;
        if (got < 0 && errno == EIO)
            return error_fail(err, ERR_CORRUPT, "the disk cannot read byte %zu", offset + done);
        if (got < 0) return error_errno(err, "read");
        if (got == 0) return error_fail(err, ERR_CORRUPT, "the file ends at byte %zu, too soon", offset + done);
        done += (size_t)got;
    }
    return true;
}

bool fs_read_pieces(int fd, size_t size, size_t offset, fs_take *take, void *context, error *err) {
    char piece[64 * KIB];
    for (size_t done = 0, length; done < size; done += length) {
        length = MIN(size - done, sizeof piece);
        if (!fs_read_at(fd, piece, length, offset + done, err) || !take(context, (slice){piece, length}, err))
            return false;
    }
    return true;
}

static bool hash_piece(void *state, slice piece, error *err) {
    (void)err;
    hasher_add(state, piece);
    return true;
}

bool fs_checksum(int fd, size_t size, size_t offset, uint64_t *out, error *err) {
    hasher state;
    hasher_start(&state);
    if (!fs_read_pieces(fd, size, offset, hash_piece, &state, err)) return false;
    *out = hasher_value(&state);
    return true;
}

bool fs_checksum_file(const char *path, uint64_t *out, size_t *size, error *err) {
    int fd;
    size_t length;
    if (!fs_open_read(path, &fd, &length, err)) return false;
    bool ok = fs_checksum(fd, length, 0, out, err);
    close(fd);
    if (size) *size = length;
    if (!ok) return error_wrap(err, "%s", path);
    return true;
}

static bool read_to_end(int fd, size_t max_bytes, buffer *out, error *err) {
    for (size_t start = out->len; out->len - start <= max_bytes;) {
        if (!buffer_reserve(out, 16 * KIB)) return buffer_ok(out, err);
        ssize_t got = read(fd, out->data + out->len, out->capacity - out->len);
        if (got == 0) return true;
        if (got < 0 && errno != EINTR) return error_errno(err, "read");
        if (got > 0) out->len += (size_t)got;
    }
    return error_fail(err, ERR_LIMIT, "larger than %zu bytes", max_bytes);
}

bool fs_read_file(const char *path, size_t max_bytes, buffer *out, error *err) {
    int fd;
    if (!fs_open_read(path, &fd, NULL, err)) return false;
    bool ok = read_to_end(fd, max_bytes, out, err);
    close(fd);
    if (!ok) return error_wrap(err, "%s", path);
    return true;
}

bool fs_file_size(const char *path, size_t *size, error *err) {
    struct stat status;
    if (stat(path, &status) != 0) return error_errno(err, "open %s", path);
    *size = (size_t)status.st_size;
    return true;
}

bool fs_list(const char *dir, bool (*visit)(void *context, const char *name, error *err), void *context, error *err) {
    DIR *stream = opendir(dir);
    if (!stream) return error_errno(err, "list %s", dir);
    bool ok = true;
    while (ok) {
        errno = 0;
        const struct dirent *entry = readdir(stream);
        if (!entry) {
            if (errno != 0) ok = error_errno(err, "list %s", dir);
            break;
        }
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ok = visit(context, entry->d_name, err);
    }
    closedir(stream);
    return ok;
}

typedef struct {
    const char *dir;
    fs_name_filter *counts;
    size_t bytes;
} folder_size;

static bool add_size(void *context, const char *name, error *err) {
    (void)err;
    folder_size *total = context;
    fs_path path;
    struct stat status;
    if (total->counts && !total->counts(name)) return true;
    if (stat(fs_join(&path, total->dir, "%s", name), &status) == 0 && S_ISREG(status.st_mode))
        total->bytes += (size_t)status.st_size;
    return true;
}

size_t fs_folder_bytes(const char *dir, fs_name_filter *counts) {
    folder_size total = {.dir = dir, .counts = counts};
    fs_list(dir, add_size, &total, &(error){0});
    return total.bytes;
}

bool fs_space(const char *path, size_t *total, size_t *available, error *err) {
    struct statvfs status;
    if (statvfs(path, &status) != 0) return error_errno(err, "measure the file system of %s", path);
    *total = status.f_blocks * status.f_frsize;
    *available = status.f_bavail * status.f_frsize;
    return true;
}
