/* connection.h: one client's socket: reading, writing, timing out and closing. Private to this folder.
 *
 * A connection belongs to the loop's thread. Its protocol reads and writes the fields that are marked for it. */
#pragma once

#include "http/protocol.h"

/* How much of an unwanted body is read and dropped. A client that sends all before it reads would otherwise get a reset
 * in place of an answer. */
#define CONNECTION_DISCARD_MAX_BYTES (256 * MIB)

/* What is still to be sent of an answer's body that the handler owns. */
typedef struct {
    slice bytes;
    void (*release)(void *context); /* May be NULL. */
    void *context;
} borrowed_body;

/* Tells the owner, if there is one, that the bytes are no longer needed, and zeroes `*body`. */
void borrowed_body_release(borrowed_body *body);

struct connection {
    http_server *server;
    http_handler handler;
    char peer[INET6_ADDRSTRLEN];
    const http_protocol *protocol; /* NULL until the first bytes tell which it is, and again once it has finished. */

    /* The protocol writes these. */
    void *state;
    buffer out;             /* Bytes that are to be sent. */
    borrowed_body out_body; /* This is sent after `out`. */
    int64_t deadline_ns;    /* When to advance even if nothing happens, or NEVER_NS. */
    int64_t idle_since_ns;  /* NEVER_NS while closing would lose a request or an answer. */

    /* The protocol only reads these. */
    bool hung_up;     /* The client will send no more, though some of its bytes may be unread. */
    bool input_ended; /* The client has hung up, and all of its bytes have been read. */
    bool finishing;   /* connection_finish has been called. */

    /* The socket and its input and output, which belong to connection.c. */
    int fd;
    bool may_be_tls;           /* The server has a certificate, and the client's first byte has not arrived. */
    tls_session *tls;          /* NULL for plain text. */
    buffer in;                 /* What has been read, and the protocol has not used yet. */
    size_t sent_bytes;         /* How much of `out` has been sent. */
    int64_t write_deadline_ns; /* When the client must have taken more output, or NEVER_NS if none waits. */

    /* The wait for the client to close its side, once we have finished. */
    bool shut_down; /* Our side is closed. */
    int64_t linger_end_ns;
    size_t discarded_bytes;

    /* The connection's place in the loop and in the server. */
    uv_poll_t poll;
    int watched_events;
    uv_timer_t timer;
    int64_t timer_ns; /* When the timer fires, or NEVER_NS. */
    unsigned open_handles;
    bool woken; /* It is in the server's queue `woken`. */
    LIST_ENTRY(connection) link;
    TAILQ_ENTRY(connection) woken_link;
};

/* Starts to serve a socket that has been accepted. It takes over the descriptor, and closes it if there is no memory.
 */
void connection_open(http_server *s, int fd, const struct sockaddr *peer, http_handler handler);
/* Closes the connection at once, and drops what is unsent. Never call it from inside a protocol or a handler. */
void connection_close(connection *c);

/* Has the server call connection_run before the loop sleeps. */
void connection_wake(connection *c);
/* Lets the protocol advance, and sends what it can. This may close the connection. */
void connection_run(connection *c);

/* The rest is for protocols. */

static inline bool connection_has_output(const connection *c) { return c->out.len || c->out_body.bytes.len; }
static inline bool connection_is_overdue(const connection *c, int64_t deadline_ns) {
    return http_server_now_ns(c->server) >= deadline_ns;
}
/* Returns whether to take no more requests until output has gone. The connection advances again when it has. */
bool connection_is_congested(const connection *c);
/* Ends the protocol's part: the output is sent, and the connection closed in a way that lets the client read it. */
static inline void connection_finish(connection *c) { c->finishing = true; }
/* Tells the handler of a client that was turned away. */
void connection_report(connection *c, const error *why);
