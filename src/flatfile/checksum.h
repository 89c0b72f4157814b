/* checksum.h: a checksum of a file's first bytes, which can be carried on as the file grows. Whatever is derived from a
 * collection's file keeps one, so that no edit goes unnoticed, whatever it leaves of the file's size and time. */
#pragma once

#include "flatfile/line_file.h"

/* Zero is the digest of no bytes. Stored as it is. */
typedef struct {
    uint64_t size;
    uint64_t of_blocks; /* Of the whole blocks alone. */
    uint64_t of_all;
} file_checksum;

/* On failure the digest stays as it was. */
bool file_checksum_extend(file_checksum *digest, line_file file, size_t size, error *err);
/* Whether the file, which has `size` bytes, begins with whole lines that have this digest. */
bool file_checksum_matches(const file_checksum *digest, line_file file, size_t size);
