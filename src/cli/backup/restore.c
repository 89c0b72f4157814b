/* Copies the files of an archive into a data folder. */
#include <unistd.h>

#include "cli/backup/backup.h"

typedef struct {
    archive_copy copy;
    backup_progress *progress;
} restored_file;

static bool write_piece(void *context, slice piece, error *err) {
    restored_file *r = context;
    r->progress->copied_bytes += piece.len;
    r->progress->show(r->progress);
    return archive_copy_add(&r->copy, piece, err);
}

static const char *folder_of(const char *data_dir, const archive_file *file, fs_path *path) {
    const char *slash = strchr(file->name, '/');
    return fs_join(path, data_dir, "%.*s", slash ? (int)(slash - file->name) : 0, file->name);
}

static bool restore_file(const archive *from, const archive_file *file, const char *data_dir, backup_progress *progress,
                         error *err) {
    fs_path path;
    int fd;
    size_t size;
    if (!fs_make_dirs(fs_posix(), folder_of(data_dir, file, &path), err) ||
        !fs_open_read(archive_path(from, file, &path), &fd, &size, err))
        return false;
    restored_file r = {.progress = progress};
    bool ok = archive_copy_begin(&r.copy, file, fs_join(&path, data_dir, "%s", file->name), err);
    if (ok) {
        bool was_read = fs_read_pieces(fd, size, 0, write_piece, &r, err);
        ok = archive_copy_end(&r.copy, was_read, err);
    }
    close(fd);
    if (ok) progress->copied_files++;
    return ok;
}

bool backup_restore(const archive *from, const char *data_dir, backup_progress *progress, error *err) {
    for (size_t i = 0; i < archive_count(from); i++) progress->bytes += archive_at(from, i)->size;
    progress->files = archive_count(from);
    progress->total_files = progress->files;
    progress->total_bytes = progress->bytes;
    for (size_t i = 0; i < archive_count(from); i++) {
        if (restore_file(from, archive_at(from, i), data_dir, progress, err)) continue;
        if (err->kind == ERR_CORRUPT || err->kind == ERR_NOT_FOUND) error_prefix(err, "the backup is damaged");
        return false;
    }
    fs_path folder, synced = {""};
    for (size_t i = 0; i < archive_count(from); i++) {
        if (strcmp(folder_of(data_dir, archive_at(from, i), &folder), synced.text) == 0) continue;
        if (!fs_posix()->sync_dir(fs_posix(), folder.text, err)) return false;
        synced = folder;
    }
    return true;
}
