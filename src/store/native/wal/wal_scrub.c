/* A file that was set aside as damaged stays for its operator, so a deleted project's part of it is overwritten. */
#include "store/native/wal/wal_reader.h"
#include "store/retention.h"

typedef struct {
    wal *log;
    const buffer *projects;
} scrub;

static bool write_zeros(fs *disk, int fd, size_t from, size_t to, error *err) {
    static const char zeros[16 * KIB];
    for (size_t at = from; at < to; at += sizeof zeros) {
        if (!disk->write_at(disk, fd, (slice){zeros, MIN(sizeof zeros, to - at)}, at, err)) return false;
    }
    return true;
}

/* Only records whose sound header names another project stay. */
static bool scrub_records(const scrub *s, wal_reader *r, int fd, error *err) {
    for (size_t offset = 0, end; offset < r->bytes; offset = end) {
        wal_header h;
        bool sound;
        if (!wal_reader_header(r, offset, &h, &sound, err)) return false;
        end = sound ? MIN(offset + wal_entry_size(&h), r->bytes) : offset;
        if (!sound && !wal_reader_skip(r, &end, err)) return false;
        bool stays = sound && !retention_is_deleted(s->projects, h.project);
        if (!stays && !write_zeros(s->log->disk, fd, offset, end, err)) return false;
    }
    return true;
}

static bool scrub_file(void *context, const char *name, error *err) {
    const scrub *s = context;
    fs *disk = s->log->disk;
    uint64_t file_seq;
    if (!wal_parse_name(name, WAL_DAMAGED_SUFFIX, &file_seq)) return true;
    fs_path path;
    wal_reader r;
    if (!wal_reader_open(&r, fs_join(&path, s->log->dir.text, "%s", name), file_seq, err)) return false;
    int fd;
    bool ok = disk->open_in_place(disk, path.text, &fd, err);
    if (ok) {
        ok = scrub_records(s, &r, fd, err) && disk->sync(disk, fd, err);
        disk->close(disk, fd);
    }
    wal_reader_close(&r);
    /* If the disk cannot read it, nobody knows whose it is. */
    if (!ok && err->kind == ERR_CORRUPT) ok = disk->remove(disk, path.text, err);
    return ok || error_wrap(err, "%s", path.text);
}

bool wal_scrub_damaged(wal *w, const buffer *projects, error *err) {
    scrub s = {.log = w, .projects = projects};
    if (!fs_list(w->dir.text, scrub_file, &s, err)) return err->kind == ERR_NOT_FOUND;
    return w->disk->sync_dir(w->disk, w->dir.text, err); /* So that no power cut brings a removed file back. */
}
