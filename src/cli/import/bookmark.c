#include "cli/import/bookmark.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/json_reader.h"
#include "base/json_writer.h"

#define VERSION 1
#define FILE_MAX_BYTES (64 * KIB)
#define DEPTH_MAX 8

void bookmark_finish_file(bookmark *b, int64_t modified_ns) {
    b->finished_until_ns = MAX(b->finished_until_ns, modified_ns);
    if (b->mark.offset == 0) return;
    b->finished_count = MIN(b->finished_count + 1, BOOKMARK_FINISHED_MAX);
    memmove(b->finished + 1, b->finished, (b->finished_count - 1) * sizeof *b->finished);
    b->finished[0] = b->mark;
    b->mark = (line_mark){0};
}

static void write_mark(json_writer *w, line_mark mark) {
    jw_array(w);
    jw_count(w, mark.offset);
    jw_count(w, mark.lines);
    jw_count(w, mark.head_hash);
    jw_count(w, mark.tail_hash);
    jw_array_end(w);
}

bool bookmark_save(const bookmark_file *f, const bookmark *b, error *err) {
    assert(f->lock_fd >= 0 && b->finished_count <= BOOKMARK_FINISHED_MAX);
    buffer text = {0};
    json_writer w = {.out = &text};
    jw_object(&w);
    jw_int(jw_key(&w, "version"), VERSION);
    jw_text(jw_key(&w, "path"), f->path);
    jw_count(jw_key(&w, "inode"), b->inode);
    write_mark(jw_key(&w, "mark"), b->mark);
    jw_int(jw_key(&w, "finished_until_ns"), b->finished_until_ns);
    jw_array(jw_key(&w, "finished"));
    for (size_t i = 0; i < b->finished_count; i++) write_mark(&w, b->finished[i]);
    jw_array_end(&w);
    jw_object_end(&w);
    buffer_byte(&text, '\n');
    bool ok = buffer_ok(&text, err) && fs_replace_file(fs_posix(), f->dir, f->name, buffer_slice(&text), err);
    buffer_free(&text);
    if (!ok) return error_wrap(err, "cannot save how far it has been read");
    return true;
}

static bool read_mark(json_reader *r, jr_token begun, line_mark *out) {
    uint64_t *numbers[] = {&out->offset, &out->lines, &out->head_hash, &out->tail_hash};
    bool ok = begun.type == JR_ARRAY;
    jr_token item;
    for (size_t i = 0; ok && i < COUNT(numbers); i++)
        ok = jr_item(r) && jr_read(r, &item) && jr_to_u64(item.text, numbers[i]);
    return ok && !jr_item(r) && out->offset <= INT64_MAX;
}

static bool read_member(json_reader *r, slice key, jr_token item, bookmark *out, uint64_t *version) {
    if (slice_equal(key, SLICE("version"))) return jr_to_u64(item.text, version);
    if (slice_equal(key, SLICE("inode"))) return jr_to_u64(item.text, &out->inode);
    if (slice_equal(key, SLICE("mark"))) return read_mark(r, item, &out->mark);
    if (slice_equal(key, SLICE("finished_until_ns"))) return jr_to_i64(item.text, &out->finished_until_ns);
    if (!slice_equal(key, SLICE("finished")) || item.type != JR_ARRAY) return jr_skip(r, item);
    while (jr_item(r) && jr_read(r, &item)) {
        if (out->finished_count == BOOKMARK_FINISHED_MAX) return false;
        if (!read_mark(r, item, &out->finished[out->finished_count])) return false;
        out->finished_count++;
    }
    return true;
}

static bool parse(slice text, bookmark *out, error *err) {
    json_reader r = jr_open(text, DEPTH_MAX);
    jr_token key, item;
    uint64_t version = 0;
    bool ok = jr_read(&r, &item) && item.type == JR_OBJECT;
    while (ok && jr_pair(&r, &key, &item)) ok = read_member(&r, key.text, item, out, &version);
    if (version > VERSION) return error_fail(err, ERR_UNSUPPORTED, "a later release of Pintail wrote it");
    if (ok && jr_finish(&r, err) && version == VERSION) return true;
    return error_fail(err, ERR_CORRUPT, "it is damaged; without it, the file is shipped again from its start");
}

bool bookmark_open(bookmark_file *f, const char *dir, const char *path, slice destination, bookmark *out, bool *found,
                   error *err) {
    *f = (bookmark_file){.dir = dir, .path = path, .lock_fd = -1};
    *out = (bookmark){0};
    uint64_t id = hash_seeded(destination, hash_bytes(slice_of(path)));
    snprintf(f->name, sizeof f->name, "follow-%016" PRIx64 ".json", id);
    fs_path own;
    if (!fs_make_dirs(fs_posix(), dir, err)) return error_wrap(err, "--state-dir");
    f->lock_fd = open(fs_join(&own, dir, "follow-%016" PRIx64 ".lock", id), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (f->lock_fd < 0) return error_errno(err, "--state-dir: cannot open %s", own.text);
    if (flock(f->lock_fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno == EWOULDBLOCK) return error_fail(err, ERR_BUSY, "it is being followed already");
        return error_errno(err, "cannot lock %s", own.text);
    }

    buffer text = {0};
    *found = fs_read_file(fs_join(&own, dir, "%s", f->name), FILE_MAX_BYTES, &text, err);
    bool ok = *found || err->kind == ERR_NOT_FOUND;
    if (*found && !parse(buffer_slice(&text), out, err)) ok = error_wrap(err, "%s", own.text);
    buffer_free(&text);
    return ok;
}

void bookmark_close(bookmark_file *f) {
    if (f->lock_fd >= 0) close(f->lock_fd);
    f->lock_fd = -1;
}
