/* container_writer.h: builds an index or summary file in memory, and saves it in the layout of container.h. */
#pragma once

#include <zstd.h>

#include "base/fs.h"
#include "store/segment/container.h"

/* A writer of zeros is empty. A lack of memory is remembered in `bytes`, and container_save reports it. */
typedef struct {
    buffer bytes; /* The contents so far. The caller appends here what is not to be compressed. */
    ZSTD_CCtx *zstd;
} container_writer;

/* The values are levels of zstd. PACK_QUICK has no entropy coding and few short matches, which are what make a part
 * slow to read. */
typedef enum { PACK_SMALL = 1, PACK_QUICK = -50 } container_packing;

/* Compresses `part`, appends it to the contents, and returns where it is. */
extent container_put_part(container_writer *w, slice part, container_packing how);
/* Does the same with PACK_SMALL for a part that was built in a buffer, and then empties the buffer. */
extent container_flush_part(container_writer *w, buffer *part);
/* Appends the root and the trailer, and writes and syncs the file. After this the writer can only be freed. */
bool container_save(container_writer *w, container_format format, buffer *root, fs *disk, const char *path, error *err);
void container_writer_free(container_writer *w);
