/* rotation.h: finds the file that a followed path's next lines are in. That is the path itself, unless lines that have
 * not been shipped were rotated away from it. Files are known by their contents, so a copy does as well as the first.
 */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "cli/import/bookmark.h"

typedef struct {
    const char *path; /* Absolute. */
    const char *encoding;
} followed_path;

/* A file that is open at the line to go on from. */
typedef struct {
    bool is_open;
    line_reader lines;
    fs_path path;
} open_log;

void open_log_close(open_log *log);

static inline int64_t modified_ns(const struct stat *about) {
    return CLAMP(about->st_mtim.tv_sec, 0, INT64_MAX / SECOND_NS - 1) * SECOND_NS + about->st_mtim.tv_nsec;
}

/* For a path that has not been followed before: what has been rotated already is left alone. */
bool rotation_begin(const followed_path *followed, bookmark *out, error *err);
/* Opens the file that has the bookmark's mark, if there is one. */
bool rotation_open_marked(const followed_path *followed, const bookmark *b, open_log *out, error *err);
/* For when no file has the mark. Lines that were read between a rotation's copying and its truncating are in no copy;
 * `*found` says whether there is such a shorter copy, which is then finished. Either way the mark is given up. */
bool rotation_drop_mark(const followed_path *followed, bookmark *b, bool *found, error *err);
/* Opens the oldest rotated file that has not been finished, or else the path, if it exists. */
bool rotation_open_next(const followed_path *followed, const bookmark *b, open_log *out, error *err);
/* Whether the writer has gone on from this file to another. */
bool rotation_is_superseded(const followed_path *followed, const struct stat *current);

/* Whether `name` is one that a rotation gives to `live`: app.log.1, app.log-20260131.gz or app-2026-01-31.log. */
bool rotation_is_its_name(slice live, slice name);
