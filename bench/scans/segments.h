/* segments.h: finds the Parquet files that hold a signal's rows in a native store. */
#pragma once

#include "base/fs.h"
#include "model/signal.h"

typedef struct {
    buffer paths; /* This is an array of fs_path. */
} segment_files;

/* Lists the files, in no order. The server must be idle, so that the folder holds only live segments. Call
 * segment_files_free whether or not this succeeds. */
bool segment_files_list(segment_files *out, const fs_path *data_dir, signal_kind signal, error *err);

static inline size_t segment_files_count(const segment_files *f) { return BUFFER_COUNT(&f->paths, fs_path); }
static inline const char *segment_files_path(const segment_files *f, size_t index) {
    return BUFFER_ITEMS(&f->paths, fs_path)[index].text;
}
static inline void segment_files_free(segment_files *f) { buffer_free(&f->paths); }
