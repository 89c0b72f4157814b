/* scratch_dir.h: a folder that lasts for one run of a program. */
#pragma once

#include "base/fs.h"

/* Makes NAME-XXXXXX under $TMPDIR, or else under /var/tmp. If that fails, it leaves the path empty. */
bool scratch_dir_create(fs_path *path, const char *name, error *err);
/* Removes the folder with all that it holds. It does nothing if the path is empty. */
bool scratch_dir_remove(const fs_path *path, error *err);
