/* grpc_client.h: one OTLP/gRPC connection without TLS, for one thread, with one call at a time.
 *
 * It drives nghttp2 itself, because libcurl 7.88 cannot use such a connection twice. */
#pragma once

#include "target/client.h"

typedef struct grpc_client grpc_client;

/* Connects to `address`, which is HOST:PORT. The address and the headers are borrowed. */
bool grpc_client_open(const char *address, extra_headers headers, compression_kind compression, grpc_client **out,
                      error *err);
/* Closes the connection and frees the client. `c` may be NULL. */
void grpc_client_close(grpc_client *c);

/* Sends one export request, as target_client_post does, and gives the outcome as an HTTP status. OK becomes 200, with
 * the response message as the body. UNAVAILABLE becomes 503 and any other code 500, with the server's error message as
 * the body. */
bool grpc_client_export(grpc_client *c, signal_kind signal, slice message, const char *key, int64_t timeout_ns,
                        target_reply *reply, error *err);
