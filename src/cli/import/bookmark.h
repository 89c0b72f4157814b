/* bookmark.h: how far a followed file has been shipped, kept across restarts. Its format is in
 * docs/formats/bookmark.md. */
#pragma once

#include "base/fs.h"
#include "cli/import/line_reader.h"

#define BOOKMARK_FINISHED_MAX 8

typedef struct {
    line_mark mark;            /* The place in the file that is being read. The server has stored all before it. */
    uint64_t inode;            /* The file that the mark was last in. It only says where to look first. */
    int64_t finished_until_ns; /* A rotated file that was last written before this is not read. */
    size_t finished_count;
    line_mark finished[BOOKMARK_FINISHED_MAX]; /* The ends of the files before it, the latest first. */
} bookmark;

typedef struct {
    const char *dir;
    const char *path; /* The path of the followed file. */
    char name[48];    /* The bookmark's own name in `dir`. */
    int lock_fd;
} bookmark_file;

/* Locks and loads the bookmark of `path`. It borrows `dir` and `path`. A file has one bookmark for each `destination`,
 * which names the project and the service. This fails if another process has the bookmark, and bookmark_close must
 * follow even then. `*found` says whether there was one to load. */
bool bookmark_open(bookmark_file *f, const char *dir, const char *path, slice destination, bookmark *out, bool *found,
                   error *err);
void bookmark_close(bookmark_file *f);
/* Replaces the stored bookmark, atomically and durably. */
bool bookmark_save(const bookmark_file *f, const bookmark *b, error *err);

/* Records that the file has been read to its end, which is at the mark, and clears the mark for the next file. */
void bookmark_finish_file(bookmark *b, int64_t modified_ns);
