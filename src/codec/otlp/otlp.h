/* otlp.h: decodes the body of an export request into a batch.
 *
 * The body is inflated, JSON is rewritten as protobuf, and one decoder reads the result. */
#pragma once

#include "codec/otlp/series_limit.h"
#include "model/batch.h"

/* The write-ahead log stores these numbers. */
typedef enum { OTLP_PROTOBUF = 0, OTLP_JSON = 1 } otlp_format;
typedef enum { OTLP_PLAIN = 0, OTLP_GZIP = 1, OTLP_DEFLATE = 2, OTLP_ZSTD = 3 } otlp_compression;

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

/* Returns the one word by which metrics and the API name a cause, such as "too_old". */
const char *otlp_refusal_name(otlp_refusal cause);

/* Returns the path at which OTLP/HTTP takes a signal. */
static inline const char *otlp_path(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return "/v1/traces";
    case SIGNAL_LOGS: return "/v1/logs";
    case SIGNAL_METRICS: return "/v1/metrics";
    }
    UNREACHABLE();
}

/* How many idle dictionaries a cache keeps for each signal. */
#define OTLP_CACHE_WAYS 2

/* Lets requests share what they repeat. A zeroed cache is empty, and any thread may use it. It holds some of the
 * `row_memory` that it is used with, until it is cleared. */
typedef struct {
    struct dictionary *_Atomic idle[SIGNAL_COUNT][OTLP_CACHE_WAYS];
} otlp_cache;

void otlp_cache_clear(otlp_cache *cache);

typedef struct {
    size_t max_inflated_bytes;
    size_t max_row_bytes;         /* Bounds each record, data point, resource and scope, unless it is 0. */
    int64_t oldest_ns, newest_ns; /* Rows outside these times are refused. */
    budget *scratch_memory;       /* Pays for the inflated body until decoding ends. May be NULL. */
    budget *row_memory;           /* Pays for the batch. May be NULL. */
    int64_t deadline_ns;          /* Until when, in steady time, to wait for either. */
    /* For a replay: the `refused_rows` of the first decoding, which then take the place of the two times. */
    const slice *refused_rows;
    otlp_cache *cache; /* May be NULL. */
    /* May be NULL, and must be for a replay. A cache must always be used with the same one. */
    series_limit *series_limit;
    /* If logs that are fragments of one line were joined, this gets the request that was decoded in place of the
     * payload's, as plain protobuf. With NULL, as for a replay, none are joined. */
    buffer *joined;
} otlp_options;

typedef struct {
    batch *rows; /* The caller owns one reference. The batch may be empty. */
    size_t refused_total;
    size_t refused[OTLP_REFUSAL_COUNT];
    slice refused_rows; /* Lists the refused rows as the WAL stores them. It lives as long as `rows`. */
    char message[512];  /* Tells the sender what was wrong with one of them, usually the first. */
} otlp_result;

/* Fails with ERR_INVALID if the body cannot be decoded, ERR_LIMIT if it is past a bound, and ERR_BUSY if there was no
 * memory for it by the deadline. Any thread may call it. */
bool otlp_decode(const otlp_payload *payload, const otlp_options *options, otlp_result *result, error *err);
