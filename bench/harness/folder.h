/* folder.h: operations on the folders that hold the stores of a run. */
#pragma once

#include "base/fs.h"

/* Creates a folder under $TMPDIR, or else under /var/tmp. On failure the path is empty. */
bool folder_make_temporary(fs_path *path, error *err);
/* Removes a folder with all that it holds, and prints any failure. It does nothing if the path is empty. */
void folder_remove(const fs_path *path);
/* Asks the kernel to drop the folder's files from its page cache. */
void folder_evict(const fs_path *path);
/* Reads the folder's files, so that the kernel holds in its page cache as much of them as it has room for. */
void folder_warm(const fs_path *path);
/* Fails with ERR_LIMIT if the folder's disk has less free space than `bytes` plus a margin. */
bool folder_check_disk_space(const fs_path *path, double bytes, error *err);
