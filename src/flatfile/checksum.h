/* checksum.h: a checksum of a file's first bytes, which can be carried on as the file grows. Whatever is derived from a
 * collection's file keeps one, so that no edit goes unnoticed, whatever it leaves of the file's size and time. */
#pragma once

#include "flatfile/line_file.h"

/* All zeros is the checksum of no bytes. The struct is stored as it lies in memory. */
typedef struct {
    uint64_t size;      /* How many bytes of the file it covers. */
    uint64_t of_blocks; /* The hash of the whole blocks among them, from which it is carried on. */
    uint64_t of_all;    /* The hash of them all. */
} file_checksum;

/* Carries the checksum on until it covers `size` bytes. If that fails, it stays as it was. */
bool file_checksum_extend(file_checksum *checksum, line_file file, size_t size, error *err);
/* Whether the file, which has `size` bytes, begins with whole lines that have this checksum. */
bool file_checksum_matches(const file_checksum *checksum, line_file file, size_t size);
