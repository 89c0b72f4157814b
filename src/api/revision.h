/* revision.h: keeps a change from overwriting another that its author has not seen.
 *
 * Whatever can be replaced has a `revision` in replies: a hash of what a replacement would overwrite. So nothing is
 * stored for it, and a follower gives the same one as its primary. A request that names one in If-Match gets 412 unless
 * it is still the current one, and a request without that header always goes ahead. */
#pragma once

#include "api/route.h"

typedef struct {
    const char *noun; /* For the message: "dashboard". */
    /* Writes the members of `thing` that a change can overwrite, and no others, into an open object. */
    void (*write)(const void *thing, json_writer *w);
} revision_kind;

/* Adds the member "revision" to the object that the answer has open. */
void revision_put(route_call *call, const revision_kind *kind, const void *thing);
/* Fails with 412 if the request names another revision than that of `thing`. The caller keeps the catalog locked from
 * reading `thing` until it has replaced or removed it. */
bool revision_check(route_call *call, const revision_kind *kind, const void *thing, error *err);
