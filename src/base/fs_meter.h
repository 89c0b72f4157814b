/* fs_meter.h: a disk that counts the bytes of one folder, and asks before it adds any.
 *
 * It is for files that are created, appended to and removed, and lacks the calls that others need. One thread writes
 * and recounts, and any may remove. */
#pragma once

#include <stdatomic.h>

#include "base/fs.h"
#include "base/mutex.h"

typedef struct fs_meter fs_meter;
/* Adds `bytes` to the meter's count, or fails and so refuses the write. */
typedef bool fs_meter_claim(fs_meter *m, size_t bytes, error *err);

struct fs_meter {
    fs disk;   /* Writes through this table are counted. */
    fs *inner; /* The disk that they go on to. */
    fs_meter_claim *claim;
    atomic_size_t bytes;

    mutex lock;    /* It guards `is_exact`, and makes one step of a removal and its count. */
    bool is_exact; /* While this is false, `bytes` may be too high. */
};

/* Wraps `inner`. The count is right only once fs_meter_settle has been called. */
void fs_meter_init(fs_meter *m, fs *inner, fs_meter_claim *claim);
void fs_meter_destroy(fs_meter *m);
/* Counts the folder again, if a write has failed or a file has been moved or found missing. `counts` accepts the name
 * of every file that is written through the meter. */
void fs_meter_settle(fs_meter *m, const char *dir, fs_name_filter *counts);
