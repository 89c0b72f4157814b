/* routes.h: answers the record server's requests. */
#pragma once

#include "base/workers.h"
#include "flatfile/flatfile.h"
#include "http/request.h"

typedef struct {
    flatfile *store;
    bool lookups_are_slow; /* Lookups go to a worker. Otherwise they take less time than handing them to a worker would.
                            */
    bool loopback_only;    /* The server listens on loopback alone. */
    workers *readers, *writers;
    budget memory;  /* For the bodies of the requests that workers have, and of their answers. */
    buffer scratch; /* For the answers that the loop's thread makes by itself. */
} record_routes;

/* This is the on_request of an http_handler whose context is a record_routes. */
void record_routes_handle(void *context, http_request *request);
