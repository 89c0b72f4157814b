/* index_writer.h: makes an index from an older one and more entries, in memory that does not depend on their number. */
#pragma once

#include "flatfile/index.h"

typedef struct {
    fs *disk;
    fs_path path, runs_path, temporary_path;
    buffer gathered; /* Entries in no order. When there are too many, they are sorted and join the runs on disk. */
    int runs_fd;
    size_t run_count;
} sorted_index_writer;

/* Prepares to write the index of the collection `name`. No file is touched yet. */
void sorted_index_writer_init(sorted_index_writer *w, fs *disk, const char *dir, const char *name);
/* Removes the writer's temporary files, and so also those that a crash has left. */
void sorted_index_writer_free(sorted_index_writer *w);

/* Adds an entry. Entries may come in any order. */
bool sorted_index_writer_add(sorted_index_writer *w, index_entry entry, error *err);
/* Merges what was added with `older`, which may be NULL, into the file NAME.index, and opens that. The file is not
 * synced: its checksum tells whether it has come through a crash, and it can always be made again. */
bool sorted_index_writer_finish(sorted_index_writer *w, const sorted_index *older, const file_checksum *covered,
                                sorted_index **out, error *err);
