/* Undoes the compression of a remote write request, has it converted, and compresses the result for the WAL. */
#include <snappy-c.h>
#include <zstd.h>

#include "base/units.h"
#include "codec/otlp/inflate.h"
#include "codec/prometheus/convert.h"

/* Snappy's densest element is a copy of 64 bytes in 3. */
#define SNAPPY_RATIO_MAX 22
#define WAL_COMPRESSION_LEVEL 1

static bool inflate_snappy(slice body, size_t max_bytes, buffer *out, error *err) {
    size_t size = 0;
    if (body.len == 0) return true;
    bool ok = snappy_uncompressed_length(body.ptr, body.len, &size) == SNAPPY_OK && size / SNAPPY_RATIO_MAX <= body.len;
    if (ok && size > max_bytes) {
        char limit[UNITS_TEXT_MAX];
        return error_fail(err, ERR_LIMIT, "the body inflates to more than the limit of %s; lower max_samples_per_send",
                          units_format_size(limit, max_bytes));
    }
    if (ok && !buffer_extend(out, size)) return account_fail(out->account, err);
    if (ok && snappy_uncompress(body.ptr, body.len, out->data, &size) == SNAPPY_OK) return true;
    return error_fail(err, ERR_INVALID, "the body is not Snappy's block format: it is damaged, framed or uncompressed");
}

static bool inflate_body(const otlp_payload *payload, size_t max_bytes, buffer *out, error *err) {
    if (payload->compression == OTLP_PLAIN) return inflate_snappy(payload->body, max_bytes, out, err);
    return otlp_inflate(payload->compression, payload->body, max_bytes, out, err);
}

static bool compress(slice plain, buffer *out, error *err) {
    size_t bound = ZSTD_compressBound(plain.len);
    if (!buffer_reserve(out, bound)) return account_fail(out->account, err);
    size_t size = ZSTD_compress(out->data, bound, plain.ptr, plain.len, WAL_COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) return error_no_memory(err);
    out->len = size;
    return true;
}

bool prometheus_rewrite(otlp_payload *payload, families *known, size_t max_bytes, buffer *out,
                        prometheus_omissions *omitted, error *err) {
    assert(out->len == 0);
    buffer inflated = {.account = out->account}, converted = {.account = out->account};
    buffer packed = {.account = out->account};
    bool ok = inflate_body(payload, max_bytes, &inflated, err);
    ok =
        ok && prometheus_convert(buffer_slice(&inflated), payload->project, known, max_bytes, &converted, omitted, err);
    buffer_free(&inflated);
    ok = ok && compress(buffer_slice(&converted), &packed, err);
    buffer_free(&converted);
    /* The body is held until it is durable, so it is copied out of a buffer that was sized for the worst case. */
    if (ok && !buffer_append(out, buffer_slice(&packed))) ok = account_fail(out->account, err);
    buffer_free(&packed);
    payload->format = OTLP_PROTOBUF;
    payload->compression = OTLP_ZSTD;
    payload->body = buffer_slice(out);
    return ok;
}
