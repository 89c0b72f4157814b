/* otlp.h: from the body of an export request to a batch.
 *
 * The body is inflated, JSON is rewritten as protobuf, and one decoder reads the result. */
#pragma once

#include "codec/otlp/series_limit.h"
#include "model/batch.h"

/* The log stores these numbers. */
typedef enum { OTLP_PROTOBUF, OTLP_JSON } otlp_format;
typedef enum { OTLP_PLAIN, OTLP_GZIP, OTLP_DEFLATE, OTLP_ZSTD } otlp_compression;

/* A request as it arrived. */
typedef struct {
    signal_kind signal;
    project_id project;
    otlp_format format;
    otlp_compression compression;
    int64_t received_ns; /* Wall time. */
    slice body;
} otlp_payload;

static inline void otlp_replace_body(otlp_payload *payload, slice plain_protobuf) {
    payload->format = OTLP_PROTOBUF;
    payload->compression = OTLP_PLAIN;
    payload->body = plain_protobuf;
}

/* Why one row was refused while the others went in. */
typedef enum {
    OTLP_BAD_ID,
    OTLP_NO_TIME,
    OTLP_BAD_POINT,
    OTLP_TOO_OLD,
    OTLP_TOO_NEW,
    OTLP_TOO_MANY_SERIES
} otlp_refusal;
#define OTLP_REFUSAL_COUNT 6

const char *otlp_refusal_name(otlp_refusal cause); /* One word, such as "too_old". */

#define OTLP_CACHE_WAYS 2

static inline const char *otlp_path(signal_kind signal) {
    return (const char *const[SIGNAL_COUNT]){"/v1/traces", "/v1/logs", "/v1/metrics"}[signal];
}

/* Lets requests share what they repeat. Zero is an empty one, and any thread may use it. It
 * holds some of the `row_memory` that it is used with, until it is cleared. */
typedef struct {
    struct dictionary *_Atomic idle[SIGNAL_COUNT][OTLP_CACHE_WAYS];
} otlp_cache;

void otlp_cache_clear(otlp_cache *cache);

typedef struct {
    size_t max_inflated_bytes;
    size_t max_row_bytes;         /* Of a record, a data point, a resource or a scope, as protobuf. 0 for any. */
    int64_t oldest_ns, newest_ns; /* Rows outside these times are refused. */
    budget *scratch_memory;       /* For the inflated body, until decoding ends. May be NULL. */
    budget *row_memory;           /* For the batch. May be NULL. */
    int64_t deadline_ns;          /* Until when, in steady time, to wait for either. */
    /* For a replay: the `refused_rows` of the first decoding, which then take the place of the two times. */
    const slice *refused_rows;
    otlp_cache *cache; /* May be NULL. */
    /* May be NULL, and must be for a replay. A cache must always be used with the same one. */
    series_limit *series_limit;
    /* If logs that are pieces of one line were joined, this gets the request that was decoded in place of the
     * payload's, as plain protobuf. With NULL, as for a replay, none are joined. */
    buffer *joined;
} otlp_options;

typedef struct {
    batch *rows; /* One reference, the caller's. It may have no rows. */
    size_t refused_total;
    size_t refused[OTLP_REFUSAL_COUNT];
    slice refused_rows; /* Which ones, in the form that the log stores. It lives as long as `rows`. */
    char message[512];  /* For the sender: what was wrong with the first of them. */
} otlp_result;

/* Fails with ERR_INVALID if the body cannot be decoded, ERR_LIMIT if it is past a bound, and ERR_BUSY if there was no
 * memory for it by the deadline. Any thread may call it. */
bool otlp_decode(const otlp_payload *payload, const otlp_options *options, otlp_result *result, error *err);
