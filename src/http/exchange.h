/* exchange.h: a request as a protocol sees it. Private to this folder.
 *
 * The functions that call the handler may free the exchange, by way of the protocol's `respond`. */
#pragma once

#include "http/connection.h"

struct exchange {
    http_request request;
    http_server *server;
    connection *connection; /* NULL once the connection has closed. */
    void *stream;           /* The protocol's own state for this request, if it has any. */

    /* Names and values, each ended by a NUL. As in HTTP/2, the request line is there too, as :method and :path. */
    buffer head;
    buffer added_headers; /* Headers for the answer, in the same form. */

    buffer *into; /* Set while the handler waits for the body. */
    void (*on_body)(http_request *request, bool ended);
    int64_t body_deadline_ns;
    bool abandoned;     /* The handler has been told that the body will not come. */
    bool precedes_stop; /* It came before the server was told to stop. */

    void (*on_resume)(http_request *request);
    STAILQ_ENTRY(exchange) resumed_link;
};

/* The reasons that both protocols pass to connection_report. */
extern const error exchange_slow_head, exchange_large_head;

/* Returns an empty exchange, or NULL if there is no memory. */
exchange *exchange_create(connection *c);
/* Frees an exchange that the handler has not seen. `x` may be NULL. */
void exchange_discard(exchange *x);

/* Fills in the request from `head`. Fails with ERR_BUSY if there was no memory for that, and with ERR_INVALID if it
 * makes no sense. */
bool exchange_parse_head(exchange *x, error *err);
/* Hands the request to the handler. */
void exchange_start(exchange *x);

/* Returns how many more bytes of the body the handler can take now. */
static inline size_t exchange_body_space(const exchange *x) { return x->into ? x->into->capacity - x->into->len : 0; }
/* Returns where those bytes go. The handler must be waiting for the body. */
static inline char *exchange_body_end(const exchange *x) { return x->into->data + x->into->len; }
/* Adds bytes that fit to the body. They may be in place already. */
void exchange_add_body(exchange *x, slice bytes);
/* Tells the handler that the body has ended, or that its buffer is full. */
void exchange_deliver(exchange *x, bool ended);

/* Tells the handler that the request cannot go on, unless it has been told before. */
void exchange_abandon(exchange *x, const error *why);
/* Abandons the exchange because its body arrives too slowly. */
void exchange_time_out(exchange *x);
/* Abandons the exchange because its connection or stream has closed. The answer will go nowhere. */
void exchange_orphan(exchange *x);

/* Returns whether the answer's body is sent, which it is not for HEAD or for a status that has none. */
bool exchange_sends_body(const exchange *x, const http_response *response);
/* Returns whether an answer with this status may state a Content-Length. */
static inline bool http_status_has_length(int status) { return status != 204 && status != 304; }

/* Runs what http_resume has queued. */
void exchange_run_resumed(http_server *s);
