/* response.h: what any transport needs to speak OTLP: the names of formats and encodings, and the bodies of answers.
 *
 * Writers append to `out`, which the caller checks. Their text is always valid UTF-8, as protobuf parsers insist. */
#pragma once

#include "codec/otlp/otlp.h"

/* The value of Accept-Encoding and grpc-accept-encoding. */
#define OTLP_ENCODINGS "identity,gzip,deflate,zstd"

/* Reads the value of Content-Type, which is empty if there is none. Fails with ERR_UNSUPPORTED. */
bool otlp_parse_content_type(slice header, otlp_format *format, error *err);
const char *otlp_content_type(otlp_format format);

/* Reads the value of Content-Encoding or grpc-encoding, which is empty if there is none. Fails with ERR_UNSUPPORTED. */
bool otlp_parse_encoding(slice header, otlp_compression *compression, error *err);

/* Writes an Export<Signal>ServiceResponse, with partial_success if `result` has refused rows or a message. */
void otlp_write_response(buffer *out, otlp_format format, signal_kind signal, const otlp_result *result);

/* The numbers of google.rpc.Code that we send. The grpc-status header uses them too. */
typedef enum {
    RPC_CANCELLED = 1,
    RPC_INVALID_ARGUMENT = 3,
    RPC_NOT_FOUND = 5,
    RPC_PERMISSION_DENIED = 7,
    RPC_RESOURCE_EXHAUSTED = 8,
    RPC_UNIMPLEMENTED = 12,
    RPC_UNAVAILABLE = 14,
    RPC_UNAUTHENTICATED = 16,
} rpc_code;

/* Writes a google.rpc.Status. It has a BadRequest detail for INVALID_ARGUMENT, and a RetryInfo unless `retry_seconds`
 * is 0. */
void otlp_write_status(buffer *out, otlp_format format, rpc_code code, slice message, unsigned retry_seconds);
