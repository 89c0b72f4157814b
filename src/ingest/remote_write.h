/* remote_write.h: Prometheus remote write 1.0, through the same gate, decoder and log as OTLP. */
#pragma once

#include "ingest/upload.h"

/* By its path, or by a header that only such a sender has. */
bool remote_write_is_meant(const http_request *request);
void remote_write_export(server *s, http_request *request);
