/* otlp_grpc.h: the receiver of OTLP over gRPC. It runs on the event loop's thread.
 *
 * Every call is unary: its body is one message behind a five-byte prefix. */
#pragma once

#include "ingest/upload.h"

extern const ingest_receiver otlp_grpc_receiver;

/* Returns whether the request is a gRPC call, to whatever method. */
bool otlp_grpc_is_call(const http_request *request);
/* Takes over such a call, and answers it in the end. */
void otlp_grpc_export(ingest *in, http_request *request);
