/* link.h: a follower's requests to its primary. None is ever repeated. Private to this folder. */
#pragma once

#include "base/cancel.h"
#include "http/request.h"

typedef struct primary_link primary_link;

/* Borrows both texts. `url` has no slash at its end. NULL without memory. */
primary_link *link_create(const char *url, const char *secret);
void link_destroy(primary_link *l); /* Takes NULL. */

typedef struct {
    const char *name;
    slice value; /* An empty one is left out. */
} link_header;

typedef struct {
    const char *method;
    slice path, query; /* Percent-encoded. */
    const link_header *headers;
    size_t header_count;
    slice body;
    int64_t stall_ns; /* It fails once nothing has moved for this long. */
    const cancel *cancel;
    bool is_woken; /* Whoever cancels it also calls link_wake, so it need not keep looking. */
} link_request;

typedef struct {
    int status;
    int64_t revision;
    buffer *body; /* The caller sets it. */
} link_reply;

/* Fails with ERR_INVALID if a Pintail that is not our primary answers, and with ERR_BUSY if none does. */
bool link_call(primary_link *l, const link_request *request, link_reply *reply, error *err);
/* Of the last reply, or NULL. */
const char *link_reply_header(const primary_link *l, const char *name);
/* From any thread. */
void link_wake(primary_link *l);
