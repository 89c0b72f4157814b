/* otlp_grpc.h: OTLP over gRPC: unary calls, each one message behind a five-byte prefix. */
#pragma once

#include "ingest/upload.h"

extern const ingest_dialect otlp_grpc_dialect;

bool otlp_grpc_is_call(const http_request *request);
void otlp_grpc_export(server *s, http_request *request);
