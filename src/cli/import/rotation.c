#include "cli/import/rotation.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/scanning.h"

#define YEAR_DIGITS 4

/* A file beside the followed one, which may be an earlier version of it. */
typedef struct {
    char name[NAME_MAX + 1];
    uint64_t inode;
    int64_t modified_ns;
    bool is_rotated; /* Its name says so. Any other file is read only if it has the mark. */
} sibling;

typedef struct {
    fs_path dir;
    slice live_name;
    struct stat live; /* Zeros if the path does not exist. */
    uint64_t marked_inode;
    buffer siblings;
} folder;

static slice stem_of(slice name) {
    const char *dot = name.len > 1 ? memrchr(name.ptr + 1, '.', name.len - 1) : NULL;
    return dot ? slice_head(name, (size_t)(dot - name.ptr)) : name;
}

static bool is_date_byte(char c) { return ascii_is_digit(c) || (c && strchr("-_.:T", c)); }

static bool is_date_suffix(slice text, size_t fewest_digits) {
    if (!take_any(&text, ".-_") || take_all(&text, ascii_is_digit).len < fewest_digits) return false;
    take_all(&text, is_date_byte);
    return text.len == 0;
}

bool rotation_is_rotated_name(slice live, slice name) {
    if (slice_ends_with(name, SLICE(".gz")) || slice_ends_with(name, SLICE(".zst"))) name = stem_of(name);
    slice stem = stem_of(live), extension = slice_tail(live, stem.len);
    if (take_prefix(&name, live)) return is_date_suffix(name, next_is_one_of(name, ".") ? 1 : YEAR_DIGITS);
    /* Here a small number, or one of four digits, is as likely another worker's own file. */
    if (!take_prefix(&name, stem) || !slice_ends_with(name, extension)) return false;
    name.len -= extension.len;
    return name.len > 2 * YEAR_DIGITS && is_date_suffix(name, YEAR_DIGITS);
}

static bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_ino == b->st_ino && a->st_dev == b->st_dev;
}

static bool add_sibling(void *context, const char *name, error *err) {
    folder *f = context;
    bool is_related = slice_starts_with(slice_of(name), stem_of(f->live_name));
    fs_path path;
    struct stat about;
    if (!is_related && !f->marked_inode) return true;
    if (lstat(fs_join(&path, f->dir.text, "%s", name), &about) != 0) return true;
    if (!S_ISREG(about.st_mode) || about.st_size == 0 || is_same_file(&about, &f->live)) return true;
    if (!is_related && about.st_ino != f->marked_inode) return true;
    sibling found = {
        .inode = about.st_ino,
        .modified_ns = rotation_modified_ns(&about),
        .is_rotated = rotation_is_rotated_name(f->live_name, slice_of(name)),
    };
    snprintf(found.name, sizeof found.name, "%s", name);
    if (!BUFFER_PUSH(&f->siblings, found)) return error_no_memory(err);
    return true;
}

/* Of two that were written within one tick of the clock, app.log.2 is older than app.log.1. */
static int oldest_first(const void *left, const void *right) {
    const sibling *a = left, *b = right;
    return a->modified_ns != b->modified_ns ? COMPARE(a->modified_ns, b->modified_ns) : strverscmp(b->name, a->name);
}

/* Lists the siblings, the oldest first. The caller frees them even if this fails. A folder that is gone, or that we may
 * not list, has none. */
static bool list_folder(const followed_path *followed, uint64_t marked_inode, folder *out, error *err) {
    const char *slash = strrchr(followed->path, '/');
    *out = (folder){.live_name = slice_of(slash + 1), .marked_inode = marked_inode};
    snprintf(out->dir.text, FS_DIR_MAX, "%.*s/.", (int)(slash - followed->path), followed->path);
    if (stat(followed->path, &out->live) != 0) out->live = (struct stat){0};
    bool ok = fs_list(out->dir.text, add_sibling, out, err) || err->kind != ERR_BUSY;
    buffer_sort(&out->siblings, sizeof(sibling), oldest_first);
    return ok;
}

static size_t sibling_count(const folder *f) { return BUFFER_COUNT(&f->siblings, sibling); }
static const sibling *sibling_at(const folder *f, size_t i) { return &BUFFER_ITEMS(&f->siblings, sibling)[i]; }

void log_file_close(log_file *log) {
    if (!log->is_open) return;
    close(log->lines.fd);
    line_reader_close(&log->lines);
    log->is_open = false;
}

/* Opens a file at a mark. `out` stays closed if the file does not exist, or does not have the mark, which may be NULL
 * for its start. */
static bool open_at(const followed_path *followed, const char *path, const line_mark *mark, log_file *out, error *err) {
    assert(!out->is_open);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 && errno == ENOENT) return true;
    if (fd < 0) return error_errno(err, "cannot open it");
    out->is_open = true;
    snprintf(out->path.text, sizeof out->path.text, "%s", path);
    struct stat about;
    bool found = true;
    bool ok = line_reader_open(&out->lines, fd, followed->encoding, err);
    if (ok && (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode)))
        ok = error_fail(err, ERR_INVALID, "it is no regular file; give a pipe as standard input");
    if (ok && mark) ok = line_reader_seek(&out->lines, *mark, &found, err);
    if (!ok || !found) log_file_close(out);
    return ok;
}

