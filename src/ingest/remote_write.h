/* remote_write.h: the receiver of Prometheus remote write 1.0. It runs on the event loop's thread.
 *
 * A request is rewritten as OTLP, and so goes through the same decoder and into the same write-ahead log. */
#pragma once

#include "ingest/upload.h"

/* Returns whether the request has the path of remote write, or a header that only its senders set. */
bool remote_write_is_meant(const http_request *request);
/* Takes over such a request, and answers it in the end. */
void remote_write_export(ingest *in, http_request *request);
