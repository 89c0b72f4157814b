/* request_builder.h: turns a workload's requests into compressed bodies, one at a time or as a pool that is built in
 * advance. */
#pragma once

#include "base/arena.h"
#include "harness/options.h"
#include "workload/request_list.h"

/* One thread uses a builder. Set `workload` and `compression`, and leave the other members zero. */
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

/* Generates, encodes and compresses a request. Its bytes last until the builder's next request. */
bool request_builder_build(request_builder *b, const workload_request *request, built_request *out, error *err);
void request_builder_free(request_builder *b);

/* Requests that are built before a timed step, so that building them takes none of its time. A zeroed pool is empty. */
typedef struct {
    buffer requests; /* This is an array of built_request. */
    arena memory;
    uint64_t rows;
    size_t bytes;
} request_pool;

/* Adds requests of `batch` rows, numbered from `first_row`, until the pool holds `rows` rows or at least `max_bytes`
 * bytes. It fails after an interrupt, or if memory runs out. */
bool request_pool_fill(request_pool *pool, request_builder *b, uint64_t first_row, uint64_t rows, size_t batch,
                       size_t max_bytes, error *err);
void request_pool_free(request_pool *pool);
