#include "unit.h"

#include "codec/otlp/response.h"

#define REFUSED (-1)

typedef struct {
    const char *value;
    int want;
} header_case;

static void check_header(header_case c, bool ok, int got, const error *err) {
    check((ok ? got : REFUSED) == c.want, "\"%s\" gave %d", c.value, ok ? got : REFUSED);
    check(ok || (err->kind == ERR_UNSUPPORTED && strstr(err->message, c.value)), "\"%s\": %s", c.value, err->message);
}

static void reads_content_types(void **state) {
    (void)state;
    static const header_case cases[] = {
        {"application/x-protobuf", OTLP_PROTOBUF},
        {"application/protobuf;proto=x", OTLP_PROTOBUF},
        {"application/json", OTLP_JSON},
        {" Application/JSON ; charset=utf-8", OTLP_JSON},
        {"application/jsonl", REFUSED},
        {"text/plain", REFUSED},
        {"", REFUSED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        otlp_format format = OTLP_JSON;
        error err = {0};
        bool ok = otlp_parse_content_type(slice_of(cases[i].value), &format, &err);
        check_header(cases[i], ok, (int)format, &err);
    }
}

static void reads_encodings(void **state) {
    (void)state;
    static const header_case cases[] = {
        {"", OTLP_PLAIN},        {"identity", OTLP_PLAIN},  {"none", OTLP_PLAIN}, {"GZip ", OTLP_GZIP},
        {"x-gzip", OTLP_GZIP},   {"deflate", OTLP_DEFLATE}, {"zstd", OTLP_ZSTD},  {"gzip, identity", OTLP_GZIP},
        {"gzip, gzip", REFUSED}, {"br", REFUSED},           {"snappy", REFUSED},  {"gzip, br", REFUSED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        otlp_compression compression = OTLP_ZSTD;
        error err = {0};
        bool ok = otlp_parse_encoding(slice_of(cases[i].value), &compression, &err);
        check_header(cases[i], ok, (int)compression, &err);
    }
}

static void writes_responses(void **state) {
    (void)state;
    static const struct {
        signal_kind signal;
        otlp_result result;
        slice want[2]; /* By format. */
    } cases[] = {
        {SIGNAL_SPANS, {0}, {SLICE_INIT(""), SLICE_INIT("{}")}},
        {SIGNAL_SPANS,
         {.refused_total = 2, .message = "no"},
         {SLICE_INIT("\x0A\x06\x08\x02\x12\x02no"),
          SLICE_INIT("{\"partialSuccess\":{\"rejectedSpans\":\"2\",\"errorMessage\":\"no\"}}")}},
        {SIGNAL_LOGS,
         {.refused_total = 300, .message = "\xC3"},
         {SLICE_INIT("\x0A\x08\x08\xAC\x02\x12\x03\uFFFD"),
          SLICE_INIT("{\"partialSuccess\":{\"rejectedLogRecords\":\"300\",\"errorMessage\":\"\uFFFD\"}}")}},
        {SIGNAL_METRICS,
         {.message = "hm"},
         {SLICE_INIT("\x0A\x06\x08\x00\x12\x02hm"),
          SLICE_INIT("{\"partialSuccess\":{\"rejectedDataPoints\":\"0\",\"errorMessage\":\"hm\"}}")}},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        buffer out = {0};
        otlp_write_response(&out, i % 2, cases[i / 2].signal, &cases[i / 2].result);
        check(slice_equal(buffer_slice(&out), cases[i / 2].want[i % 2]), "case %zu, format %zu", i / 2, i % 2);
        buffer_free(&out);
    }
}

static void writes_statuses(void **state) {
    (void)state;
    static const struct {
        rpc_code code;
        const char *message;
        unsigned retry_seconds;
        slice want[2]; /* By format. */
    } cases[] = {
        {RPC_RESOURCE_EXHAUSTED,
         "no",
         0,
         {SLICE_INIT("\x08\x08\x12\x02no"), SLICE_INIT("{\"code\":8,\"message\":\"no\"}")}},
        {RPC_UNIMPLEMENTED,
         "no",
         0,
         {SLICE_INIT("\x08\x0C\x12\x02no"), SLICE_INIT("{\"code\":12,\"message\":\"no\"}")}},
        {RPC_INVALID_ARGUMENT,
         "\xFF",
         0,
         {SLICE_INIT("\x08\x03\x12\x03\uFFFD\x1A\x34\x0A\x29type.googleapis.com/google.rpc.BadRequest"
                     "\x12\x07\x0A\x05\x12\x03\uFFFD"),
          SLICE_INIT("{\"code\":3,\"message\":\"\uFFFD\",\"details\":[{\"@type\":\"type.googleapis.com/"
                     "google.rpc.BadRequest\",\"fieldViolations\":[{\"description\":\"\uFFFD\"}]}]}")}},
        {RPC_UNAVAILABLE,
         "no",
         5,
         {SLICE_INIT(
              "\x08\x0E\x12\x02no\x1A\x30\x0A\x28type.googleapis.com/google.rpc.RetryInfo\x12\x04\x0A\x02\x08\x05"),
          SLICE_INIT("{\"code\":14,\"message\":\"no\",\"details\":[{\"@type\":\"type.googleapis.com/"
                     "google.rpc.RetryInfo\",\"retryDelay\":\"5s\"}]}")}},
    };
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        buffer out = {0};
        otlp_write_status(&out, i % 2, cases[i / 2].code, slice_of(cases[i / 2].message), cases[i / 2].retry_seconds);
        check(slice_equal(buffer_slice(&out), cases[i / 2].want[i % 2]), "case %zu, format %zu", i / 2, i % 2);
        buffer_free(&out);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_content_types),
        cmocka_unit_test(reads_encodings),
        cmocka_unit_test(writes_responses),
        cmocka_unit_test(writes_statuses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
