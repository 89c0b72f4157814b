/* wal_internal.h: the state of the write-ahead log, which appending and replaying share. For this folder only. */
#pragma once

#include "base/mutex.h"
#include "store/native/wal/wal_format.h"

#define WAL_NOT_TORN SIZE_MAX

typedef struct {
    uint64_t first_seq, end_seq; /* Its rows are numbered from the first, and below the second. */
    size_t synced_bytes;         /* Between appends, that is all of the file. */
    buffer receipts;             /* The receipts of its entries. */
    buffer projects;             /* The project_id of its entries, once each. */
    /* Where the replay met bad bytes that no later entry knows to have been synced, or WAL_NOT_TORN. */
    size_t torn_at;
    bool is_damaged; /* It will be set aside instead of removed. */
} wal_file;

struct wal {
    fs *disk;
    fs_path data_dir, dir;
    size_t file_bytes;
    atomic_size_t bytes; /* It includes a file that has left `files` but is still being removed. */
    int64_t damaged_until_ns;

    mutex lock; /* It guards all that follows. */
    bool is_replayed;
    buffer files; /* An array of wal_file, the oldest first. */
    int fd;       /* The last file is open for appending, unless this is -1. */
    uint64_t next_seq;
};

static inline const char *wal_file_path(const wal *w, const wal_file *file, fs_path *path) {
    return fs_join(path, w->dir.text, WAL_NAME_FORMAT, file->first_seq);
}

/* Call this for each entry of the file, before it is written or as it is replayed. */
void wal_file_add_project(wal_file *file, project_id project);
