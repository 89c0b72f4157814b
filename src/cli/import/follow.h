/* follow.h: ships files as they grow, until it is told to stop.
 *
 * A file's bookmark moves only once the server has stored what comes before it. So no line is lost to a crash or an
 * outage, and only a request whose answer never came is sent twice. */
#pragma once

#include "cli/import/import.h"

typedef struct {
    const char *state_dir; /* The folder for the bookmarks. */
    const char *project;   /* May be NULL. */
} follow_config;

/* Follows the files in `paths`, which has at least one and ends with NULL. It returns true once the job is told to
 * stop, and fails if any file cannot go on. */
bool follow_files(const import_job *job, const follow_config *config, char *const *paths, error *err);
