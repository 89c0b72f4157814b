#include "store/segment/container.h"

#include <unistd.h>

#include "base/hash.h"

#define PAGE_BYTES 4096
#define PAYLOAD_BYTES (PAGE_BYTES - sizeof(uint32_t))
/* Opening a file reads this much of its end, which is often all that a query needs. */
#define TAIL_BYTES (2 * PAYLOAD_BYTES)
#define PART_MAX_BYTES (4 * GIB)

typedef struct {
    extent root;
    container_format format;
} trailer;

static uint32_t checksum(slice payload, size_t page) { return (uint32_t)hash_seeded(payload, page); }

extent container_put_part(container_writer *w, slice part, container_packing how) {
    extent where = {w->bytes.len, 0};
    size_t bound = ZSTD_compressBound(part.len);
    if (!w->zstd) w->zstd = ZSTD_createCCtx();
    w->bytes.failed |= !w->zstd;
    if (buffer_reserve(&w->bytes, bound)) {
        size_t size = ZSTD_compressCCtx(w->zstd, w->bytes.data + w->bytes.len, bound, part.ptr, part.len, how);
        w->bytes.failed = ZSTD_isError(size);
        where.size = w->bytes.failed ? 0 : size;
        w->bytes.len += where.size;
    }
    return where;
}

extent container_flush_part(container_writer *w, buffer *part) {
    w->bytes.failed |= part->failed;
    extent where = container_put_part(w, buffer_slice(part), PACK_SMALL);
    buffer_clear(part);
    return where;
}

bool container_save(container_writer *w, container_format format, buffer *root, fs *disk, const char *path,
                    error *err) {
    trailer end = {container_flush_part(w, root), format};
    BUFFER_PUSH(&w->bytes, end);
    size_t size = w->bytes.len, pages = (size + PAYLOAD_BYTES - 1) / PAYLOAD_BYTES;
    if (!buffer_extend(&w->bytes, pages * sizeof(uint32_t))) return buffer_ok(&w->bytes, err);
    for (size_t page = pages; page-- > 0;) { /* Backwards, so that the pages spread out in place. */
        size_t length = MIN(PAYLOAD_BYTES, size - page * PAYLOAD_BYTES);
        char *payload = memmove(w->bytes.data + page * PAGE_BYTES, w->bytes.data + page * PAYLOAD_BYTES, length);
        uint32_t sum = checksum((slice){payload, length}, page);
        memcpy(payload + length, &sum, sizeof sum);
    }
    return fs_write_file(disk, path, buffer_slice(&w->bytes), err);
}

void container_writer_free(container_writer *w) {
    buffer_free(&w->bytes);
    ZSTD_freeCCtx(w->zstd);
    w->zstd = NULL;
}

static bool load_window(container_reader *r, extent where, error *err) {
    size_t first = where.offset / PAYLOAD_BYTES, end = (where.offset + where.size + PAYLOAD_BYTES - 1) / PAYLOAD_BYTES;
    size_t stored = MIN(end * PAYLOAD_BYTES, r->size) - first * PAYLOAD_BYTES + (end - first) * sizeof(uint32_t);
    buffer_clear(&r->window);
    if (!buffer_reserve(&r->window, stored)) return buffer_ok(&r->window, err);
    if (!fs_read_at(r->fd, r->window.data, stored, first * PAGE_BYTES, err)) return false;
    r->window_offset = first * PAYLOAD_BYTES;
    for (size_t page = first; page < end; page++) {
        slice payload = {r->window.data + (page - first) * PAGE_BYTES,
                         MIN(PAYLOAD_BYTES, r->size - page * PAYLOAD_BYTES)};
        uint32_t sum = checksum(payload, page);
        if (memcmp(payload.ptr + payload.len, &sum, sizeof sum) != 0)
            return error_fail(err, ERR_CORRUPT, "bad checksum at byte %zu", page * PAGE_BYTES);
        memmove(r->window.data + r->window.len, payload.ptr, payload.len);
        r->window.len += payload.len;
    }
    return true;
}

bool container_read(container_reader *r, extent where, slice *out, error *err) {
    if (where.offset > r->size || where.size > r->size - where.offset)
        return error_fail(err, ERR_CORRUPT, "a part lies past the end of its file");
    bool loaded = where.offset >= r->window_offset && where.offset + where.size <= r->window_offset + r->window.len;
    if (!loaded && !load_window(r, where, err)) return false;
    *out = slice_head(slice_tail(buffer_slice(&r->window), where.offset - r->window_offset), where.size);
    return true;
}

bool container_read_part(container_reader *r, extent where, arena *memory, slice *out, error *err) {
    slice frame;
    if (!container_read(r, where, &frame, err)) return false;
    size_t size = ZSTD_getFrameContentSize(frame.ptr, frame.len);
    if (size > PART_MAX_BYTES) return error_fail(err, ERR_CORRUPT, "a part is not a zstd frame of a known size");
    if (!r->zstd) r->zstd = ZSTD_createDCtx();
    char *part = arena_alloc(memory, size);
    if (!part || !r->zstd) return account_fail(memory->account, err);
    *out = (slice){part, size};
    return ZSTD_decompressDCtx(r->zstd, part, size, frame.ptr, frame.len) == size ||
           error_fail(err, ERR_CORRUPT, "a part does not decompress");
}

static bool read_root(container_reader *r, size_t stored, container_format format, arena *memory, slice *root,
                      error *err) {
    size_t overhead = (stored + PAGE_BYTES - 1) / PAGE_BYTES * sizeof(uint32_t);
    trailer end;
    if (stored < overhead + sizeof end) return error_fail(err, ERR_CORRUPT, "the file is cut short");
    r->size = stored - overhead;
    size_t tail_size = MIN(r->size, TAIL_BYTES);
    slice tail;
    if (!container_read(r, (extent){r->size - tail_size, tail_size}, &tail, err)) return false;
    memcpy(&end, tail.ptr + tail.len - sizeof end, sizeof end);
    if (memcmp(end.format.magic, format.magic, sizeof format.magic) != 0)
        return error_fail(err, ERR_CORRUPT, "the file does not end as it should");
    if (end.format.version != format.version)
        return error_fail(err, ERR_CORRUPT, "format version %u is unknown to this release", end.format.version);
    return container_read_part(r, end.root, memory, root, err);
}

bool container_open(container_reader *r, const char *path, container_format format, arena *memory, slice *root,
                    error *err) {
    size_t stored;
    container_close(r);
    r->is_open = fs_open_read(path, &r->fd, &stored, err);
    if (!r->is_open) {
        if (err->kind == ERR_NOT_FOUND) err->kind = ERR_CORRUPT; /* The manifest says that it is there. */
        return false;
    }
    return read_root(r, stored, format, memory, root, err) || error_wrap(err, "%s", path);
}

void container_close(container_reader *r) {
    if (r->is_open) close(r->fd);
    r->is_open = false;
    r->window_offset = 0;
    buffer_clear(&r->window);
}

void container_reader_free(container_reader *r) {
    container_close(r);
    buffer_free(&r->window);
    ZSTD_freeDCtx(r->zstd);
    r->zstd = NULL;
}
