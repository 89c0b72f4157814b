#include "store/watermark.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/logger.h"

#define MAGIC "PTLACK1\n"

typedef struct {
    char magic[sizeof MAGIC - 1];
    uint64_t checksum; /* It covers `mark`. */
    watermark mark;
} stored_mark;

_Static_assert(sizeof(stored_mark) == 56, "it has no padding, and lies within one sector");

static stored_mark encode(const watermark *mark) {
    stored_mark stored = {.checksum = hash_bytes(SLICE_OF_OBJECT(*mark)), .mark = *mark};
    memcpy(stored.magic, MAGIC, sizeof stored.magic);
    return stored;
}

static bool read_mark(const char *path, watermark *out, error *err) {
    int fd;
    if (!fs_open_read(path, &fd, NULL, err)) return false;
    stored_mark stored;
    bool ok = fs_read_at(fd, &stored, sizeof stored, 0, err);
    close(fd);
    if (!ok) return error_wrap(err, "%s", path);
    stored_mark expected = encode(&stored.mark);
    if (memcmp(&stored, &expected, sizeof stored) != 0) return error_fail(err, ERR_CORRUPT, "%s: bad checksum", path);
    *out = stored.mark;
    return true;
}

void watermark_open(watermark_file *f, fs *disk, const char *dir) {
    *f = (watermark_file){.disk = disk, .dir = dir, .fd = -1};
    fs_path path;
    error err;
    if (read_mark(fs_join(&path, dir, WATERMARK_NAME), &f->mark, &err)) return;
    if (err.kind != ERR_NOT_FOUND)
        log_warn("%s; so this start cannot tell whether the write-ahead log is whole", err.message);
}

void watermark_close(watermark_file *f) {
    if (f->disk && f->fd >= 0) f->disk->close(f->disk, f->fd);
}

/* Rows may be dated ahead of their arrival. One in the far future must not mark every answer as partial until then. */
static int64_t happened_by_ns(const engine_write *write) {
    int64_t received_ns = write->payload.received_ns;
    return CLAMP(write->rows->max_time_ns, received_ns, received_ns + DAY_NS) + 1;
}

static bool write_mark(watermark_file *f, error *err) {
    if (f->fd < 0) {
        fs_path path;
        int fd;
        if (!f->disk->open_in_place(f->disk, fs_join(&path, f->dir, WATERMARK_NAME), &fd, err)) return false;
        f->fd = fd;
    }
    stored_mark stored = encode(&f->mark);
    return f->disk->write_at(f->disk, f->fd, SLICE_OF_OBJECT(stored), 0, err);
}

void watermark_advance(watermark_file *f, const engine_write *list) {
    watermark *mark = &f->mark;
    for (const engine_write *write = list; write; write = write->next) {
        const batch *rows = write->rows;
        mark->next_seq = rows->first_seq + rows->count;
        mark->until_ns = MAX(mark->until_ns, happened_by_ns(write));
        mark->rows[rows->signal] += rows->count;
    }
    error err;
    if (!write_mark(f, &err)) log_debug("%s: %s", WATERMARK_NAME, err.message);
}
