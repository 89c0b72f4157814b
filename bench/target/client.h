/* client.h: one HTTP connection to the server under test. It is kept alive between requests, and one thread uses it. */
#pragma once

#include "base/buffer.h"
#include "harness/options.h"

typedef struct target_client target_client;

typedef struct {
    long status;
    slice body; /* This lasts until the client's next request. */
    int64_t elapsed_ns;
    int64_t retry_after_ns; /* This is 0 if the server did not say. */
} target_reply;

/* Creates a client, which connects at its first request. Paths are appended to `url`, which is borrowed. `compression`
 * only sets Content-Encoding: the caller compresses the bodies. */
bool target_client_open(const char *url, extra_headers headers, compression_kind compression, target_client **out,
                        error *err);
/* Frees the client. `c` may be NULL. */
void target_client_close(target_client *c);

/* Sends a GET, and succeeds whatever the status of the reply. It fails with ERR_TIMEOUT, with ERR_CANCELLED after an
 * interrupt, or with ERR_IO. */
bool target_client_get(target_client *c, const char *path, int64_t timeout_ns, target_reply *reply, error *err);
/* Sends a POST of protobuf, and succeeds or fails as target_client_get does. Unless `key` is NULL it is sent as
 * Idempotency-Key, so that the server stores a body again even if it has seen it before. */
bool target_client_post(target_client *c, const char *path, slice body, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err);
/* Sends a POST of JSON, and succeeds or fails as target_client_get does. */
bool target_client_post_json(target_client *c, const char *path, slice body, int64_t timeout_ns, target_reply *reply,
                             error *err);

/* Sets ERR_IO, with the reply's status and the printable start of its body. It always returns false. */
bool target_reply_fail(const target_reply *reply, error *err);
