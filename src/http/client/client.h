/* client.h: the HTTP client, through which every outgoing request of the program goes.
 *
 * A client makes one request at a time, blocks until it has ended, and keeps the connection open for the next one. It
 * always verifies certificates. It never follows a redirect, which would take the request and its credentials to a
 * place that nobody has configured. What a status means, and whether to try again, is for the caller to decide.
 *
 * One thread at a time may use a client, except that any thread may call http_client_wake. Only this folder knows
 * libcurl. The small build has none, so a caller that runs there checks PINTAIL_SMALL first. */
#pragma once

#include "base/buffer.h"

typedef enum {
    HTTP_PROXY_NEVER,            /* The proxy variables are ignored. */
    HTTP_PROXY_FROM_ENVIRONMENT, /* http_proxy, https_proxy and no_proxy apply. */
    HTTP_PROXY_EXCEPT_LOOPBACK,  /* They apply, and without no_proxy the loopback addresses are reached directly. */
} http_proxy_policy;

typedef struct {
    const char *user_agent; /* NULL stands for "pintail/VERSION". */
    http_proxy_policy proxy;
    int64_t connect_timeout_ns; /* 0 stands for five minutes. */

    /* The certificates to trust are in the first PEM file that is named by `ca_path`, by CURL_CA_BUNDLE if the
     * client reads that, or by SSL_CERT_FILE. If none is named, they are the system's. */
    const char *ca_path; /* May be NULL. */
    bool reads_curl_ca_bundle;

    /* Errors give only the kind of a failure, and no part of the URL, which may be a secret. */
    bool hides_url;
    bool http1_only;
    bool accepts_compression; /* The caller is given the body decompressed. */
    bool expects_continue;    /* A large body waits for "100 Continue", so that the server can refuse it unsent. */
    bool keeps_dot_segments;  /* "." and ".." in a path are sent as they are. */
    /* SIGPIPE is ignored while data moves, in `take` too. This is for a process that does not ignore it anyway. */
    bool ignores_sigpipe;
    size_t send_buffer_bytes; /* How much of a body is written at a time. 0 stands for 64 KiB. */
} http_client_config;

typedef struct http_client http_client;

/* Borrows the strings of `config`, and connects to nothing yet. Returns NULL if there is no memory. */
http_client *http_client_create(const http_client_config *config);
/* Closes the client's connections. `c` may be NULL. */
void http_client_destroy(http_client *c);

typedef struct {
    const char *url;
    const char *method;              /* NULL stands for POST if there is a body, and otherwise for GET. */
    const char *username, *password; /* For basic authentication. Each may be NULL. */
    slice headers;                   /* Lines of the form "Name: value", each ended by a NUL. */
    const char *content_type;        /* May be NULL. */
    const slice *body;               /* NULL if there is none, which differs from an empty one. */

    /* The reply's body is streamed to `take`, piece by piece and whatever the status. If that fails, the request fails
     * with its error. */
    bool (*take)(void *context, int status, slice piece, error *err);
    /* Without `take`, the body is appended to `into`. If that would grow past `max_bytes`, the request fails with
     * ERR_LIMIT, or with `truncates` the rest of the body is dropped. */
    buffer *into;
    size_t max_bytes;
    bool truncates;

    /* While the request is under way, this is called after data has moved, after http_client_wake, and at least every
     * `poll_ns`. If it fails, the connection is closed and the request fails with its error. */
    bool (*may_go_on)(void *context, error *err);
    int64_t poll_ns;
    void *context; /* For `take` and `may_go_on`. */

    int64_t timeout_ns; /* The limit for the whole request, or 0 for none. */
    int64_t stall_ns;   /* The request times out once nothing has moved for this many whole seconds. 0 is no limit. */
    /* If a reused connection closes without a reply, the request is normally sent again on a new one. With this it
     * fails instead, since the server may have acted on it. */
    bool sends_once;
} http_client_request;

typedef enum {
    HTTP_FAILURE_NONE,
    HTTP_FAILURE_LOCAL,     /* A callback failed, the body was too large, or there was no memory. */
    HTTP_FAILURE_CONNECT,   /* Nothing listens at the address. */
    HTTP_FAILURE_UNTRUSTED, /* The server's certificate is not trusted, or those to trust cannot be read. */
    HTTP_FAILURE_OTHER,
} http_client_failure;

typedef struct {
    http_client_failure failure;
    bool was_sent;          /* If this is false, the server has seen nothing of the request. */
    int status;             /* 0 if none has arrived. */
    int64_t retry_after_ns; /* What Retry-After asks for, up to an hour, or 0. */
} http_client_result;

/* Makes a request, and succeeds if a whole reply arrives, whatever its status. Fills `*result` even if it fails.
 *
 * A local failure keeps its own error. Any other is ERR_TIMEOUT or ERR_IO, with a message that gives only the cause,
 * so the caller adds whom it was trying to reach. */
bool http_client_send(http_client *c, const http_client_request *request, http_client_result *result, error *err);

/* Returns the value of a header of the last reply, or NULL. It is valid until the next request. */
const char *http_client_header(const http_client *c, const char *name);

/* Makes the request that is under way, or else the next one, call `may_go_on` at once. */
void http_client_wake(http_client *c);

/* Appends a line for http_client_request.headers, unless `text` is empty. */
static inline void http_client_put_header(buffer *headers, const char *name, slice text) {
    if (text.len == 0) return;
    buffer_printf(headers, "%s: %.*s", name, SLICE_ARGS(text));
    buffer_byte(headers, '\0');
}
