/* peers.h: what a span's attributes say about the other end of a call. */
#pragma once

#include "model/record.h"

typedef enum { WORK_CODE, WORK_DATABASE, WORK_MESSAGING, WORK_RPC, WORK_HTTP } work_category;

/* A server span's own time is that of its code, whatever protocol brought the request. */
work_category peer_category(const record *span);

typedef enum {
    FLOW_NONE,     /* The span is no call, such as one that acknowledges a message. */
    FLOW_OUT,      /* To the peer. */
    FLOW_PREPARED, /* It makes a message, which another span may send. */
    FLOW_IN,       /* From the peer: it processes a message. */
    FLOW_FETCHED,  /* It receives a message, which another span may process. */
} peer_flow;

/* Its texts borrow from the span, and each may be empty. */
typedef struct {
    work_category category;
    peer_flow flow;
    slice system; /* Of a database or a broker, in one spelling. */
    slice name;   /* Of the database, the queue, or any other server. */
    slice host;
    int64_t port;
} peer;

peer peer_of(const record *span);
