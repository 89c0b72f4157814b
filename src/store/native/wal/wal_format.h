/* wal_format.h: the bytes of the log. For the files that read or write them. */
#pragma once

#include <inttypes.h>

#include "store/native/wal/wal.h"

#define WAL_MAGIC "PTL"
#define WAL_VERSION '2'
#define WAL_VERSION_WITHOUT_RECEIPTS '1'
#define WAL_NAME_FORMAT "%020" PRIu64 ".log"

/* Then the refused rows, then the body. */
typedef struct {
    char magic[3], version;
    uint32_t header_checksum; /* Of the rest of the header. */
    uint64_t checksum;        /* Of what follows the header. */
    uint64_t first_seq;
    int64_t received_ns;
    uint64_t synced; /* How much of the file was durable when this was written. */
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

/* It covers the record's place too, so that a body that contains a record, or a stale block, never passes for one. */
static inline uint32_t wal_header_checksum(const wal_header *h, uint64_t file_seq, size_t offset) {
    uint64_t place[] = {file_seq, offset};
    slice covered = slice_tail((slice){(const char *)h, wal_header_size(h)}, offsetof(wal_header, checksum));
    return (uint32_t)hash_seeded(covered, hash_bytes(SLICE_OF_OBJECT(place)));
}

/* For each record of the file, before it is written or as it is replayed. */
void wal_note_project(wal_file *file, project_id project);

static inline uint64_t wal_checksum(slice refused_rows, slice body) {
    return hash_seeded(body, hash_bytes(refused_rows));
}
