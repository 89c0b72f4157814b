#include "store/segment/write/container_writer.h"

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
    container_trailer end = {container_flush_part(w, root), format};
    assert(w->bytes.failed || end.root.offset + end.root.size == w->bytes.len);
    BUFFER_PUSH(&w->bytes, end);
    size_t size = w->bytes.len;
    size_t pages = (size + CONTAINER_PAYLOAD_BYTES - 1) / CONTAINER_PAYLOAD_BYTES;
    if (!buffer_extend(&w->bytes, pages * sizeof(uint32_t))) return buffer_ok(&w->bytes, err);
    for (size_t page = pages; page-- > 0;) { /* Backwards, so that the pages spread out in place. */
        size_t length = MIN(CONTAINER_PAYLOAD_BYTES, size - page * CONTAINER_PAYLOAD_BYTES);
        char *payload = memmove(w->bytes.data + page * CONTAINER_PAGE_BYTES,
                                w->bytes.data + page * CONTAINER_PAYLOAD_BYTES, length);
        uint32_t sum = container_checksum((slice){payload, length}, page);
        memcpy(payload + length, &sum, sizeof sum);
    }
    return fs_write_file(disk, path, buffer_slice(&w->bytes), err);
}

void container_writer_free(container_writer *w) {
    buffer_free(&w->bytes);
    ZSTD_freeCCtx(w->zstd);
    w->zstd = NULL;
}
