#include "cli/backup/archive.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "base/units.h"

#define VERSION 1
#define INDEX_NAME "backup.json"
#define FILES_DIR "files"
#define NAME_MAX_BYTES 160
/* Sixteen hex digits and a NUL. */
#define SUM_TEXT_BYTES 17

static bool lock(archive *a, int operation, error *err) {
    if (strlen(a->dir) > FS_DIR_MAX) return error_fail(err, ERR_LIMIT, "the backup's path is too long");
    if (!fs_open_read(a->dir, &a->lock_fd, NULL, err)) return false;
    /* Not every network file system has locks. */
    if (flock(a->lock_fd, operation | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_fail(err, ERR_BUSY, "another backup or restore is using %s", a->dir);
    return true;
}

/* The name becomes a path, in the archive and in a data folder, and must not lead out of either. */
static bool is_plain(const char *name) {
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
    if (!name || strlen(name) > NAME_MAX_BYTES) return false;
    for (unsigned parts = 0; parts < 2; parts++) {
        size_t length = strspn(name, allowed);
        if (length == 0 || name[0] == '.') return false;
        if (name[length] != '/') return name[length] == '\0';
        name += length + 1;
    }
    return false;
}

static bool read_files(archive *a, error *err) {
    buffer_clear(&a->files);
    const json_t *files = json_object_get(a->index, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const json_t *listed = json_array_get(files, i);
        const json_t *size = json_object_get(listed, "size");
        const char *checksum = json_string_value(json_object_get(listed, "xxh3"));
        archive_file file = {.name = json_string_value(json_object_get(listed, "name")),
                             .size = (size_t)json_integer_value(size)};
        if (!is_plain(file.name) || !json_is_integer(size) || json_integer_value(size) < 0 || !checksum ||
            !text_from_hex(slice_of(checksum), &file.checksum, sizeof file.checksum))
            return error_fail(err, ERR_CORRUPT, "entry %zu of the list of files is malformed", i + 1);
        file.checksum = __builtin_bswap64(file.checksum);
        BUFFER_PUSH(&a->files, file);
    }
    if (!buffer_ok(&a->files, err)) return false;
    if (a->files.len == 0) return error_fail(err, ERR_CORRUPT, "the list of files is empty");
    return true;
}

/* Writes the checksum of the list of files. It covers the parsed list and not the text, so that a line gone from the
 * index is noticed, and its spacing means nothing. */
static void sum_files(const archive *a, char text[static SUM_TEXT_BYTES]) {
    hasher sum;
    hasher_start(&sum);
    for (const archive_file *file = archive_at(a, 0); file < archive_at(a, archive_count(a)); file++) {
        hasher_add(&sum, (slice){file->name, strlen(file->name) + 1});
        hasher_add(&sum, SLICE_OF_OBJECT(file->checksum));
    }
    snprintf(text, SUM_TEXT_BYTES, "%016" PRIx64, hasher_value(&sum));
}

static bool load_index(archive *a, error *err) {
    fs_path path;
    json_error_t why;
    if (access(fs_join(&path, a->dir, INDEX_NAME), F_OK) != 0 && errno == ENOENT)
        return error_fail(err, ERR_NOT_FOUND, "%s holds no finished backup: it has no " INDEX_NAME, a->dir);
    a->index = json_load_file(path.text, 0, &why);
    if (!a->index) return error_fail(err, ERR_CORRUPT, "%s, line %d: %s", path.text, why.line, why.text);
    json_int_t version = json_integer_value(json_object_get(a->index, "pintail_backup"));
    if (version > VERSION)
        return error_fail(err, ERR_UNSUPPORTED, "%s is of format %lld, from a newer Pintail", path.text, version);
    if (!read_files(a, err)) return error_wrap(err, "%s", path.text);
    char sum[SUM_TEXT_BYTES];
    sum_files(a, sum);
    const char *stored = json_string_value(json_object_get(a->index, "xxh3"));
    if (version != VERSION || !stored || strcmp(stored, sum) != 0)
        return error_fail(err, ERR_CORRUPT, "%s: bad checksum", path.text);
    return true;
}

bool archive_open_to_read(archive *a, const char *dir, error *err) {
    *a = (archive){.dir = dir, .lock_fd = -1};
    return lock(a, LOCK_SH, err) && load_index(a, err);
}

static bool refuse_other(void *context, const char *name, error *err) {
    if (strcmp(name, "lost+found") == 0) return true;
    return error_fail(err, ERR_INVALID, "%s has %s and is no backup; give a new or empty folder", (char *)context,
                      name);
}

bool archive_open_to_write(archive *a, const char *dir, error *err) {
    *a = (archive){.dir = dir, .lock_fd = -1};
    fs *disk = fs_posix();
    fs_path path;
    if (!fs_make_dirs(disk, dir, err) || !lock(a, LOCK_EX, err)) return false;
    if (!load_index(a, err) && err->kind == ERR_UNSUPPORTED) return false;
    /* Whatever else is in the folder of files gets removed, so an empty temporary index marks the folder as ours at
     * once. */
    bool is_ours =
        access(fs_join(&path, dir, INDEX_NAME), F_OK) == 0 || access(fs_join(&path, dir, INDEX_NAME ".new"), F_OK) == 0;
    if (!is_ours) {
        if (!fs_list(dir, refuse_other, (char *)dir, err)) return false;
        if (!fs_write_file(disk, fs_join(&path, dir, INDEX_NAME ".new"), SLICE(""), err)) return false;
    }
    return fs_make_dirs(disk, fs_join(&path, dir, FILES_DIR), err);
}

void archive_close(archive *a) {
    if (a->lock_fd >= 0) close(a->lock_fd);
    json_decref(a->index);
    buffer_free(&a->files);
}

bool archive_set_files(archive *a, json_t *files, error *err) {
    char now[UNITS_TEXT_MAX], sum[SUM_TEXT_BYTES];
    json_decref(a->index);
    a->index = json_pack("{sisssO?}", "pintail_backup", VERSION, "time",
                         units_format_time(now, clock_wall_ns() / SECOND_NS * SECOND_NS), "files", files);
    if (!a->index) return error_no_memory(err);
    if (!read_files(a, err)) return false;
    sum_files(a, sum);
    if (json_object_set_new(a->index, "xxh3", json_string(sum)) != 0) return error_no_memory(err);
    return true;
}

const char *archive_path(const archive *a, const archive_file *file, fs_path *path) {
    const char *slash = strchr(file->name, '/');
    return fs_join(path, a->dir, FILES_DIR "/%016" PRIx64 "-%s", file->checksum, slash ? slash + 1 : file->name);
}

const char *archive_time(const archive *a) {
    const char *text = json_string_value(json_object_get(a->index, "time"));
    return text && strspn(text, "0123456789-:.TZ") == strlen(text) ? text : "an unknown time";
}

typedef struct {
    fs_path dir;
    table listed;
} pruning;

static bool remove_unlisted(void *context, const char *name, error *err) {
    const pruning *p = context;
    fs_path path;
    if (table_find(&p->listed, slice_of(fs_join(&path, p->dir.text, "%s", name)))) return true;
    return fs_posix()->remove(fs_posix(), path.text, err);
}

static bool prune(const archive *a, error *err) {
    pruning p;
    table_init(&p.listed, 0, NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < archive_count(a); i++) {
        fs_path path;
        if (!table_upsert(&p.listed, slice_of(archive_path(a, archive_at(a, i), &path)), NULL))
            ok = error_no_memory(err);
    }
    ok = ok && fs_list(fs_join(&p.dir, a->dir, FILES_DIR), remove_unlisted, &p, err);
    table_free(&p.listed);
    return ok;
}

bool archive_commit(archive *a, error *err) {
    fs *disk = fs_posix();
    fs_path path;
    assert(archive_count(a) > 0); /* Otherwise every file would be pruned. */
    char *text = json_dumps(a->index, JSON_INDENT(1));
    if (!text) return error_no_memory(err);
    bool ok = disk->sync_dir(disk, fs_join(&path, a->dir, FILES_DIR), err) &&
              fs_replace_file(disk, a->dir, INDEX_NAME, slice_of(text), err) && prune(a, err);
    free(text);
    return ok;
}

bool archive_copy_begin(archive_copy *c, const archive_file *file, const char *path, error *err) {
    *c = (archive_copy){.file = file};
    hasher_start(&c->checksum);
    snprintf(c->path.text, sizeof c->path.text, "%s", path);
    snprintf(c->temporary.text, sizeof c->temporary.text, "%s.part", path);
    return fs_posix()->create(fs_posix(), c->temporary.text, &c->fd, err);
}

bool archive_copy_add(void *context, slice piece, error *err) {
    archive_copy *c = context;
    hasher_add(&c->checksum, piece);
    c->size += piece.len;
    struct iovec part = {(void *)piece.ptr, piece.len};
    if (!fs_posix()->append(fs_posix(), c->fd, &part, 1, err)) return error_wrap(err, "%s", c->temporary.text);
    return true;
}

bool archive_copy_end(archive_copy *c, bool ok, error *err) {
    fs *disk = fs_posix();
    if (ok && (c->size != c->file->size || hasher_value(&c->checksum) != c->file->checksum))
        ok = error_fail(err, ERR_CORRUPT, "%s does not match its checksum", c->file->name);
    if (ok) ok = disk->sync(disk, c->fd, err);
    disk->close(disk, c->fd);
    if (ok) ok = disk->rename(disk, c->temporary.text, c->path.text, err);
    if (!ok) disk->remove(disk, c->temporary.text, &(error){0});
    return ok;
}
