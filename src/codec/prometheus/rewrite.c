/* The compression around the conversion. */
#include <snappy-c.h>
#include <zstd.h>

#include "base/units.h"
#include "codec/otlp/inflate.h"
#include "codec/prometheus/convert.h"

/* Its densest element is a copy of 64 bytes in 3. */
#define SNAPPY_RATIO_MAX 22
#define LOG_COMPRESSION_LEVEL 1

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
    return (ok && snappy_uncompress(body.ptr, body.len, out->data, &size) == SNAPPY_OK) ||
           error_fail(err, ERR_INVALID, "the body is not Snappy's block format: it is damaged, framed or uncompressed");
}

static bool compress(slice plain, buffer *out, error *err) {
    size_t bound = ZSTD_compressBound(plain.len);
    if (!buffer_reserve(out, bound)) return account_fail(out->account, err);
    size_t size = ZSTD_compress(out->data, bound, plain.ptr, plain.len, LOG_COMPRESSION_LEVEL);
    if (ZSTD_isError(size)) return error_no_memory(err);
    out->len = size;
    return true;
}

bool prometheus_rewrite(otlp_payload *payload, families *known, size_t max_bytes, buffer *out,
                        prometheus_omissions *omitted, error *err) {
    buffer inflated = {.account = out->account}, converted = {.account = out->account};
    buffer packed = {.account = out->account};
    bool ok = payload->compression == OTLP_PLAIN
                  ? inflate_snappy(payload->body, max_bytes, &inflated, err)
                  : otlp_inflate(payload->compression, payload->body, max_bytes, &inflated, err);
    ok =
        ok && prometheus_convert(buffer_slice(&inflated), payload->project, known, max_bytes, &converted, omitted, err);
    buffer_free(&inflated);
    ok = ok && compress(buffer_slice(&converted), &packed, err);
    buffer_free(&converted);
    /* It is held until it is durable, so it must not keep the room of the worst case. */
    ok = ok && (buffer_append(out, buffer_slice(&packed)) || account_fail(out->account, err));
    buffer_free(&packed);
    payload->format = OTLP_PROTOBUF;
    payload->compression = OTLP_ZSTD;
    payload->body = buffer_slice(out);
    return ok;
}
