/* response.h: what any transport needs to speak OTLP: the names of formats and encodings, and the bodies of answers.
 *
 * Writers append to `out`, which the caller checks. Their text is always valid UTF-8, as protobuf parsers insist. */
#pragma once

#include "codec/otlp/otlp.h"

/* For Accept-Encoding and grpc-accept-encoding. */
#define OTLP_ENCODINGS "identity,gzip,deflate,zstd"

/* The value of Content-Type, empty if there is none. Fails with ERR_UNSUPPORTED. */
bool otlp_parse_content_type(slice header, otlp_format *format, error *err);
const char *otlp_content_type(otlp_format format);

/* The value of Content-Encoding or grpc-encoding, empty if there is none. Fails with ERR_UNSUPPORTED. */
bool otlp_parse_encoding(slice header, otlp_compression *compression, error *err);

/* An Export<Signal>ServiceResponse, with partial_success if `result` has refused rows or a message. */
void otlp_write_response(buffer *out, otlp_format format, signal_kind signal, const otlp_result *result);

/* google.rpc.Code, which grpc-status uses too. */
typedef enum {
    RPC_OK = 0,
    RPC_CANCELLED = 1,
    RPC_INVALID_ARGUMENT = 3,
    RPC_DEADLINE_EXCEEDED = 4,
    RPC_NOT_FOUND = 5,
    RPC_PERMISSION_DENIED = 7,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_UNIMPLEMENTED = 12,
    RPC_INTERNAL = 13,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16,
} rpc_code;

/* The code for a failed export. Trouble of our own is UNAVAILABLE, so that the sender keeps its data and tries again.
 */
rpc_code otlp_status_code(error_kind kind);

/* A google.rpc.Status. It has a BadRequest detail for INVALID_ARGUMENT, and a RetryInfo unless `retry_seconds` is 0. */
void otlp_write_status(buffer *out, otlp_format format, rpc_code code, slice message, unsigned retry_seconds);
