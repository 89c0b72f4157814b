/* input.h: the bytes of a file or a pipe, inflated if they are gzip or zstd. Its name plays no part. */
#pragma once

#include "base/buffer.h"

typedef struct input input;

/* Borrows the descriptor. */
bool input_open(int fd, input **out, error *err);
void input_close(input *in); /* Takes NULL. */

/* Appends some bytes, and none only at the end. A plain file may have more later. A signal gives ERR_CANCELLED. */
bool input_read(input *in, buffer *out, error *err);
/* Whether input_read has something to work on without waiting for the descriptor. */
bool input_has_more(const input *in);
/* Known after the first bytes. */
bool input_is_compressed(const input *in);
/* How much of the descriptor has been read. */
uint64_t input_progress(const input *in);
