/* client.h: how a command calls the API of a running server. One thread uses a client at a time.
 *
 * This adds to the HTTP client what all commands want: the token and the project, retries while the server is busy,
 * Ctrl-C, and errors that name the flag to change. */
#pragma once

#include <signal.h>

#include "base/buffer.h"
#include "base/clock.h"

/* The limit on a reply that is kept whole. */
#define CLIENT_REPLY_MAX_BYTES GIB
/* How long a request is repeated while the server answers that it is busy. */
#define CLIENT_RETRY_FOR_NS (2 * MINUTE_NS)

typedef struct {
    const char *url;     /* The server's address, with its base path if it has one. */
    const char *token;   /* May be NULL. */
    const char *project; /* If this is not NULL, it is a parameter of every request. */
    /* A flag that a signal handler sets, or NULL. Within a second of its becoming non-zero, a request or a pause fails
     * with ERR_CANCELLED. */
    const volatile sig_atomic_t *stop;
    const char *flag_prefix; /* May be NULL. With "new-", messages speak of --new-url and --new-token. */
} client_config;

typedef struct client client;

/* Checks `config` and borrows its strings. It connects only when there is a request. It always fails in the small
 * build. */
bool client_open(const client_config *config, client **out, error *err);
/* Closes the connection and frees the client, which may be NULL. */
void client_close(client *c);

typedef struct {
    const char *name;
    const char *value; /* NULL leaves the parameter out. */
} client_param;

typedef struct {
    const char *path;           /* Such as "/api/v1/logs". */
    const client_param *params; /* May be NULL. */
    size_t param_count;
    const char *method; /* NULL stands for GET, or for POST if there is a content type. */

    const char *content_type;     /* NULL if the request has no body. */
    const char *content_encoding; /* May be NULL. */
    const char *idempotency_key; /* May be NULL. Exports with equal bodies are stored once, unless their keys differ. */
    slice body;

    /* The request fails once nothing has moved for this long. With 0 it waits as long as the connection lives. */
    int64_t stall_ns;
    /* When the command is told to stop, this request gets a few more seconds, since one that is cut off may or may not
     * have been stored. */
    bool lingers;
} client_request;

/* Makes a request. After a 429 or a 503 it waits as Retry-After says and tries again, for up to CLIENT_RETRY_FOR_NS.
 *
 * Unless `reply` is NULL it is set to the body, which lasts until the next request. A status outside 2xx fails with the
 * server's own message, made safe to print. */
bool client_call(client *c, const client_request *request, slice *reply, error *err);

/* Returns whether trying again later may help after this error of client_call. */
static inline bool client_may_recover(const error *err) {
    return err->kind == ERR_BUSY || err->kind == ERR_TIMEOUT || err->kind == ERR_IO;
}

/* Returns the status of the last reply, or 0 if none came. */
int client_status(const client *c);
/* Returns the value of a header of the last reply, or NULL. It lasts until the next request. */
const char *client_header(const client *c, const char *name);

/* Sleeps. Fails with ERR_CANCELLED as soon as the command is told to stop. */
bool client_pause(const client *c, int64_t duration_ns, error *err);
