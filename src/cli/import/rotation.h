/* rotation.h: finds the file that a followed path's next lines are in. That is the path itself, unless lines that have
 * not been shipped were rotated away from it. Files are known by their contents, so a copy does as well as the first.
 */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "cli/import/bookmark.h"

typedef struct {
    const char *path;     /* It is absolute. */
    const char *encoding; /* May be NULL. */
} followed_path;

/* A file that is open at the line to go on from. Zeroed, it is closed, as the functions below expect `out` to be. */
typedef struct {
    bool is_open;
    line_reader lines;
    fs_path path;
} log_file;

/* Closes the file, if it is open. */
void log_file_close(log_file *log);

/* Returns when a file was last written, clamped to what nanoseconds can hold. */
static inline int64_t rotation_modified_ns(const struct stat *about) {
    return CLAMP(about->st_mtim.tv_sec, 0, INT64_MAX / SECOND_NS - 1) * SECOND_NS + about->st_mtim.tv_nsec;
}

/* Starts the bookmark of a path that has not been followed before, so that what has been rotated already is left alone.
 */
bool rotation_begin(const followed_path *followed, bookmark *out, error *err);
/* Opens the file that has the bookmark's mark, if there is one. */
bool rotation_open_marked(const followed_path *followed, const bookmark *b, log_file *out, error *err);
/* Gives up a mark that no file has. That happens if the file was rotated by copying and truncating, and lines were
 * read between the two steps: the copy then starts like the marked file, but ends before the mark. `*found` says
 * whether there is such a copy, which then counts as shipped. */
bool rotation_drop_mark(const followed_path *followed, bookmark *b, bool *found, error *err);
/* Opens the oldest rotated file that has not been finished, or else the path, if it exists. */
bool rotation_open_next(const followed_path *followed, const bookmark *b, log_file *out, error *err);
/* Returns whether the writer has gone on from this file to another. */
bool rotation_is_superseded(const followed_path *followed, const struct stat *current);

/* Returns whether `name` is one that a rotation gives to `live`: app.log.1, app.log-20260131.gz or app-2026-01-31.log.
 */
bool rotation_is_rotated_name(slice live, slice name);
