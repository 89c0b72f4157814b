/* archive.h: a folder that holds a backup. docs/formats/backup.md
 *
 * A file is kept under a name that has its checksum, and an index lists the files. Replacing the index is what commits
 * a backup, so one that is cut short leaves the one before it whole. */
#pragma once

#include <jansson.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/hash.h"

typedef struct {
    const char *name; /* Within a data folder: a plain name, after at most one folder. */
    size_t size;
    uint64_t checksum;
} archive_file;

typedef struct {
    const char *dir;
    int lock_fd;
    json_t *index; /* It owns the names. */
    buffer files;  /* Of archive_file. */
} archive;

/* Each borrows `dir`, and must be followed by archive_close even if it fails. */
bool archive_open_to_read(archive *a, const char *dir, error *err);
/* Makes the folder if it is missing, and refuses one that holds anything else. Then comes archive_list. */
bool archive_open_to_write(archive *a, const char *dir, error *err);
void archive_close(archive *a);

/* Sets the files of the next backup, from a list in the index's own form. */
bool archive_list(archive *a, json_t *files, error *err);
/* Once they are all there: replaces the index, and removes every other file. */
bool archive_commit(archive *a, error *err);

static inline size_t archive_count(const archive *a) { return BUFFER_COUNT(&a->files, archive_file); }
static inline const archive_file *archive_at(const archive *a, size_t i) {
    return &BUFFER_ITEMS(&a->files, archive_file)[i];
}
const char *archive_path(const archive *a, const archive_file *file, fs_path *path);
/* When the backup was taken, in RFC 3339. */
const char *archive_time(const archive *a);

/* A file on its way into or out of an archive. It gets its name only once it is whole, right and synced. */
typedef struct {
    const archive_file *file;
    fs_path path, draft;
    int fd;
    size_t size;
    hasher checksum;
} archive_copy;

bool archive_copy_begin(archive_copy *c, const archive_file *file, const char *path, error *err);
fs_take archive_copy_add;
/* After a begin that worked. Without `ok` it only cleans up. Other bytes than those listed are ERR_CORRUPT. */
bool archive_copy_end(archive_copy *c, bool ok, error *err);
