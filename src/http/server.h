/* server.h: an HTTP/1.1 and HTTP/2 server on a libuv loop. It knows nothing of what it serves; request.h is the
 * handler's side.
 *
 * Inside, server.c accepts, connection.c moves bytes and keeps time, and a protocol (protocol.h) turns those bytes into
 * requests. */
#pragma once

#include <uv.h>

#include "http/address.h"
#include "http/request.h"
#include "http/tls.h"

typedef struct http_server http_server;

typedef struct {
    /* With this many open, the connection that has been idle longest makes way, or else new ones wait to be accepted.
     * It is lowered to half of the files that the process may open. */
    size_t max_connections;
    int64_t idle_timeout_ns; /* How long a connection stays open between requests. */
    /* How long the whole head of a request may take, and how far a body or an answer may fall behind
     * HTTP_MIN_BYTES_PER_SECOND. */
    int64_t read_timeout_ns;
    /* This may be NULL, and is borrowed. If it is set, clients may open with TLS, and the process must ignore SIGPIPE.
     * What to tell clients that use plain text is up to the handler. */
    tls_identity *tls;
} http_options;

#define HTTP_MIN_BYTES_PER_SECOND 500

typedef struct {
    void (*on_request)(void *context, http_request *request);
    /* This may be NULL. It runs when the server itself has turned a client away before there was a request: what it
     * sent was malformed (ERR_INVALID), too large (ERR_LIMIT), too slow (ERR_TIMEOUT) or TLS that we lack or that
     * failed (ERR_UNSUPPORTED). */
    void (*on_reject)(void *context, const char *peer, const error *why);
    void *context;
} http_handler;

/* Returns a server that listens nowhere yet, or NULL. It also raises the process's limit on open files as far as it
 * may. This and the functions below belong to the loop's thread. */
http_server *http_server_create(uv_loop_t *loop, const http_options *options, error *err);

/* Takes over the listener's sockets, and gives their clients' requests to `handler`. A server may have several. */
bool http_server_accept(http_server *server, http_listener *listener, http_handler handler, error *err);

/* Lets the requests in flight finish, for at most `grace_ns`, and listens until they have, so that the handler can tell
 * latecomers why it refuses them. Once every request is answered the server frees itself and lets the loop end. */
void http_server_stop(http_server *server, int64_t grace_ns);
