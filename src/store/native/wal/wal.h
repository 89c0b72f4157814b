/* wal.h: the write-ahead log, which keeps accepted requests on disk, as they arrived, until their rows are sealed.
 * docs/formats/wal.md gives the bytes and the rules of recovery.
 *
 * The WAL is a series of files, and a file is a series of entries, one for each request. Every row has a sequence
 * number, and those numbers are the WAL's positions.
 *
 * The WAL has a lock of its own, which it holds while it writes. So once it has been replayed, one thread may append
 * while others drop, purge or copy its files. */
#pragma once

#include "store/engine.h"

#define WAL_DIR "log" /* It lies within the data folder. */

typedef struct wal wal;

/* One request, as a replay finds it. */
typedef struct {
    otlp_payload payload;
    uint64_t first_seq, rows;
    slice refused_rows;
    receipt receipt;
} wal_entry;

/* ---- Opening, in this order, by one thread ---- */

/* Touches no file yet. A file will be closed once it has `file_bytes`. Returns NULL if there is no memory. */
wal *wal_create(fs *disk, const char *data_dir, size_t file_bytes);
/* Creates the WAL's folder, unless it is there. */
bool wal_make_dir(wal *w, error *err);

/* The entry lasts until the visitor returns. If the visitor fails with ERR_CORRUPT, the entry counts as damaged and the
 * replay goes on. Any other failure ends the replay. */
typedef bool wal_visitor(void *context, const wal_entry *entry, error *err);

/* Gives `visit` every intact entry in order. New rows will be numbered after those, and from `next_seq` at least. The
 * visitor may call wal_drop_before, which drops nothing until the replay is over. */
bool wal_replay(wal *w, uint64_t next_seq, wal_visitor *visit, void *context, error *err);
/* Decides about the files that end in bad bytes. They count as damaged if acknowledged rows are missing, and otherwise
 * as a write that a crash interrupted. */
void wal_resolve_torn_files(wal *w, bool rows_are_missing);
/* Returns 0 unless the replay found damage between intact entries. Otherwise every request that the damage cost had
 * been received by the returned time. */
int64_t wal_damaged_until_ns(const wal *w);

/* The WAL may be NULL. No other thread may be using it. */
void wal_destroy(wal *w);

/* ---- Sizes and positions ---- */

const char *wal_dir(const wal *w);
/* Returns the size of the WAL's files. This takes no lock, so it never waits for an append. */
size_t wal_bytes(const wal *w);
/* Measures the files that outlive the WAL's own: their receipts, and those that were set aside as damaged. */
size_t wal_measure_leftovers(const wal *w);
/* Returns the sequence number that the next row will get. */
uint64_t wal_next_seq(wal *w);

/* ---- Appending and dropping ---- */

/* Returns how many bytes appending the write adds to the WAL. */
size_t wal_bytes_of(const engine_write *write);
/* Numbers the rows of a list of writes, and makes them all durable with one sync. After a failure the next call starts
 * a new file, because nobody knows what a failed sync has left in the old one. */
bool wal_append(wal *w, engine_write *list, error *err);

/* Removes the files whose rows all come before `seq`, or sets them aside if they are damaged. Their receipts are saved
 * (receipt_files.h), as far as `receipts_max_bytes` allows. Failures are only logged. */
void wal_drop_before(wal *w, uint64_t seq, size_t receipts_max_bytes);

/* ---- Deleted projects. `projects` is a list from retention_list_copy. ---- */

/* Returns whether any file has entries of a deleted project. With `includes_unknown`, bytes whose project cannot be
 * told count too. Such a file gets no more entries, and can be dropped once the rows before `*end_seq` are sealed. */
bool wal_retire_deleted(wal *w, const buffer *projects, bool includes_unknown, uint64_t *end_seq);
/* In the files that were set aside as damaged, overwrites everything but the entries of projects that still exist. */
bool wal_scrub_damaged(wal *w, const buffer *projects, error *err);

/* ---- Snapshots ---- */

typedef struct {
    char name[sizeof WAL_DIR "/00000000000000000000.log"]; /* It is relative to the data folder. */
    size_t bytes;                                          /* Whatever follows these is not acknowledged yet. */
    int fd;
} wal_open_file;

/* Opens every file for reading, and appends a wal_open_file for it to `out`. The caller closes their descriptors, also
 * after a failure. */
bool wal_open_files(wal *w, buffer *out, error *err);
