/* Overwrites a deleted project's part of the WAL files that were set aside as damaged. The files themselves stay, for
 * the operator. */
#include "store/native/wal/wal_internal.h"
#include "store/native/wal/wal_reader.h"
#include "store/retention.h"

typedef struct {
    wal *wal;
    const buffer *projects;
} scrub;

static bool write_zeros(fs *disk, int fd, size_t from, size_t to, error *err) {
    static const char zeros[16 * KIB];
    for (size_t at = from; at < to; at += sizeof zeros) {
        if (!disk->write_at(disk, fd, (slice){zeros, MIN(sizeof zeros, to - at)}, at, err)) return false;
    }
    return true;
}

/* Only entries whose valid header names a project that still exists stay. */
static bool scrub_entries(const scrub *s, wal_reader *r, int fd, error *err) {
    size_t offset = 0;
    while (offset < r->bytes) {
        wal_header h;
        bool intact;
        if (!wal_reader_header(r, offset, &h, &intact, err)) return false;
        size_t end = offset;
        if (intact) {
            end = MIN(offset + wal_entry_size(&h), r->bytes);
        } else if (!wal_reader_skip(r, &end, err)) {
            return false;
        }
        bool stays = intact && !retention_is_deleted(s->projects, h.project);
        if (!stays && !write_zeros(s->wal->disk, fd, offset, end, err)) return false;
        offset = end;
    }
    return true;
}

static bool scrub_file(void *context, const char *name, error *err) {
    const scrub *s = context;
    fs *disk = s->wal->disk;
    uint64_t file_seq;
    if (!wal_parse_name(name, WAL_DAMAGED_SUFFIX, &file_seq)) return true;
    fs_path path;
    wal_reader r;
    if (!wal_reader_open(&r, fs_join(&path, s->wal->dir.text, "%s", name), file_seq, err)) return false;
    int fd;
    bool ok = disk->open_in_place(disk, path.text, &fd, err);
    if (ok) {
        ok = scrub_entries(s, &r, fd, err) && disk->sync(disk, fd, err);
        disk->close(disk, fd);
    }
    wal_reader_close(&r);
    /* If the disk cannot read it, nobody knows whose it is. */
    if (!ok && err->kind == ERR_CORRUPT) ok = disk->remove(disk, path.text, err);
    if (!ok) return error_wrap(err, "%s", path.text);
    return true;
}

bool wal_scrub_damaged(wal *w, const buffer *projects, error *err) {
    scrub s = {.wal = w, .projects = projects};
    if (!fs_list(w->dir.text, scrub_file, &s, err)) return err->kind == ERR_NOT_FOUND;
    return w->disk->sync_dir(w->disk, w->dir.text, err); /* No power cut may bring a removed file back. */
}
