/* An OTLP/JSON export of any signal. */
#include "fuzz.h"
#include "rows.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        otlp_payload payload = {
            .signal = signal, .format = OTLP_JSON, .received_ns = SECOND_NS, .body = {(const char *)data, size}};
        error err;
        if (!rows_examine(&payload, &err))
            require(!slice_starts_with(slice_of(err.message), SLICE("malformed protobuf")),
                    "JSON was rewritten wrongly: %s", err.message);
    }
    return 0;
}
