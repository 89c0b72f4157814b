/* request.h: one request and its answer, as a handler sees them, whichever version of HTTP carries them.
 *
 * The handler gets the request once its head has arrived, and owns it until it calls http_respond, which it must do
 * exactly once, even if the client has gone. The body is read only as far as the handler asks: not asking is how to
 * pause a client. All but http_resume belongs to the loop's thread, and no callback of a request runs inside these
 * functions. */
#pragma once

#include <netinet/in.h>

#include "base/buffer.h"

#define HTTP_LENGTH_UNKNOWN SIZE_MAX
/* The limit on the request line and all headers together. Browsers with many cookies stay under 16 KiB. */
#define HTTP_HEAD_MAX_BYTES (64 * KIB)
#define HTTP_HEAD_MAX_TEXT "64 KiB"

typedef struct http_request http_request;
struct http_request {
    slice method;
    slice path, query;     /* Still percent-encoded; the query is without its "?". */
    slice host;            /* As the client named us, perhaps with a port. May be empty. */
    size_t content_length; /* HTTP_LENGTH_UNKNOWN if the client has not said. */
    bool takes_trailers;   /* Whether the answer can have trailers. */
    bool secure;           /* Whether it came over TLS. */
    char peer[INET6_ADDRSTRLEN];
    bool via_trusted_proxy; /* The handler sets it, and then makes `peer` the address of the proxy's client. */
    /* The handler sets it for a request from a server that follows this one: its own, or one of its clients'. */
    enum { RELAY_NONE, RELAY_FOLLOWER, RELAY_FORWARDED } relay;

    /* The handler sets these if it does not answer at once. */
    void *context;
    /* Runs at most once: the client has left (ERR_CANCELLED), or its body is malformed (ERR_INVALID), is too slow
     * (ERR_TIMEOUT) or came unasked when there was no memory for that (ERR_BUSY). The body cannot be read after that,
     * but an answer is still sent if it can be. */
    void (*on_abandon)(http_request *request, const error *why);
};

/* Returns the value of the first header with this name, in any case, without the space around it. It is empty if there
 * is none, and lasts until the request is answered. */
slice http_header(const http_request *request, const char *name);
/* Gives each header in turn, and returns false after the last. Set `*position` to 0 before the first call. */
bool http_next_header(const http_request *request, size_t *position, slice *name, slice *text);

/* Reads the body into the spare capacity of `into`, which is never grown. `done` runs when the body has `ended`, or
 * when there is more of it and the buffer is full; call this again to go on. If neither comes about, on_abandon runs,
 * so that must be set. */
void http_read_body(http_request *request, buffer *into, void (*done)(http_request *request, bool ended));

/* Has `next` run on the loop's thread. Any thread may call this. The request must stay unanswered until then. */
void http_resume(http_request *request, void (*next)(http_request *request));

typedef struct {
    const char *name, *value; /* Neither may hold a control character. */
} http_field;

typedef struct {
    int status;
    const char *content_type; /* May be NULL. */
    const http_field *headers, *trailers;
    size_t header_count, trailer_count;
    slice body; /* It is left out of the answer to HEAD. */
    /* If set, the body is borrowed until this runs, which may be at once. All else is copied. */
    void (*release)(void *context);
    void *release_context;
} http_response;

/* Adds a header to the request's answer, whichever code makes that later. It copies both texts. Neither text may hold a
 * control character. */
void http_add_header(http_request *request, const char *name, slice value);

/* Sends the answer and frees the request. What is unread of its body is dropped. */
void http_respond(http_request *request, const http_response *response);
