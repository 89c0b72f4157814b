/* routes.h: answers the record server's requests. */
#pragma once

#include "base/workers.h"
#include "flatfile/flatfile.h"
#include "http/request.h"

typedef struct {
    flatfile *store;
    bool lookups_are_slow; /* Otherwise they take less time than handing them to a worker would. */
    bool loopback_only;
    workers *readers, *writers;
    budget memory;  /* For the bodies of the requests that workers have, and of their answers. */
    buffer scratch; /* The loop's own. */
} record_routes;

/* The on_request of an http_handler whose context is a record_routes. */
void record_routes_handle(void *context, http_request *request);
