/* A protobuf export of any signal. Its first bytes may say that it is compressed. */
#include "fuzz.h"
#include "rows.h"

static otlp_compression compression_of(slice body) {
    if (slice_starts_with(body, SLICE("\x1f\x8b"))) return OTLP_GZIP;
    if (slice_starts_with(body, SLICE("\x28\xb5\x2f\xfd"))) return OTLP_ZSTD;
    return slice_starts_with(body, SLICE("\x78")) ? OTLP_DEFLATE : OTLP_PLAIN;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    slice body = {(const char *)data, size};
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        otlp_payload payload = {.signal = signal,
                                .format = OTLP_PROTOBUF,
                                .compression = compression_of(body),
                                .received_ns = SECOND_NS,
                                .body = body};
        rows_examine(&payload, &(error){0});
    }
    return 0;
}
