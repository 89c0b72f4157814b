/* container_reader.h: reads ranges of an index or summary file, and verifies each page that it touches.
 *
 * Every function fails with ERR_CORRUPT if the file is missing or is not as it was written. */
#pragma once

#include <zstd.h>

#include "base/arena.h"
#include "store/segment/read/input.h"

/* A reader of zeros is closed. Set the account of `window` to charge its memory, which it keeps between files. */
typedef struct {
    segment_input input;
    size_t size;          /* The size of the contents, without the checksums. */
    buffer window;        /* The contents of the pages that were read last. */
    size_t window_offset; /* Where the window starts in the contents. */
    ZSTD_DCtx *zstd;
} container_reader;

/* Closes the file before, if any, opens this one, and decompresses its root into `memory`. */
bool container_open(container_reader *r, const segment *from, segment_file file, container_format format, arena *memory,
                    slice *root, error *err);
/* Reads a range as it is stored. `*out` is valid until the next read. */
bool container_read(container_reader *r, extent where, slice *out, error *err);
/* Reads a part, and decompresses it into `memory`. */
bool container_read_part(container_reader *r, extent where, arena *memory, slice *out, error *err);
static inline bool container_is_open(const container_reader *r) { return segment_input_is_open(&r->input); }
void container_close(container_reader *r);
/* Closes the file, and frees the reader's memory. */
void container_reader_free(container_reader *r);
