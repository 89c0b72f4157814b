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

bool primary_open(const primary_options *options, primary **out, error *err);
/* Resumes the requests that it holds, and holds no more. Takes NULL, as do all that follow. */
void primary_stop(primary *p);
/* After that. The loop must run once more. */
void primary_close(primary *p);

/* Sets the request's `relay`, and for one that was forwarded, the client's address and scheme. Fails if it claims to be
 * from a follower and is not. */
bool primary_recognise(const primary *p, http_request *request, error *err);
/* Takes a follower's request for the settings, if it has the latest, until they change. It occupies no thread. */
bool primary_hold(primary *p, http_request *request);
/* Just before the answer to any request: tells a follower which revision its copy must have to agree with it. */
void primary_mark_answer(const primary *p, http_request *request);

extern const route_table primary_routes;
