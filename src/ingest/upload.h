/* upload.h: takes one export request through the gate, a decode worker and the engine, and answers it. */
#pragma once

#include "codec/prometheus/convert.h"
#include "server/state.h"

/* What differs between OTLP/HTTP, OTLP/gRPC and remote write. */
typedef struct {
    size_t prefix_bytes; /* Of the body, before the payload. */
    /* The size of the whole body as far as its start tells, or HTTP_LENGTH_UNKNOWN. */
    size_t (*body_bytes)(const http_request *request, slice received);
    /* May be NULL. Takes the prefix off a complete body. */
    bool (*unwrap)(otlp_payload *payload, error *err);
    /* `result` has no `rows` if the request had been stored before. */
    void (*accept)(http_request *request, const otlp_payload *payload, const otlp_result *result);
    void (*refuse)(http_request *request, refusal cause, slice message);
    /* May be NULL. On a decode worker: makes OTLP of a payload that is something else, with `out` for its body. */
    bool (*rewrite)(server *s, otlp_payload *payload, buffer *out, prometheus_omissions *omitted, error *err);
    /* May be NULL. How long the sender will wait for its answer, or NEVER_NS. */
    int64_t (*timeout_ns)(const http_request *request);
} ingest_dialect;

/* For the dialects of plain HTTP: a `body_bytes`, and the headers that tell a refused sender what to do. */
size_t ingest_content_length(const http_request *request, slice received);
void ingest_add_advice(http_request *request, refusal cause, const char *encodings);

/* Which signal has `path`, if any does. */
bool ingest_find_signal(const slice paths[static SIGNAL_COUNT], slice path, signal_kind *signal);

/* `payload` gives the signal, the format and the compression. The request's token gives the project. */
void ingest_start(server *s, http_request *request, const ingest_dialect *dialect, otlp_payload payload);

/* Counts the refusal and answers. */
void ingest_refuse(server *s, http_request *request, const ingest_dialect *dialect, refusal cause, const char *format,
                   ...) PRINTF_LIKE(5);
