/* wal.h: keeps accepted requests on disk, as they arrived, until their rows are sealed. docs/formats/wal.md
 *
 * Every row has a sequence number, and those are the log's positions. One thread appends while another drops. */
#pragma once

#include "base/mutex.h"
#include "store/engine.h"

#define WAL_DIR "log"
#define WAL_DAMAGED_SUFFIX ".damaged"

typedef struct {
    uint64_t first_seq, end_seq;
    size_t bytes;
    buffer receipts; /* Of its records. */
    buffer projects; /* Of project_id: whose records it has. */
    size_t torn_at;  /* Where the replay met bad bytes that no later record knows to have been synced, or SIZE_MAX. */
    bool damaged;    /* It will be set aside, not removed. */
} wal_file;

typedef struct {
    fs *disk;
    fs_path data_dir, dir;
    size_t file_bytes; /* A file is closed once it is this large. */
    atomic_size_t bytes;
    int64_t damaged_until_ns; /* If the replay met damage: a time by which all that it cost had been received. */

    mutex lock;   /* Over all that follows. */
    buffer files; /* Of wal_file, the oldest first. */
    int fd;       /* Of the last file, or -1. */
    uint64_t next_seq;
} wal;

typedef struct {
    otlp_payload payload;
    uint64_t first_seq, rows;
    slice refused_rows;
    receipt receipt;
} wal_entry;

/* Must be closed even if it fails. */
bool wal_open(wal *w, fs *disk, const char *dir, size_t file_bytes, error *err);
void wal_close(wal *w);

typedef bool wal_visitor(void *context, const wal_entry *r, error *err);

/* Comes once, before any append, and gives `visit` every whole record in order. New rows will be numbered after those,
 * and from `next_seq` at least. */
bool wal_replay(wal *w, uint64_t next_seq, wal_visitor *visit, void *context, error *err);
/* Comes next. Torn files count as damaged if acknowledged rows are missing, and otherwise as a crash's work. */
void wal_judge_torn_files(wal *w, bool rows_are_missing);

/* What appending the write adds to the log. */
size_t wal_bytes_of(const engine_write *write);
/* Numbers the rows of a list of writes, and makes them all durable with one sync. After a failure the next call starts
 * a new file, because nobody knows what a failed sync has left in the old one. */
bool wal_append(wal *w, engine_write *list, error *err);

/* Removes the files that hold no row from `seq` on, and keeps their receipts in receipt_files.h, as far as
 * `receipts_max_bytes` allows. */
void wal_drop_before(wal *w, uint64_t seq, size_t receipts_max_bytes);

/* These two take a list of projects from policy.h. */

/* Whether a file has records of a deleted project, or with `takes_unknown` bytes that may be. If so, it gets no more,
 * and goes when the rows before `*end_seq` are sealed. */
bool wal_retire_deleted(wal *w, const buffer *projects, bool takes_unknown, uint64_t *end_seq);
/* Overwrites all but the other projects' records in the files that were set aside. */
bool wal_scrub_damaged(wal *w, const buffer *projects, error *err);

typedef struct {
    uint64_t first_seq;
    size_t bytes; /* Whatever comes after these is not acknowledged yet. */
    int fd;
} wal_opened;

/* Opens every file for reading, and appends a wal_opened for it. The caller closes them, also after a failure. */
bool wal_open_files(wal *w, buffer *out, error *err);
