/* fs.h: the file system, behind a table so that tests can put in a disk that fails, tears and forgets writes.
 *
 * What a power cut keeps: a file's bytes once `sync` returned, and a name's creation, renaming or removal once
 * `sync_dir` of its folder returned. Everything that changes files goes through the table; reading needs no stand-in.
 */
#pragma once

#include <limits.h>
#include <sys/uio.h>

#include "base/buffer.h"

typedef struct fs fs;
struct fs {
    /* Opens an empty file for writing, replacing the contents of any that has this name. */
    bool (*create)(fs *self, const char *path, int *fd, error *err);
    /* Opens a file for writing and keeps its contents, or creates it if there is none. */
    bool (*open)(fs *self, const char *path, int *fd, error *err);
    /* Writes all of the parts at the file's end. May change `parts`. */
    bool (*append)(fs *self, int fd, struct iovec *parts, size_t count, error *err);
    /* Opens a file as `open` does, but for `write_at` in place of `append`. */
    bool (*open_in_place)(fs *self, const char *path, int *fd, error *err);
    bool (*write_at)(fs *self, int fd, slice bytes, size_t offset, error *err);
    bool (*truncate)(fs *self, int fd, size_t size, error *err);
    bool (*sync)(fs *self, int fd, error *err);
    void (*close)(fs *self, int fd);
    /* Syncs a file that someone else wrote. */
    bool (*sync_path)(fs *self, const char *path, error *err);
    bool (*sync_dir)(fs *self, const char *path, error *err);
    bool (*rename)(fs *self, const char *from, const char *to, error *err);
    /* Removes a file. It is no error if the file is not there. */
    bool (*remove)(fs *self, const char *path, error *err);
    /* Makes one folder. It is no error if the folder is there already. */
    bool (*make_dir)(fs *self, const char *path, error *err);
};

/* Returns the real file system. */
fs *fs_posix(void);

typedef struct {
    char text[PATH_MAX];
} fs_path;

/* A folder's path may be this long, which leaves room for the names that we put under it. */
#define FS_DIR_MAX (PATH_MAX - 256)

/* Writes "dir/" and then the formatted name into `path`, and returns `path->text`. */
const char *fs_join(fs_path *path, const char *dir, const char *format, ...) PRINTF_LIKE(3);

/* Makes a folder and its missing parents, durably. */
bool fs_make_dirs(fs *disk, const char *path, error *err);
/* Writes and syncs a whole file. Its name is durable only after its folder is synced. */
bool fs_write_file(fs *disk, const char *path, slice contents, error *err);
/* Replaces a file durably. After a crash it holds either its old contents or all of the new ones. */
bool fs_replace_file(fs *disk, const char *dir, const char *name, slice contents, error *err);

/* Opens a file for reading, and gives its size unless `size` is NULL. The caller closes it with close(). */
bool fs_open_read(const char *path, int *fd, size_t *size, error *err);
/* Reads exactly `size` bytes. A file that ends sooner, or that the disk cannot give back, is ERR_CORRUPT. */
bool fs_read_at(int fd, void *bytes, size_t size, size_t offset, error *err);

typedef bool fs_take(void *context, slice piece, error *err);
/* Reads as fs_read_at does, but hands the bytes to `take` a piece at a time, so the size may exceed memory. */
bool fs_read_pieces(int fd, size_t size, size_t offset, fs_take *take, void *context, error *err);
/* Computes the XXH3 hash of a range of a file. */
bool fs_checksum(int fd, size_t size, size_t offset, uint64_t *out, error *err);
/* Computes the XXH3 hash of a whole file, and gives its size unless `size` is NULL. */
bool fs_checksum_file(const char *path, uint64_t *out, size_t *size, error *err);
/* Appends a file of at most `max_bytes` to `out`. It may be a pipe, or under /proc. */
bool fs_read_file(const char *path, size_t max_bytes, buffer *out, error *err);
bool fs_file_size(const char *path, size_t *size, error *err);
/* Calls `visit` with each name in a folder, in no order, until it fails. */
bool fs_list(const char *dir, bool (*visit)(void *context, const char *name, error *err), void *context, error *err);
typedef bool fs_name_filter(const char *name);
/* Adds up the sizes of the files directly in a folder whose names `counts` accepts, or of all if it is NULL. A file
 * that cannot be examined counts as nothing. */
size_t fs_folder_bytes(const char *dir, fs_name_filter *counts);
/* Gives the size of the file system that holds `path`, and how much of it an ordinary user may still write. */
bool fs_space(const char *path, size_t *total, size_t *available, error *err);
