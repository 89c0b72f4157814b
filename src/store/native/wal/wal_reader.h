/* wal_reader.h: finds the records in one file of the log, whatever has happened to it. */
#pragma once

#include "store/native/wal/wal_format.h"

typedef struct {
    int fd;
    uint64_t file_seq;
    size_t bytes;
    buffer contents;
} wal_reader;

/* Whether `name` is that of a file of the log with `suffix` added, and the file's first sequence number. */
bool wal_parse_name(const char *name, const char *suffix, uint64_t *first_seq);

bool wal_reader_open(wal_reader *r, const char *path, uint64_t file_seq, error *err);
void wal_reader_close(wal_reader *r);

/* These fail only if the file cannot be read. */

/* Sets `*sound` if a header starts at `offset`. Its record may yet be damaged, or reach past the file's end. */
bool wal_reader_header(wal_reader *r, size_t offset, wal_header *h, bool *sound, error *err);
/* Sets `*whole` if the record of a sound header is as it was written. `out` lasts until the reader's next use. */
bool wal_reader_entry(wal_reader *r, size_t offset, const wal_header *h, wal_entry *out, bool *whole, error *err);
/* Moves `*offset` on to the next place that has the magic, or to the end. */
bool wal_reader_skip(wal_reader *r, size_t *offset, error *err);
