/* A WriteRequest, both bare and as if it were compressed. Whatever it becomes must be sound OTLP. */
#include "codec/prometheus/convert.h"
#include "fuzz.h"
#include "rows.h"

#define MAX_BYTES (256 * KIB)

static void examine(const otlp_payload *converted) {
    error err;
    require(rows_examine(converted, &err) || err.kind == ERR_LIMIT, "the result is refused: %s", err.message);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    slice body = {(const char *)data, size};
    budget memory;
    budget_init(&memory, "fuzzing", 16 * MIB);
    families *known = families_create(&memory);
    buffer out = {0};
    prometheus_omissions omitted;
    error err;

    if (prometheus_convert(body, PROJECT_DEFAULT, known, MAX_BYTES, &out, &omitted, &err)) {
        examine(&(otlp_payload){.signal = SIGNAL_METRICS, .received_ns = SECOND_NS, .body = buffer_slice(&out)});
    } else {
        require_refusal(&err);
    }
    buffer_free(&out);

    otlp_payload payload = {.signal = SIGNAL_METRICS, .received_ns = SECOND_NS, .body = body};
    if (prometheus_rewrite(&payload, known, MAX_BYTES, &out, &omitted, &err)) {
        examine(&payload);
    } else {
        require_refusal(&err);
    }
    buffer_free(&out);
    families_destroy(known);
    budget_destroy(&memory);
    return 0;
}
