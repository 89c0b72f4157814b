/* peers.h: what a span's attributes say about the other end of a call. */
#pragma once

#include "model/block/block.h"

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

peer peer_of(const record *row);

/* Whether a span of this kind can have a peer at all. */
static inline bool peer_is_possible(span_kind kind) {
    return kind == KIND_CLIENT || kind == KIND_PRODUCER || kind == KIND_CONSUMER;
}

/* ---- What to read of a block ---- */

/* Which of the two functions is to be called. For FOR_PEER alone, WORK_RPC and WORK_HTTP may be taken for WORK_CODE. */
typedef enum { FOR_CATEGORY = 1, FOR_PEER = 2 } peer_use;

#define PEER_KEYS_MAX 24

/* Gives the keys that a block_request must list, and returns their number. */
size_t peer_list_keys(peer_use use, const filter_term *out[static PEER_KEYS_MAX]);

/* Where a block has those keys, in the form that block_open_records takes. */
typedef struct {
    block_fields fields; /* It is BLOCK_OTHER_ATTRIBUTES unless the columns hold all, and then 0. */
    attribute_set all;
    attribute_set of_queries; /* Of these columns it matters only whether a row has a text that is not empty. */
} peer_columns;

peer_columns peer_find_columns(const column_block *b, peer_use use);
