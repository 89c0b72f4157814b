/* grpc_client.h: one OTLP/gRPC connection without TLS, for one thread, with one call at a time.
 *
 * It drives nghttp2 itself, because libcurl 7.88 cannot use such a connection twice. */
#pragma once

#include "target/client.h"

typedef struct grpc_client grpc_client;

/* `address` is HOST:PORT, and is borrowed. */
bool grpc_client_open(const char *address, extra_headers headers, compression_kind compression, grpc_client **out,
                      error *err);
void grpc_client_close(grpc_client *c); /* Takes NULL. */

/* As target_client_post. The status is 200 for OK, with the response for a body. It is 503 for UNAVAILABLE and 500 for
 * any other code, with the server's message. */
bool grpc_client_export(grpc_client *c, signal_kind signal, slice message, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err);
