/* input.h: reads these bytes of that file of a segment. Nothing else in this folder touches a disk, so this is all that
 * has to know where segments are kept.
 *
 * The manifest says that the file is there, and what its size is. So one that is missing, or ends too soon, is
 * ERR_CORRUPT. */
#pragma once

#include "store/segment/container.h"
#include "store/segment/segment.h"

/* An input of zeros is closed. */
typedef struct {
    const segment *segment; /* It is NULL unless the input is open. */
    segment_file file;
    size_t size;
    int fd;
} segment_input;

/* The input must be closed. It borrows the segment. */
bool segment_input_open(segment_input *in, const segment *from, segment_file file, error *err);
void segment_input_close(segment_input *in);
static inline bool segment_input_is_open(const segment_input *in) { return in->segment != NULL; }

bool segment_input_read(const segment_input *in, extent where, void *out, error *err);
/* Gives the XXH3 of a range, which may be larger than memory. */
bool segment_input_checksum(const segment_input *in, extent where, uint64_t *out, error *err);
/* Gives the time at which the file was last changed. */
bool segment_input_changed_ns(const segment_input *in, int64_t *out, error *err);

/* Puts the file's path before the error's message, and is false. */
#define segment_input_wrap(in, err) error_wrap(err, "%s", segment_path((in)->segment, (in)->file, &(fs_path){{0}}))
