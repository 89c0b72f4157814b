/* router.h: which part of the server answers a request. */
#pragma once

#include "server/state.h"

http_handler routes_for_http_port(server *s);
http_handler routes_for_grpc_port(server *s);

/* Goes on with a request that the primary has held. `context` is the server. */
void routes_resume(void *context, http_request *request);
