#include "model/sampling.h"

#define THRESHOLD_DIGITS 14
#define THRESHOLD_END (UINT64_C(1) << 4 * THRESHOLD_DIGITS)

/* Returns what follows `key` in the first member of a list that starts with it, or nothing. */
static slice find_member(slice list, char separator, slice key) {
    for (slice member; slice_next(&list, separator, &member);) {
        member = slice_trim(member);
        if (slice_starts_with(member, key)) return slice_tail(member, key.len);
    }
    return SLICE("");
}

/* Parses a threshold in hex, whose trailing zeros may be left out. Anything else gives 0, which keeps every span. */
static uint64_t parse_threshold(slice digits) {
    if (digits.len > THRESHOLD_DIGITS) return 0;
    uint64_t threshold = 0;
    for (size_t i = 0; i < digits.len; i++) {
        int digit = text_hex_digit(digits.ptr[i]);
        if (digit < 0) return 0;
        threshold = threshold << 4 | (uint64_t)digit;
    }
    return threshold << 4 * (THRESHOLD_DIGITS - digits.len);
}

uint64_t sampling_weight_of_state(slice trace_state) {
    slice entry = find_member(trace_state, ',', SLICE("ot="));
    uint64_t kept = THRESHOLD_END - parse_threshold(find_member(entry, ';', SLICE("th:")));
    if (kept <= THRESHOLD_END / ADJUSTED_COUNT_MAX) return ADJUSTED_COUNT_MAX * WEIGHT_OF_ONE;
    return (uint64_t)(((unsigned __int128)THRESHOLD_END * WEIGHT_OF_ONE + kept / 2) / kept);
}

uint64_t sampling_weight(const record *span) {
    return sampling_weight_of_state(value_field(text_at(span->extra), PB_LEN(SPAN_TRACE_STATE)).bytes);
}
