/* link.h: a follower's requests to its primary, none of which is retried. Private to this folder.
 *
 * One thread at a time uses a link, except that any thread may call link_wake. */
#pragma once

#include "base/buffer.h"
#include "base/cancel.h"

typedef struct primary_link primary_link;

/* Borrows both strings. `url` has no slash at its end. Returns NULL if there is no memory. */
primary_link *link_create(const char *url, const char *secret);
/* Closes the link's connection. `l` may be NULL. */
void link_destroy(primary_link *l);

typedef struct {
    const char *name;
    slice value; /* If this is empty, the header is left out. */
} link_header;

typedef struct {
    const char *method;
    slice path, query; /* Both are percent-encoded. */
    const link_header *headers;
    size_t header_count;
    slice body;
    int64_t stall_ns; /* The request fails once nothing has moved for this long. 0 is no limit. */
    const cancel *cancel;
    bool is_woken; /* Whoever cancels the request also calls link_wake, so it need not keep checking. */
} link_request;

typedef struct {
    int status;
    int64_t revision; /* The revision of the primary's catalog. */
    buffer *body;     /* The caller sets this, and the reply's body is appended to it. */
} link_reply;

/* Makes a request, and blocks until the reply has arrived. Fails with ERR_INVALID if a Pintail that is not our primary
 * answers, and with ERR_BUSY if none does. */
bool link_call(primary_link *l, const link_request *request, link_reply *reply, error *err);
/* Returns the value of a header of the last reply, or NULL. It lasts until the next request. */
const char *link_reply_header(const primary_link *l, const char *name);
/* Makes the request that is under way check at once whether it has been cancelled. */
void link_wake(primary_link *l);
