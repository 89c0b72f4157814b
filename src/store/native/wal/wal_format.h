/* wal_format.h: the names and the bytes of the write-ahead log's files. docs/formats/wal.md */
#pragma once

#include <inttypes.h>

#include "store/native/wal/wal.h"

#define WAL_MAGIC "PTL"
#define WAL_VERSION '2'
#define WAL_VERSION_WITHOUT_RECEIPTS '1'

/* A file is named for its first sequence number. */
#define WAL_NAME_DIGITS 20
#define WAL_NAME_FORMAT "%020" PRIu64 ".log"
#define WAL_DAMAGED_SUFFIX ".damaged"

/* An entry is this header, then the list of refused rows, and then the request's body. */
typedef struct {
    char magic[3], version;
    uint32_t header_checksum; /* It covers the rest of the header. */
    uint64_t checksum;        /* It covers what follows the header. */
    uint64_t first_seq;
    int64_t received_ns;
    uint64_t synced_bytes; /* So much of the file was durable when this entry was written. */
    uint32_t project, rows, refused_size, body_size;
    uint8_t signal, format, compression, unused[5];
    receipt receipt;
} wal_header;

_Static_assert(sizeof(wal_header) == 96, "the header has no padding");

#define WAL_HEADER_MIN_BYTES offsetof(wal_header, receipt)

static inline size_t wal_header_size(const wal_header *h) {
    return h->version == WAL_VERSION_WITHOUT_RECEIPTS ? WAL_HEADER_MIN_BYTES : sizeof *h;
}

static inline size_t wal_entry_size(const wal_header *h) { return wal_header_size(h) + h->refused_size + h->body_size; }

/* The checksum covers the entry's place too. So neither a stale block, nor a body that contains the bytes of an entry,
 * passes for one. */
static inline uint32_t wal_header_checksum(const wal_header *h, uint64_t file_seq, size_t offset) {
    uint64_t place[] = {file_seq, offset};
    slice covered = slice_tail((slice){(const char *)h, wal_header_size(h)}, offsetof(wal_header, checksum));
    return (uint32_t)hash_seeded(covered, hash_bytes(SLICE_OF_OBJECT(place)));
}

static inline uint64_t wal_checksum(slice refused_rows, slice body) {
    return hash_seeded(body, hash_bytes(refused_rows));
}
