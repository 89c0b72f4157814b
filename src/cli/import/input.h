/* input.h: the bytes of a file or a pipe, inflated if they are gzip or zstd. Its name plays no part. */
#pragma once

#include "base/buffer.h"

typedef struct input input;

/* Borrows the descriptor, and reads nothing yet. */
bool input_open(int fd, input **out, error *err);
/* Frees the input, which may be NULL, and leaves the descriptor open. */
void input_close(input *in);

/* Appends some bytes, and none only at the end. A plain file may have more later. A signal gives ERR_CANCELLED. */
bool input_read(input *in, buffer *out, error *err);
/* Returns whether input_read has something to work on without waiting for the descriptor. */
bool input_has_more(const input *in);
/* Returns whether the input is gzip or zstd. That is known once the first bytes have been read. */
bool input_is_compressed(const input *in);
/* Returns how many bytes have been read from the descriptor, before inflating. */
uint64_t input_progress(const input *in);
