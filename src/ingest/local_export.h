/* local_export.h: telemetry that comes from inside the process, and so needs no port and no token. */
#pragma once

#include "server/server.h"

/* Stores an OTLP request in protobuf in the default project, and returns once it is durable. It fails if any row is
 * refused. From any thread but the loop's, or before the server runs. */
bool server_export(server *s, signal_kind signal, slice request, error *err);

/* The same in two steps, for any project. Neither retention nor the limit on series applies, and no series becomes
 * active. The caller releases `*rows` if it has been set, even after a failure. */
bool server_decode(server *s, const otlp_payload *payload, batch **rows, error *err);
/* `rows` are all of the payload's, and at least one. */
bool server_append(server *s, otlp_payload payload, batch *rows, error *err);
