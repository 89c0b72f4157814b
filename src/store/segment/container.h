/* container.h: the container of index and summary files: bytes in checksummed pages, so that any stretch can be read
 * and checked alone, with a trailer that leads to a root. docs/formats/segment.md has the layout. */
#pragma once

#include <zstd.h>

#include "base/arena.h"
#include "base/fs.h"
#include "base/pb.h"

typedef struct {
    char magic[4];
    uint32_t version;
} container_format;

typedef struct {
    uint64_t offset, size;
} extent;

static inline void extent_write(buffer *out, extent e) {
    pb_write_varint(out, e.offset);
    pb_write_varint(out, e.size);
}

static inline extent extent_read(pb_reader *r) {
    uint64_t offset = pb_read_varint(r);
    return (extent){offset, pb_read_varint(r)};
}

/* Zero is an empty writer. Failures surface in container_save. */
typedef struct {
    buffer bytes;
    ZSTD_CCtx *zstd;
} container_writer;

/* Levels of zstd. The second has no entropy coding and few short matches, which are what make a part slow to read. */
typedef enum { PACK_SMALL = 1, PACK_QUICK = -50 } container_packing;

/* Each compresses `part` into the file. The second packs it small, and then empties it. */
extent container_put_part(container_writer *w, slice part, container_packing how);
extent container_flush_part(container_writer *w, buffer *part);
/* Adds the root in the same way, and writes and syncs the file. */
bool container_save(container_writer *w, container_format format, buffer *root, fs *disk, const char *path, error *err);
void container_writer_free(container_writer *w);

/* Zero, with an account in `window`, is a closed reader. It keeps its memory from one file to the next. */
typedef struct {
    bool is_open;
    int fd;
    size_t size; /* Of the contents, without the checksums. */
    buffer window;
    size_t window_offset;
    ZSTD_DCtx *zstd;
} container_reader;

bool container_open(container_reader *r, const char *path, container_format format, arena *memory, slice *root,
                    error *err);
/* `out` lasts until the next read. */
bool container_read(container_reader *r, extent where, slice *out, error *err);
bool container_read_part(container_reader *r, extent where, arena *memory, slice *out, error *err);
void container_close(container_reader *r);
void container_reader_free(container_reader *r);
