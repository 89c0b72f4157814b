#include "load/request_builder.h"

#include <libdeflate.h>
#include <zstd.h>

#include "harness/interrupt.h"

/* The generator shares its cores with the server, so it compresses as fast as it can. */
#define COMPRESSION_LEVEL 1

static bool compress_gzip(request_builder *b) {
    if (!b->gzip) b->gzip = libdeflate_alloc_compressor(COMPRESSION_LEVEL);
    if (!b->gzip || !buffer_reserve(&b->packed, libdeflate_gzip_compress_bound(b->gzip, b->plain.len))) return false;
    b->packed.len = libdeflate_gzip_compress(b->gzip, b->plain.data, b->plain.len, b->packed.data, b->packed.capacity);
    return b->packed.len > 0;
}

static bool compress_zstd(request_builder *b) {
    if (!b->zstd) b->zstd = ZSTD_createCCtx();
    if (!b->zstd || !buffer_reserve(&b->packed, ZSTD_compressBound(b->plain.len))) return false;
    size_t size =
        ZSTD_compressCCtx(b->zstd, b->packed.data, b->packed.capacity, b->plain.data, b->plain.len, COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) return false;
    b->packed.len = size;
    return true;
}

bool request_builder_build(request_builder *b, const workload_request *request, built_request *out, error *err) {
    buffer_clear(&b->rows);
    buffer_clear(&b->plain);
    buffer_clear(&b->packed);
    workload_row *rows = buffer_extend(&b->rows, request->row_count * sizeof *rows);
    if (!rows) return error_no_memory(err);
    workload_generate(b->workload, request, rows);
    if (!workload_encode(b->workload, rows, request->row_count, &b->plain, err)) return false;
    *out = (built_request){.entry = request_entry_of(request, rows), .bytes = buffer_slice(&b->plain)};
    bool ok = false;
    switch (b->compression) {
    case COMPRESS_NONE: return true;
    case COMPRESS_GZIP: ok = compress_gzip(b); break;
    case COMPRESS_ZSTD: ok = compress_zstd(b); break;
    }
    if (!ok) return error_no_memory(err);
    out->bytes = buffer_slice(&b->packed);
    return true;
}

void request_builder_free(request_builder *b) {
    buffer_free(&b->rows);
    buffer_free(&b->plain);
    buffer_free(&b->packed);
    if (b->gzip) libdeflate_free_compressor(b->gzip);
    ZSTD_freeCCtx(b->zstd);
}

bool request_pool_fill(request_pool *pool, request_builder *b, uint64_t first_row, uint64_t rows, size_t batch,
                       size_t max_bytes, error *err) {
    while (pool->rows < rows && pool->bytes < max_bytes) {
        workload_request request = {
            .first_row = first_row + pool->rows,
            .row_count = MIN(batch, rows - pool->rows),
            .now_ns = clock_wall_ns(),
        };
        built_request built;
        if (!interrupt_check(err) || !request_builder_build(b, &request, &built, err)) return false;
        if (!arena_keep(&pool->memory, &built.bytes) || !BUFFER_PUSH(&pool->requests, built))
            return error_no_memory(err);
        pool->rows += request.row_count;
        pool->bytes += built.bytes.len;
    }
    return true;
}

void request_pool_free(request_pool *pool) {
    buffer_free(&pool->requests);
    arena_free(&pool->memory);
}
