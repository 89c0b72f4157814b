/* A page of history, as one of each signal. What is left of a sound page after a subtraction must be sound too. */
#include "fuzz.h"
#include "query/export/history.h"

static void subtract(const history *offered, const history *stored, arena *memory, history *out, uint64_t *left_out) {
    buffer page = {0};
    error err;
    require_ok(history_subtract(offered, stored, offered->header, NULL, &page, left_out, &err), &err);
    slice kept = buffer_slice(&page);
    require(arena_keep(memory, &kept), "no memory");
    require_ok(history_decode_offered(kept, offered->signal, memory, out, &err), &err);
    buffer_free(&page);
}

static void examine(const history *offered, arena *memory) {
    /* The lists of a decoded page are never NULL, even if they are empty. */
    history nothing = {.signal = offered->signal,
                       .cells = offered->cells,
                       .reports = offered->reports,
                       .downsamples = offered->downsamples};
    history all, rest;
    uint64_t left_out;
    subtract(offered, &nothing, memory, &all, &left_out);
    require(all.rows == offered->rows && left_out == 0, "an empty store takes only some rows");
    require(all.report_count == offered->report_count, "an empty store takes only some reports");
    subtract(&all, &all, memory, &rest, &left_out);
    require(history_is_empty(&rest) && left_out == 0, "a page that is sent again is stored again");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        arena memory = {0};
        history offered;
        error err;
        if (history_decode_offered((slice){(const char *)data, size}, signal, &memory, &offered, &err)) {
            examine(&offered, &memory);
        } else {
            require_refusal(&err);
        }
        arena_free(&memory);
    }
    return 0;
}
