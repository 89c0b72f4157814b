/* client.h: one HTTP connection, kept alive, for one thread. */
#pragma once

#include "base/buffer.h"
#include "harness/options.h"

typedef struct target_client target_client;

typedef struct {
    long status;
    slice body; /* Until the client's next request. */
    int64_t elapsed_ns;
    int64_t retry_after_ns; /* 0 if the server did not say. */
} target_reply;

/* Paths are appended to `url`, which is borrowed. Posts are marked as having `compression`. */
bool target_client_open(const char *url, extra_headers headers, compression_kind compression, target_client **out,
                        error *err);
void target_client_close(target_client *c);

/* Any status is a success. Fail with ERR_TIMEOUT, ERR_CANCELLED on an interrupt, or ERR_IO. */
bool target_client_get(target_client *c, const char *path, int64_t timeout_ns, target_reply *reply, error *err);
/* `key` may be NULL. It is sent as Idempotency-Key, so that a body which was sent before is stored again. */
bool target_client_post(target_client *c, const char *path, slice body, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err);

/* Fails with the status and the readable part of the body. */
bool target_reply_fail(const target_reply *reply, error *err);
/* Appends `text`, percent-encoded. */
void client_put_escaped(buffer *out, slice text);
