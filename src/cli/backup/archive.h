/* archive.h: a folder that holds a backup. Its format is in docs/formats/backup.md.
 *
 * A file is kept under a name that has its checksum, and an index lists the files. Replacing the index is what commits
 * a backup, so one that is cut short leaves the one before it whole. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/hash.h"

typedef struct {
    const char *name; /* Its path in a data folder: a plain name, after at most one folder. */
    size_t size;
    uint64_t checksum;
} archive_file;

typedef struct {
    const char *dir;
    int lock_fd;
    json_t *index; /* This owns the files' names. */
    buffer files;  /* An array of archive_file. */
} archive;

/* Locks the folder and loads its index. This borrows `dir`, and archive_close must follow even if it fails. */
bool archive_open_to_read(archive *a, const char *dir, error *err);
/* Opens an archive as archive_open_to_read does, but it need hold no backup yet. This makes the folder if it is
 * missing, and refuses one that holds anything else. Call archive_set_files next. */
bool archive_open_to_write(archive *a, const char *dir, error *err);
void archive_close(archive *a);

/* Sets the files of the next backup, from a list in the index's own form. */
bool archive_set_files(archive *a, json_t *files, error *err);
/* Call this once all of those files are in the archive. It replaces the index, and removes every other file. */
bool archive_commit(archive *a, error *err);

static inline size_t archive_count(const archive *a) { return BUFFER_COUNT(&a->files, archive_file); }
static inline const archive_file *archive_at(const archive *a, size_t i) {
    return &BUFFER_ITEMS(&a->files, archive_file)[i];
}
/* Writes the path under which the archive keeps a file, and returns it. */
const char *archive_path(const archive *a, const archive_file *file, fs_path *path);
/* Returns when the backup was taken, in RFC 3339. */
const char *archive_time(const archive *a);

/* A file on its way into or out of an archive. It gets its name only once it is whole, right and synced. */
typedef struct {
    const archive_file *file;
    fs_path path, temporary;
    int fd;
    size_t size;
    hasher checksum;
} archive_copy;

/* Starts to write `file` under a temporary name beside `path`. */
bool archive_copy_begin(archive_copy *c, const archive_file *file, const char *path, error *err);
/* Appends a piece. Its context is the archive_copy. */
fs_take archive_copy_add;
/* Ends a copy that was begun. With `ok` it checks, syncs and renames the file, and fails with ERR_CORRUPT if the bytes
 * are not those listed. Without, it removes the file, leaves `err` alone and returns false. */
bool archive_copy_end(archive_copy *c, bool ok, error *err);
