#include "base/scratch_dir.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define OPEN_FOLDERS_MAX 16

bool scratch_dir_create(fs_path *path, const char *name, error *err) {
    /* The default is not /tmp, which is often in memory, where space is short and a sync costs nothing. */
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent) parent = "/var/tmp";
    snprintf(path->text, sizeof path->text, "%.*s/%s-XXXXXX", FS_DIR_MAX, parent, name);
    if (mkdtemp(path->text)) return true;
    path->text[0] = 0;
    return error_errno(err, "make a folder in %s", parent);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    (void)place;
    return remove(path);
}

bool scratch_dir_remove(const fs_path *path, error *err) {
    if (!path->text[0] || nftw(path->text, remove_entry, OPEN_FOLDERS_MAX, FTW_DEPTH | FTW_PHYS) == 0) return true;
    return error_errno(err, "could not remove %s", path->text);
}
