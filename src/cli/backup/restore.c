#include <unistd.h>

#include "cli/backup/backup.h"

typedef struct {
    archive_copy copy;
    transfer *transfer;
} restoring;

static bool take_piece(void *context, slice piece, error *err) {
    restoring *r = context;
    r->transfer->copied_bytes += piece.len;
    r->transfer->show(r->transfer);
    return archive_copy_add(&r->copy, piece, err);
}

static const char *folder_of(const char *data_dir, const archive_file *file, fs_path *path) {
    const char *slash = strchr(file->name, '/');
    return fs_join(path, data_dir, "%.*s", slash ? (int)(slash - file->name) : 0, file->name);
}

static bool restore_file(const archive *from, const archive_file *file, const char *data_dir, transfer *t, error *err) {
    fs_path path;
    int fd;
    size_t size;
    if (!fs_make_dirs(fs_posix(), folder_of(data_dir, file, &path), err) ||
        !fs_open_read(archive_path(from, file, &path), &fd, &size, err))
        return false;
    restoring r = {.transfer = t};
    bool ok = archive_copy_begin(&r.copy, file, fs_join(&path, data_dir, "%s", file->name), err) &&
              archive_copy_end(&r.copy, fs_read_pieces(fd, size, 0, take_piece, &r, err), err);
    close(fd);
    t->copied_files += ok;
    return ok;
}

bool backup_restore(const archive *from, const char *data_dir, transfer *t, error *err) {
    for (size_t i = 0; i < archive_count(from); i++) t->bytes += archive_at(from, i)->size;
    t->total_files = t->files = archive_count(from);
    t->total_bytes = t->bytes;
    for (size_t i = 0; i < archive_count(from); i++) {
        if (restore_file(from, archive_at(from, i), data_dir, t, err)) continue;
        return err->kind == ERR_CORRUPT || err->kind == ERR_NOT_FOUND ? error_wrap(err, "the backup is damaged")
                                                                      : false;
    }
    fs_path folder, synced = {""};
    for (size_t i = 0; i < archive_count(from); i++) {
        if (strcmp(folder_of(data_dir, archive_at(from, i), &folder), synced.text) == 0) continue;
        if (!fs_posix()->sync_dir(fs_posix(), folder.text, err)) return false;
        synced = folder;
    }
    return true;
}
