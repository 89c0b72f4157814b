/* peers.h: what a span's attributes say about the other end of a call. */
#pragma once

#include "model/record.h"

typedef enum { WORK_CODE, WORK_DATABASE, WORK_MESSAGING, WORK_RPC, WORK_HTTP } work_category;

/* Says what kind of work a span is. A server span's own time is that of its code, whatever protocol brought the
 * request. */
work_category peer_category(const record *span);

/* Which way work goes between a span and its peer. */
typedef enum {
    FLOW_NONE,     /* The span is no call, such as one that acknowledges a message. */
    FLOW_OUT,      /* It calls the peer, or sends it a message. */
    FLOW_PREPARED, /* It makes a message, which another span may send. */
    FLOW_IN,       /* It processes a message from the peer. */
    FLOW_FETCHED,  /* It receives a message, which another span may process. */
} peer_flow;

/* The other end of a call. Its texts borrow from the span, and each may be empty. */
typedef struct {
    work_category category;
    peer_flow flow;
    slice system; /* The product that a database or a broker is, always in the same spelling. */
    slice name;   /* The name of the database, the queue, or any other server. */
    slice host;   /* Only a database has a host and a port. */
    int64_t port;
} peer;

peer peer_of(const record *span);
