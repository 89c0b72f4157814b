/* primary.h: a server that has followers (docs/engines.md). All of this belongs to the loop's thread. */
#pragma once

#include <uv.h>

#include "api/route.h"

typedef struct primary primary;

typedef struct {
    const char *secret; /* Borrowed. */
    catalog *catalog;
    uv_loop_t *loop;
    /* Routes a request that has been held. */
    void (*resume)(void *context, http_request *request);
    void *context;
} primary_options;

/* Starts to watch the catalog for changes. Every function below takes NULL for a server that is no primary. */
bool primary_open(const primary_options *options, primary **out, error *err);
/* Resumes the requests that it holds, and holds no more.   */
void primary_stop(primary *p);
/* Call this after primary_stop. The loop must run once more to free the primary. */
void primary_close(primary *p);

/* Sets the request's `relay`, and for one that was forwarded, the client's address and scheme. Fails if it claims to be
 * from a follower and is not. */
bool primary_recognise(const primary *p, http_request *request, error *err);
/* If the request is a follower's for the settings, and that has the latest, this returns true and keeps it. It is
 * resumed when they change or after some seconds, and occupies no thread meanwhile. */
bool primary_hold(primary *p, http_request *request);
/* Call this just before any request is answered. It tells a follower which revision its copy must have to agree with
 * it. */
void primary_mark_answer(const primary *p, http_request *request);

/* The route from which followers get the settings. */
extern const route_table primary_routes;
