/* bookmark.h: how far a followed file has been shipped, kept across restarts. docs/formats/bookmark.md */
#pragma once

#include "base/fs.h"
#include "cli/import/line_reader.h"

#define BOOKMARK_FINISHED_MAX 8

typedef struct {
    line_mark mark; /* In the file that is being read. All before it has been stored. */
    uint64_t inode;
    int64_t finished_until_ns; /* A rotated file that was last written before this is not read. */
    size_t finished_count;
    line_mark finished[BOOKMARK_FINISHED_MAX]; /* The ends of the files before it, the latest first. */
} bookmark;

typedef struct {
    const char *dir;
    const char *path; /* Of the followed file. */
    char name[48];
    int lock_fd;
} bookmark_file;

/* Borrows `dir` and `path`. The same file has a bookmark for each `audience`. Fails if another process has this one,
 * and must be closed even then. `*found` says whether there was one to load. */
bool bookmark_open(bookmark_file *f, const char *dir, const char *path, slice audience, bookmark *out, bool *found,
                   error *err);
void bookmark_close(bookmark_file *f);
bool bookmark_save(const bookmark_file *f, const bookmark *b, error *err);

/* The file has been read to its end, which is at the mark. */
void bookmark_finish_file(bookmark *b, int64_t modified_ns);
