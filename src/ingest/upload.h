/* upload.h: takes one export request through the gate, a decode worker and the engine, and answers it.
 *
 * Call these functions on the event loop's thread. */
#pragma once

#include "codec/prometheus/convert.h"
#include "http/request.h"
#include "ingest/ingest.h"

/* What differs between OTLP/HTTP, OTLP/gRPC and remote write. All but `rewrite` run on the event loop. */
typedef struct {
    /* How many bytes of the body come before the payload. They do not count towards --max-request-size. */
    size_t prefix_bytes;
    /* Returns the size of the whole body as far as the bytes received so far tell, or HTTP_LENGTH_UNKNOWN. */
    size_t (*body_bytes)(const http_request *request, slice received);
    /* Answers a request whose rows are durable. `result` has no `rows` if the request had been stored before. */
    void (*accept)(http_request *request, const otlp_payload *payload, const otlp_result *result);
    /* Answers a request that was refused as a whole. */
    void (*refuse)(http_request *request, refusal cause, slice message);

    /* The rest may be NULL. */

    /* Checks the prefix of a complete body, and takes it off. */
    bool (*unwrap)(otlp_payload *payload, error *err);
    /* Turns a payload of another protocol into OTLP, whose body it writes into `out`. It runs on a decode worker. */
    bool (*rewrite)(ingest *in, otlp_payload *payload, buffer *out, prometheus_omissions *omitted, error *err);
    /* Returns how long the sender will wait for its answer, or NEVER_NS. */
    int64_t (*timeout_ns)(const http_request *request);
} ingest_receiver;

/* Takes over a request whose head the receiver has checked, and answers it in the end. `payload` gives the signal, the
 * format and the compression. The request's token gives the project. */
void upload_start(ingest *in, http_request *request, const ingest_receiver *receiver, otlp_payload payload);

/* Refuses a request by its head alone: counts the refusal, and answers in the receiver's form. */
void upload_refuse(ingest *in, http_request *request, const ingest_receiver *receiver, refusal cause,
                   const char *format, ...) PRINTF_LIKE(5);

/* Helpers for receivers */

/* Finds the signal whose entry in `paths` equals `path`. Returns false if there is none. */
bool upload_find_signal(const slice paths[static SIGNAL_COUNT], slice path, signal_kind *signal);
/* A `body_bytes` for plain HTTP, which goes by the Content-Length header. */
size_t upload_content_length(const http_request *request, slice received);
/* Adds the HTTP headers that tell a refused sender what to do. `encodings` lists those that the receiver accepts. */
void upload_add_advice(http_request *request, refusal cause, const char *encodings);
