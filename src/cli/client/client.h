/* client.h: how a command talks to a running server. One thread uses a client at a time. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/clock.h"

/* Of a reply that is kept whole. A larger one needs a `take`. */
#define CLIENT_REPLY_MAX_BYTES GIB
/* How long a request is repeated while the server answers that it is busy. */
#define CLIENT_PATIENCE_NS (2 * MINUTE_NS)

typedef struct {
    const char *url;     /* With the server's base path, if it has one. */
    const char *token;   /* May be NULL. */
    const char *project; /* May be NULL. Otherwise it is a parameter of every request. */
    /* May be NULL. Within a second of its becoming non-zero, a request or a pause fails with ERR_CANCELLED. */
    const volatile sig_atomic_t *stop;
    const char *flag_prefix; /* May be NULL. With "new-", messages speak of --new-url and --new-token. */
} client_config;

typedef struct client client;

/* Borrows the texts of `config`. Connects only when there is a request. */
bool client_open(const client_config *config, client **out, error *err);
void client_close(client *c); /* Takes NULL. */

typedef struct {
    const char *name;
    const char *value; /* NULL leaves the parameter out. */
} client_param;

typedef struct {
    const char *path;           /* "/api/v1/logs" */
    const client_param *params; /* May be NULL. */
    size_t param_count;
    const char *method; /* NULL is GET, or POST if there is a content type. */

    const char *content_type;
    const char *content_encoding; /* May be NULL. */
    const char *idempotency_key; /* May be NULL. Exports with equal bodies are stored once, unless their keys differ. */
    slice body;

    /* May be NULL. Is given the body of a 2xx reply piece by piece; failing ends the request with its error. */
    bool (*take)(void *context, slice piece, error *err);
    void *context;
    /* The request fails once nothing has moved for this long. 0 waits as long as the connection lives. */
    int64_t stall_ns;
    /* Being told to stop gives it a few more seconds, since one that is cut off may or may not have been stored. */
    bool lingers;
} client_request;

/* Makes a request, and again after each 429 or 503 for as long as CLIENT_PATIENCE_NS, as Retry-After says.
 *
 * Without a `take`, `*reply` (which may be NULL) is the body until the next request. A status outside 2xx fails with
 * the server's own message, safe to print. */
bool client_call(client *c, const client_request *request, slice *reply, error *err);

/* Whether trying again later may help. */
static inline bool client_may_recover(const error *err) {
    return err->kind == ERR_BUSY || err->kind == ERR_TIMEOUT || err->kind == ERR_IO;
}

/* Of the last reply, or 0 if none came. */
int client_status(const client *c);
/* The value of one of its headers until the next request, or NULL. */
const char *client_header(const client *c, const char *name);

/* Sleeps, unless it is told to stop. */
bool client_pause(const client *c, int64_t duration_ns, error *err);
