/* otlp_http.h: OTLP over plain HTTP requests. */
#pragma once

#include "ingest/upload.h"

extern const ingest_dialect otlp_http_dialect;

/* Whether `path` is one that takes telemetry, and which. */
bool otlp_http_route(slice path, signal_kind *signal);
void otlp_http_export(server *s, http_request *request, signal_kind signal);
/* For what looks like an export, at a path that takes none. */
void otlp_http_wrong_path(server *s, http_request *request);
