/* protocol.h: what a version of HTTP does for a connection. Private to this folder.
 *
 * A protocol sees bytes and never the socket, so TLS lies beneath all of them, in connection.c. */
#pragma once

#include <sys/uio.h>

#include "http/server_internal.h"

typedef struct {
    /* The most to read at once, and so the most that a paused connection holds. It is at least TLS_RECORD_BYTES, and at
     * most HTTP_READ_MAX_BYTES. */
    size_t read_bytes;
    /* Sets the connection's `state`. Returns false if there is no memory. */
    bool (*open)(connection *c);
    /* Does all that can be done now, and sets the connection's `deadline_ns` and `idle_since_ns`. Returns how much of
     * `input` it used; the rest is offered again. Only this and `close` may call the handler. */
    size_t (*advance)(connection *c, slice input);
    /* Returns where the next bytes of input belong, so that they can be read there and never copied. They are then
     * passed to `advance`, which must use them all. A protocol may leave this NULL. */
    struct iovec (*destination)(connection *c);
    /* Queues the answer to an exchange, and keeps no pointer to the exchange, which is about to be freed. */
    void (*respond)(connection *c, exchange *x, const http_response *response);
    /* Orphans the unanswered exchanges and frees the state. */
    void (*close)(connection *c);
} http_protocol;

extern const http_protocol http1_protocol, http2_protocol;
