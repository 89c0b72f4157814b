/* local_export.h: stores telemetry that comes from inside the process, and so needs no port and no token.
 *
 * These functions block. Call them from any thread but the event loop's, or before the loop runs. Neither retention nor
 * the limit on series applies to the rows, and no series becomes active. */
#pragma once

#include "ingest/ingest.h"

/* Stores an OTLP request, given as protobuf, in the default project, and returns once it is durable. If any row is
 * refused, it fails and stores nothing. */
bool local_export(ingest *in, signal_kind signal, slice request, error *err);

/* The next two are the steps of local_export, for any project. */

/* Decodes a payload, and fails if any row is refused. The caller releases `*rows` if it has been set, even after a
 * failure. */
bool local_export_decode(ingest *in, const otlp_payload *payload, batch **rows, error *err);
/* Returns once `rows` are durable. They must be all of the payload's rows, and at least one. */
bool local_export_append(ingest *in, otlp_payload payload, batch *rows, error *err);
