/* otlp_http.h: the receiver of OTLP over plain HTTP requests. It runs on the event loop's thread. */
#pragma once

#include "ingest/upload.h"

extern const ingest_receiver otlp_http_receiver;

/* Returns whether `path` is one that takes telemetry, and if so sets `*signal`. */
bool otlp_http_route(slice path, signal_kind *signal);
/* Takes over a request to such a path, and answers it in the end. */
void otlp_http_export(ingest *in, http_request *request, signal_kind signal);
/* Refuses a request that looks like an export, but has a path that takes none. */
void otlp_http_wrong_path(ingest *in, http_request *request);
