/* folder.h: the folders that hold the stores of a run. */
#pragma once

#include "base/fs.h"

/* Under $TMPDIR, or else /var/tmp. On failure the path is empty. */
bool folder_make_temporary(fs_path *path, error *err);
/* With all that it holds. An empty path is nothing to remove. */
void folder_remove(const fs_path *path);
/* Drops its files from the kernel's cache. */
void folder_evict(const fs_path *path);
/* Fails if its disk has less room than `bytes` and a margin. */
bool folder_check_disk_space(const fs_path *path, double bytes, error *err);
