#include "flatfile/journal.h"

#include <unistd.h>

#include "base/logger.h"

#define REWRITE_CHUNK_BYTES (256 * KIB)

static bool append(fs *disk, int fd, slice bytes, error *err) {
    return disk->append(disk, fd, &(struct iovec){(void *)bytes.ptr, bytes.len}, 1, err);
}

static const char *temporary_path(const journal *j, fs_path *path) {
    return fs_join(path, j->dir, "%s.jsonl.new", j->name);
}

static bool note_status(journal *j, error *err) {
    if (fstat(j->fd, &j->left) != 0) return error_errno(err, "stat");
    return true;
}

static bool examine(journal *j, error *err) {
    line_file file = {j->path.text};
    size_t size;
    if (!fs_open_read(file.path, &file.fd, &size, err)) return false;
    char last = '\n';
    bool ok = lines_find_end(file, size, &j->size, err);
    if (ok && j->size > 0) ok = fs_read_at(file.fd, &last, 1, j->size - 1, err);
    close(file.fd);
    j->torn_bytes = size - j->size;
    j->lacks_newline = last != '\n';
    return ok;
}

bool journal_open(journal *j, fs *disk, const char *dir, const char *name, error *err) {
    *j = (journal){.disk = disk, .dir = dir, .name = name, .fd = -1};
    return disk->open(disk, fs_join(&j->path, dir, "%s.jsonl", name), &j->fd, err) && note_status(j, err) &&
           examine(j, err);
}

void journal_close(journal *j) {
    if (j->fd >= 0) j->disk->close(j->disk, j->fd);
    j->fd = -1;
}

/* Writing on would put acknowledged documents into a file that has lost its name, or undo someone's edit. */
static bool check_untouched(const journal *j, error *err) {
    struct stat now;
    const struct stat *left = &j->left;
    bool same = stat(j->path.text, &now) == 0 && now.st_ino == left->st_ino &&
                (j->in_doubt || (now.st_size == left->st_size && now.st_mtim.tv_sec == left->st_mtim.tv_sec &&
                                 now.st_mtim.tv_nsec == left->st_mtim.tv_nsec));
    if (!same) return error_fail(err, ERR_IO, "another program has changed it; restart to load it again");
    return true;
}

/* Ends any doubt about the file, by cutting it back to the acknowledged bytes and syncing it and its name. */
static bool settle(journal *j, error *err) {
    if (!j->in_doubt) return true;
    fs *disk = j->disk;
    if (!note_status(j, err)) return false;
    if ((size_t)j->left.st_size != j->size && !disk->truncate(disk, j->fd, j->size, err)) return false;
    if (!disk->sync(disk, j->fd, err) || !disk->sync_dir(disk, j->dir, err) || !note_status(j, err)) return false;
    j->in_doubt = false;
    return true;
}

/* No write of ours that was cut short had been acknowledged, but a person's unfinished line looks the same. */
static bool keep_torn_line(const journal *j, error *err) {
    buffer torn = {0};
    size_t size = MIN(j->torn_bytes, FLATFILE_DOCUMENT_MAX_BYTES);
    int from, to;
    if (!fs_open_read(j->path.text, &from, NULL, err)) return false;
    bool ok = buffer_extend(&torn, size + 1) ? fs_read_at(from, torn.data, size, j->size, err) : error_no_memory(err);
    close(from);

    fs_path path;
    fs *disk = j->disk;
    ok = ok && disk->open(disk, fs_join(&path, j->dir, "%s.torn", j->name), &to, err);
    if (ok) {
        size = strnlen(torn.data, size);
        torn.data[size] = '\n';
        ok = append(disk, to, (slice){torn.data, size + 1}, err) && disk->sync(disk, to, err) &&
             disk->sync_dir(disk, j->dir, err);
        disk->close(disk, to);
    }
    if (ok) log_warn("%s ends in an unfinished line, which has been moved to %s", j->path.text, path.text);
    buffer_free(&torn);
    return ok;
}

bool journal_repair(journal *j, error *err) {
    /* A copy or an editor may have opened it to others. It may also be someone else's, and then stays as it is. */
    if (j->left.st_mode & (S_IRWXG | S_IRWXO) && fchmod(j->fd, S_IRUSR | S_IWUSR) != 0)
        log_warn("others can read %s, and only its owner can change that", j->path.text);
    fs_path rewrite;
    bool ok = j->disk->remove(j->disk, temporary_path(j, &rewrite), err) && check_untouched(j, err);
    if (ok && j->torn_bytes) ok = keep_torn_line(j, err);
    j->torn_bytes = 0;
    j->in_doubt = true;
    if (!ok || !settle(j, err)) return error_wrap(err, "%s", j->path.text);
    return true;
}

bool journal_append(journal *j, slice lines, error *err) {
    assert(lines.len > 0 && lines.ptr[lines.len - 1] == '\n');
    assert(j->torn_bytes == 0);
    if (!check_untouched(j, err) || !settle(j, err)) return error_wrap(err, "%s", j->path.text);
    struct iovec parts[] = {{"\n", j->lacks_newline}, {(void *)lines.ptr, lines.len}};
    if (j->disk->append(j->disk, j->fd, parts, COUNT(parts), err) && j->disk->sync(j->disk, j->fd, err) &&
        note_status(j, err)) {
        j->size = journal_end(j) + lines.len;
        j->lacks_newline = false;
        return true;
    }
    j->in_doubt = true;
    error ignored;
    settle(j, &ignored);
    return error_wrap(err, "%s", j->path.text);
}

bool journal_rewrite_begin(journal *j, journal_rewrite *rewrite, error *err) {
    *rewrite = (journal_rewrite){.of = j};
    return j->disk->create(j->disk, temporary_path(j, &rewrite->path), &rewrite->fd, err);
}

static bool flush_rewrite(journal_rewrite *rewrite, error *err) {
    bool ok = buffer_ok(&rewrite->pending, err) &&
              append(rewrite->of->disk, rewrite->fd, buffer_slice(&rewrite->pending), err);
    buffer_clear(&rewrite->pending);
    return ok;
}

bool journal_rewrite_add(void *context, slice id, slice document, error *err) {
    (void)id;
    journal_rewrite *rewrite = context;
    buffer_append(&rewrite->pending, document);
    buffer_byte(&rewrite->pending, '\n');
    if (rewrite->pending.len < REWRITE_CHUNK_BYTES) return true;
    return flush_rewrite(rewrite, err);
}

bool journal_rewrite_commit(journal_rewrite *rewrite, error *err) {
    journal *j = rewrite->of;
    fs *disk = j->disk;
    struct stat status;
    if (!flush_rewrite(rewrite, err) || !disk->sync(disk, rewrite->fd, err)) return false;
    if (fstat(rewrite->fd, &status) != 0) return error_errno(err, "stat");
    if (!check_untouched(j, err) || !disk->rename(disk, rewrite->path.text, j->path.text, err)) return false;
    SWAP(j->fd, rewrite->fd);
    j->left = status;
    j->size = (size_t)status.st_size;
    j->lacks_newline = false;
    /* Both files hold the same documents, so the new name need only be durable before the next append is. */
    j->in_doubt = true;
    error ignored;
    settle(j, &ignored);
    return true;
}

void journal_rewrite_end(journal_rewrite *rewrite) {
    fs *disk = rewrite->of->disk;
    error ignored;
    disk->close(disk, rewrite->fd);
    disk->remove(disk, rewrite->path.text, &ignored);
    buffer_free(&rewrite->pending);
}
