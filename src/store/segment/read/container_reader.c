#include "store/segment/read/container_reader.h"

/* Opening a file reads this much of its end, which is often all that a query needs. */
#define TAIL_BYTES (2 * CONTAINER_PAYLOAD_BYTES)
#define PART_MAX_BYTES (4 * GIB)

/* Reads and verifies the pages that hold the range, and moves their contents together. */
static bool load_window(container_reader *r, extent where, error *err) {
    size_t first = where.offset / CONTAINER_PAYLOAD_BYTES;
    size_t end = (where.offset + where.size + CONTAINER_PAYLOAD_BYTES - 1) / CONTAINER_PAYLOAD_BYTES;
    size_t contents = MIN(end * CONTAINER_PAYLOAD_BYTES, r->size) - first * CONTAINER_PAYLOAD_BYTES;
    size_t stored = contents + (end - first) * sizeof(uint32_t);
    buffer_clear(&r->window);
    if (!buffer_reserve(&r->window, stored)) return buffer_ok(&r->window, err);
    if (!segment_input_read(&r->input, (extent){first * CONTAINER_PAGE_BYTES, stored}, r->window.data, err))
        return false;
    r->window_offset = first * CONTAINER_PAYLOAD_BYTES;
    for (size_t page = first; page < end; page++) {
        slice payload = {r->window.data + (page - first) * CONTAINER_PAGE_BYTES,
                         MIN(CONTAINER_PAYLOAD_BYTES, r->size - page * CONTAINER_PAYLOAD_BYTES)};
        uint32_t sum = container_checksum(payload, page);
        if (memcmp(payload.ptr + payload.len, &sum, sizeof sum) != 0)
            return error_fail(err, ERR_CORRUPT, "bad checksum at byte %zu", page * CONTAINER_PAGE_BYTES);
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
    if (ZSTD_decompressDCtx(r->zstd, part, size, frame.ptr, frame.len) != size)
        return error_fail(err, ERR_CORRUPT, "a part does not decompress");
    return true;
}

static bool read_root(container_reader *r, size_t stored, container_format format, arena *memory, slice *root,
                      error *err) {
    size_t overhead = (stored + CONTAINER_PAGE_BYTES - 1) / CONTAINER_PAGE_BYTES * sizeof(uint32_t);
    container_trailer end;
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

bool container_open(container_reader *r, const segment *from, segment_file file, container_format format, arena *memory,
                    slice *root, error *err) {
    container_close(r);
    if (!segment_input_open(&r->input, from, file, err)) return false;
    if (!read_root(r, r->input.size, format, memory, root, err)) return segment_input_wrap(&r->input, err);
    return true;
}

void container_close(container_reader *r) {
    segment_input_close(&r->input);
    r->window_offset = 0;
    buffer_clear(&r->window);
}

void container_reader_free(container_reader *r) {
    container_close(r);
    buffer_free(&r->window);
    ZSTD_freeDCtx(r->zstd);
    r->zstd = NULL;
}
