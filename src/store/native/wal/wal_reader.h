/* wal_reader.h: finds the entries in one file of the write-ahead log, whatever has happened to it. */
#pragma once

#include "store/native/wal/wal_format.h"

typedef struct {
    int fd;
    uint64_t file_seq; /* The sequence number in the file's name. */
    size_t bytes;      /* The size of the file. */
    buffer contents;   /* What was read last. */
} wal_reader;

/* Returns whether `name` is that of a WAL file with `suffix` added, and if so sets the sequence number in it. */
bool wal_parse_name(const char *name, const char *suffix, uint64_t *first_seq);

/* The reader needs closing only if this succeeds. */
bool wal_reader_open(wal_reader *r, const char *path, uint64_t file_seq, error *err);
void wal_reader_close(wal_reader *r);

/* Bad bytes are no error to the functions below. They fail only if the file cannot be read. */

/* Sets `*intact` if a valid header starts at `offset`. Its entry may yet be damaged, or reach past the file's end. */
bool wal_reader_header(wal_reader *r, size_t offset, wal_header *h, bool *intact, error *err);
/* Sets `*intact` if the entry of a valid header is as it was written. `out` lasts until the reader's next use. */
bool wal_reader_entry(wal_reader *r, size_t offset, const wal_header *h, wal_entry *out, bool *intact, error *err);
/* Moves `*offset` forward to the next place that has the magic, or to the end of the file. */
bool wal_reader_skip(wal_reader *r, size_t *offset, error *err);
