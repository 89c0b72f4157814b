#include "codec/otlp/response.h"

#include <stdio.h>

#include "base/json_writer.h"
#include "base/pb.h"
#include "base/text.h"
#include "base/utf8.h"

#define BAD_REQUEST_TYPE "type.googleapis.com/google.rpc.BadRequest"
#define RETRY_INFO_TYPE "type.googleapis.com/google.rpc.RetryInfo"

/* How much of a sender's header an error repeats. */
#define QUOTE_MAX_BYTES 80

const char *otlp_content_type(otlp_format format) {
    return format == OTLP_JSON ? "application/json" : "application/x-protobuf";
}

bool otlp_parse_content_type(slice header, otlp_format *format, error *err) {
    static const char remedy[] = "send application/x-protobuf or application/json";
    slice type = {0};
    slice_next(&header, ';', &type);
    type = slice_trim(type);
    if (slice_equal_nocase(type, SLICE("application/x-protobuf")) ||
        slice_equal_nocase(type, SLICE("application/protobuf"))) {
        *format = OTLP_PROTOBUF;
        return true;
    }
    if (slice_equal_nocase(type, SLICE("application/json"))) {
        *format = OTLP_JSON;
        return true;
    }
    if (type.len == 0) return error_fail(err, ERR_UNSUPPORTED, "the request has no Content-Type; %s", remedy);
    type = utf8_truncate(type, QUOTE_MAX_BYTES);
    return error_fail(err, ERR_UNSUPPORTED, "Content-Type \"%.*s\" is not supported; %s", SLICE_ARGS(type), remedy);
}

static bool find_encoding(slice name, otlp_compression *compression) {
    static const struct {
        slice name;
        otlp_compression compression;
    } known[] = {
        {SLICE_INIT("none"), OTLP_PLAIN},   {SLICE_INIT(""), OTLP_PLAIN},      {SLICE_INIT("identity"), OTLP_PLAIN},
        {SLICE_INIT("gzip"), OTLP_GZIP},    {SLICE_INIT("x-gzip"), OTLP_GZIP}, {SLICE_INIT("deflate"), OTLP_DEFLATE},
        {SLICE_INIT("zlib"), OTLP_DEFLATE}, {SLICE_INIT("zstd"), OTLP_ZSTD},
    };
    for (size_t i = 0; i < COUNT(known); i++) {
        if (!slice_equal_nocase(name, known[i].name)) continue;
        *compression = known[i].compression;
        return true;
    }
    return false;
}

bool otlp_parse_encoding(slice header, otlp_compression *compression, error *err) {
    *compression = OTLP_PLAIN;
    for (slice rest = header, name; slice_next(&rest, ',', &name);) {
        otlp_compression step;
        bool known = find_encoding(slice_trim(name), &step);
        if (known && step == OTLP_PLAIN) continue;
        if (!known || *compression != OTLP_PLAIN) {
            header = utf8_truncate(header, QUOTE_MAX_BYTES);
            return error_fail(err, ERR_UNSUPPORTED,
                              "the encoding \"%.*s\" is not supported; use one of gzip, zstd and deflate, or none",
                              SLICE_ARGS(header));
        }
        *compression = step;
    }
    return true;
}

static void put_text(buffer *out, uint32_t number, slice text) {
    size_t field = pb_begin(out, number);
    utf8_repair(out, text);
    pb_end(out, field);
}

void otlp_write_response(buffer *out, otlp_format format, signal_kind signal, const otlp_result *result) {
    static const char *const count_keys[SIGNAL_COUNT] = {[SIGNAL_SPANS] = "rejectedSpans",
                                                         [SIGNAL_LOGS] = "rejectedLogRecords",
                                                         [SIGNAL_METRICS] = "rejectedDataPoints"};
    slice message = {result->message, strnlen(result->message, sizeof result->message)};
    bool partial = result->refused_total || message.len;
    if (format == OTLP_JSON) {
        json_writer w = {.out = out};
        jw_object(&w);
        if (partial) {
            jw_object(jw_key(&w, "partialSuccess"));
            jw_int_string(jw_key(&w, count_keys[signal]), (int64_t)result->refused_total);
            jw_string(jw_key(&w, "errorMessage"), message);
            jw_object_end(&w);
        }
        jw_object_end(&w);
    } else if (partial) {
        size_t partial_success = pb_begin(out, 1);
        pb_put_varint(out, 1, result->refused_total);
        put_text(out, 2, message);
        pb_end(out, partial_success);
    }
}

/* A detail is an Any, and each of ours holds one message in field 1. Its fields go between these two calls. */
typedef struct {
    size_t any, value, content;
} detail;

static detail begin_detail(buffer *out, slice type) {
    detail d = {.any = pb_begin(out, 3)};
    pb_put_bytes(out, 1, type);
    d.value = pb_begin(out, 2);
    d.content = pb_begin(out, 1);
    return d;
}

static void end_detail(buffer *out, detail d) {
    pb_end(out, d.content);
    pb_end(out, d.value);
    pb_end(out, d.any);
}

static void write_protobuf_status(buffer *out, rpc_code code, slice message, unsigned retry_seconds) {
    pb_put_varint(out, 1, code);
    put_text(out, 2, message);
    if (code == RPC_INVALID_ARGUMENT) {
        detail violation = begin_detail(out, SLICE(BAD_REQUEST_TYPE));
        put_text(out, 2, message);
        end_detail(out, violation);
    }
    if (retry_seconds) {
        detail delay = begin_detail(out, SLICE(RETRY_INFO_TYPE));
        pb_put_varint(out, 1, retry_seconds);
        end_detail(out, delay);
    }
}

static void write_json_bad_request(json_writer *w, slice message) {
    jw_object(w);
    jw_text(jw_key(w, "@type"), BAD_REQUEST_TYPE);
    jw_array(jw_key(w, "fieldViolations"));
    jw_object(w);
    jw_string(jw_key(w, "description"), message);
    jw_object_end(w);
    jw_array_end(w);
    jw_object_end(w);
}

static void write_json_retry_info(json_writer *w, unsigned seconds) {
    char delay[TEXT_NUMBER_MAX];
    snprintf(delay, sizeof delay, "%us", seconds);
    jw_object(w);
    jw_text(jw_key(w, "@type"), RETRY_INFO_TYPE);
    jw_text(jw_key(w, "retryDelay"), delay);
    jw_object_end(w);
}

static void write_json_status(buffer *out, rpc_code code, slice message, unsigned retry_seconds) {
    json_writer w = {.out = out};
    jw_object(&w);
    jw_int(jw_key(&w, "code"), code);
    jw_string(jw_key(&w, "message"), message);
    if (code == RPC_INVALID_ARGUMENT || retry_seconds) {
        jw_array(jw_key(&w, "details"));
        if (code == RPC_INVALID_ARGUMENT) write_json_bad_request(&w, message);
        if (retry_seconds) write_json_retry_info(&w, retry_seconds);
        jw_array_end(&w);
    }
    jw_object_end(&w);
}

void otlp_write_status(buffer *out, otlp_format format, rpc_code code, slice message, unsigned retry_seconds) {
    if (format == OTLP_JSON) {
        write_json_status(out, code, message, retry_seconds);
    } else {
        write_protobuf_status(out, code, message, retry_seconds);
    }
}
