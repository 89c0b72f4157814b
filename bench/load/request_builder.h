/* request_builder.h: turns a workload's requests into compressed bodies. One thread uses a builder. */
#pragma once

#include "base/arena.h"
#include "harness/options.h"
#include "workload/request_list.h"

/* `{.workload = w, .compression = c}` is ready. */
typedef struct {
    const workload *workload;
    compression_kind compression;
    buffer rows, plain, packed;
    struct libdeflate_compressor *gzip;
    struct ZSTD_CCtx_s *zstd;
} request_builder;

typedef struct {
    request_entry entry;
    slice bytes;
} built_request;

/* The bytes last until the builder's next request. */
bool request_builder_build(request_builder *b, const workload_request *request, built_request *out, error *err);
void request_builder_free(request_builder *b);

/* Requests built ahead of a timed step. Zero is an empty stock. */
typedef struct {
    buffer requests; /* Of built_request. */
    arena memory;
    uint64_t rows;
    size_t bytes;
} request_pool;

/* Adds requests of `batch` rows, numbered from `first_row`, until the stock has `rows` or `max_bytes`. */
bool request_pool_fill(request_pool *s, request_builder *b, uint64_t first_row, uint64_t rows, size_t batch,
                       size_t max_bytes, error *err);
void request_pool_free(request_pool *s);
