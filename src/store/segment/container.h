/* container.h: the layout that index and summary files share. docs/formats/segment.md describes its bytes.
 *
 * The contents are cut into pages, each with a checksum, so that any range can be read and verified alone. They end in
 * a trailer that locates the root, a message from which everything else is found. A part is a range of the contents
 * that is compressed by itself. write/container_writer.h makes such a file, and read/container_reader.h reads it. */
#pragma once

#include "base/hash.h"
#include "base/pb.h"

#define CONTAINER_PAGE_BYTES 4096
/* The contents that a full page has before its checksum. */
#define CONTAINER_PAYLOAD_BYTES (CONTAINER_PAGE_BYTES - sizeof(uint32_t))

typedef struct {
    char magic[4];
    uint32_t version;
} container_format;

/* A range of the contents. Offsets do not count the checksums. */
typedef struct {
    uint64_t offset, size;
} extent;

typedef struct {
    extent root;
    container_format format;
} container_trailer;

_Static_assert(sizeof(container_trailer) == 24, "the trailer is stored as it is in memory");

/* The page's number is the seed, so that a sound page in the wrong place is found too. */
static inline uint32_t container_checksum(slice payload, size_t page) { return (uint32_t)hash_seeded(payload, page); }

static inline void extent_write(buffer *out, extent e) {
    pb_write_varint(out, e.offset);
    pb_write_varint(out, e.size);
}

static inline extent extent_read(pb_reader *r) {
    uint64_t offset = pb_read_varint(r);
    return (extent){offset, pb_read_varint(r)};
}
