#include "server/data_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fs.h"

#define LOCK_NAME "lock"
#define RESTORING_NAME "restoring"
#define RESTORED_NAME "restored"

static bool lock_folder(const char *dir, int *fd, error *err) {
    if (strlen(dir) > FS_DIR_MAX)
        return error_fail(err, ERR_INVALID, "the path of the data folder is longer than %d bytes", FS_DIR_MAX);
    if (!fs_make_dirs(fs_posix(), dir, err)) return error_wrap(err, "cannot use %s as the data folder", dir);
    fs_path path;
    int lock = open(fs_join(&path, dir, LOCK_NAME), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock < 0) return error_errno(err, "cannot use %s as the data folder", dir);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
        *fd = lock;
        return true;
    }
    if (errno == EWOULDBLOCK) {
        error_set(err, ERR_BUSY,
                  "the data folder %s is locked: it is in use by another Pintail; stop that one or pass "
                  "another --data",
                  dir);
    } else {
        error_set_errno(err, "cannot lock %s", path.text);
    }
    close(lock);
    return false;
}

static bool is_restoring(const char *dir) {
    fs_path path;
    return access(fs_join(&path, dir, RESTORING_NAME), F_OK) == 0;
}

bool data_lock_take(const char *dir, int *fd, error *err) {
    if (!lock_folder(dir, fd, err)) return false;
    if (is_restoring(dir))
        return error_fail(err, ERR_INVALID, "a restore into %s did not finish; run `pintail restore` again", dir);
    return true;
}

static bool refuse_other(void *dir, const char *name, error *err) {
    if (strcmp(name, LOCK_NAME) == 0 || strcmp(name, "lost+found") == 0) return true;
    return error_fail(err, ERR_INVALID, "%s is not empty, as it has %s; move it away, or pass another --data",
                      (char *)dir, name);
}

static int remove_restored(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status;
    (void)type;
    const char *name = path + place->base;
    bool stays = place->level == 0 || strstr(path, "/lost+found") ||
                 (place->level == 1 && (strcmp(name, LOCK_NAME) == 0 || strcmp(name, RESTORING_NAME) == 0));
    return stays ? 0 : remove(path);
}

bool data_lock_begin_restore(const char *dir, int *fd, error *err) {
    if (!lock_folder(dir, fd, err)) return false;
    fs *disk = fs_posix();
    fs_path path;
    /* No server has run since the mark was made, so all that is there came from a backup, though perhaps another. */
    if (is_restoring(dir)) {
        if (nftw(fs_join(&path, dir, "."), remove_restored, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0)
            return error_errno(err, "empty %s", dir);
        return true;
    }
    return fs_list(dir, refuse_other, (char *)dir, err) &&
           fs_write_file(disk, fs_join(&path, dir, RESTORING_NAME), SLICE(""), err) && disk->sync_dir(disk, dir, err);
}

bool data_lock_end_restore(const char *dir, error *err) {
    fs *disk = fs_posix();
    fs_path from, to;
    return disk->rename(disk, fs_join(&from, dir, RESTORING_NAME), fs_join(&to, dir, RESTORED_NAME), err) &&
           disk->sync_dir(disk, dir, err);
}

bool data_lock_was_restored(const char *dir) {
    fs_path path;
    return access(fs_join(&path, dir, RESTORED_NAME), F_OK) == 0;
}

bool data_lock_forget_restore(const char *dir, error *err) {
    fs *disk = fs_posix();
    fs_path path;
    return disk->remove(disk, fs_join(&path, dir, RESTORED_NAME), err) && disk->sync_dir(disk, dir, err);
}