/* A failure is not reported, since a sibling that cannot be read may be on its way to being compressed. */
static bool open_sibling(const followed_path *followed, const folder *f, const sibling *s, const line_mark *mark,
                         log_file *out) {
    fs_path path;
    return open_at(followed, fs_join(&path, f->dir.text, "%s", s->name), mark, out, &(error){0});
}

bool rotation_begin(const followed_path *followed, bookmark *out, error *err) {
    folder f;
    bool ok = list_folder(followed, 0, &f, err);
    for (size_t i = 0; i < sibling_count(&f); i++) {
        if (sibling_at(&f, i)->is_rotated) out->finished_until_ns = sibling_at(&f, i)->modified_ns + 1;
    }
    buffer_free(&f.siblings);
    return ok;
}

bool rotation_open_marked(const followed_path *followed, const bookmark *b, log_file *out, error *err) {
    folder f;
    bool ok = list_folder(followed, b->inode, &f, err);
    /* The file itself comes before any that only start as it does. */
    for (size_t i = 0; ok && !out->is_open && i < sibling_count(&f); i++) {
        if (sibling_at(&f, i)->inode == b->inode) open_sibling(followed, &f, sibling_at(&f, i), &b->mark, out);
    }
    if (ok && !out->is_open) ok = open_at(followed, followed->path, &b->mark, out, err);
    for (size_t i = sibling_count(&f); ok && !out->is_open && i-- > 0;) {
        if (sibling_at(&f, i)->modified_ns >= b->finished_until_ns)
            open_sibling(followed, &f, sibling_at(&f, i), &b->mark, out);
    }
    buffer_free(&f.siblings);
    return ok;
}

bool rotation_drop_mark(const followed_path *followed, bookmark *b, bool *found, error *err) {
    line_mark same_start = {
        .offset = MIN(b->mark.offset, LINE_MARK_SPAN_BYTES),
        .head_hash = b->mark.head_hash,
        .tail_hash = b->mark.head_hash,
    };
    b->mark = (line_mark){0};
    *found = false;
    folder f;
    bool ok = list_folder(followed, 0, &f, err);
    for (size_t i = 0; !*found && i < sibling_count(&f); i++) {
        const sibling *s = sibling_at(&f, i);
        log_file copy = {0};
        if (s->is_rotated && s->modified_ns >= b->finished_until_ns) open_sibling(followed, &f, s, &same_start, &copy);
        *found = copy.is_open;
        if (*found) b->finished_until_ns = s->modified_ns + 1;
        log_file_close(&copy);
    }
    buffer_free(&f.siblings);
    return ok;
}

static bool is_at_end(line_reader *lines) {
    if (lines->cursor.at != lines->raw.len) return false;
    bool grew;
    if (!line_reader_fill(lines, &grew, &(error){0})) return true;
    return !grew;
}

/* A file that was finished may have had more lines since. */
static void open_unfinished(const followed_path *followed, const folder *f, const sibling *s, const bookmark *b,
                            log_file *out) {
    for (size_t i = 0; !out->is_open && i < b->finished_count; i++) {
        if (!open_sibling(followed, f, s, &b->finished[i], out)) return;
    }
    if (!out->is_open) open_sibling(followed, f, s, NULL, out);
    if (out->is_open && is_at_end(&out->lines)) log_file_close(out);
}

bool rotation_open_next(const followed_path *followed, const bookmark *b, log_file *out, error *err) {
    folder f;
    bool ok = list_folder(followed, 0, &f, err);
    for (size_t i = 0; ok && !out->is_open && i < sibling_count(&f); i++) {
        const sibling *s = sibling_at(&f, i);
        if (s->is_rotated && s->modified_ns >= b->finished_until_ns) open_unfinished(followed, &f, s, b, out);
    }
    buffer_free(&f.siblings);
    /* An editor saves a file by putting a copy in its place. Two short files may well start alike by chance. */
    if (ok && !out->is_open && b->finished_count && b->finished[0].offset >= LINE_MARK_SPAN_BYTES)
        ok = open_at(followed, followed->path, &b->finished[0], out, err);
    if (ok && !out->is_open) ok = open_at(followed, followed->path, NULL, out, err);
    return ok;
}

bool rotation_is_superseded(const followed_path *followed, const struct stat *current) {
    struct stat live;
    if (stat(followed->path, &live) == 0 && (is_same_file(&live, current) || live.st_size > 0))
        return !is_same_file(&live, current);
    folder f;
    bool found = false;
    list_folder(followed, 0, &f, &(error){0});
    for (size_t i = 0; i < sibling_count(&f); i++) {
        const sibling *s = sibling_at(&f, i);
        if (s->is_rotated && s->inode != current->st_ino && s->modified_ns >= rotation_modified_ns(current))
            found = true;
    }
    buffer_free(&f.siblings);
    return found;
}
