#include "base/text.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A number with this many digits always fits in 64 bits. */
#define SAFE_DIGITS 19
/* A number with this many digits always survives a round trip through a double. */
#define EXACT_DIGITS 15

/* A double holds each of these exactly. */
static const double powers_of_ten[SAFE_DIGITS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                                      1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

bool text_to_u64(slice text, uint64_t *out) {
    uint64_t value = 0;
    size_t i = 0;
    for (; i < MIN(text.len, SAFE_DIGITS); i++) {
        if (!ascii_is_digit(text.ptr[i])) return false;
        value = value * 10 + (uint64_t)(text.ptr[i] - '0');
    }
    for (; i < text.len; i++) {
        if (!ascii_is_digit(text.ptr[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, text.ptr[i] - '0', &value))
            return false;
    }
    *out = value;
    return text.len > 0;
}

bool text_to_i64(slice text, int64_t *out) {
    bool negative = text.len && text.ptr[0] == '-';
    uint64_t magnitude;
    if (!text_to_u64(slice_tail(text, negative), &magnitude) || magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

/* Clinger's short cut: if the digits and the power of ten are both doubles exactly, their quotient is rounded right. */
static bool read_short_decimal(slice text, double *out) {
    bool negative = text.len && text.ptr[0] == '-';
    text = slice_tail(text, negative);
    if (text.len == 0 || text.len > SAFE_DIGITS) return false;
    uint64_t digits = 0;
    size_t decimals = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (ascii_is_digit(text.ptr[i])) {
            digits = digits * 10 + (uint64_t)(text.ptr[i] - '0');
        } else if (text.ptr[i] == '.' && decimals == 0 && i + 1 < text.len) {
            decimals = text.len - i - 1;
        } else {
            return false;
        }
    }
    if (digits > UINT64_C(1) << DBL_MANT_DIG) return false;
    double magnitude = (double)digits / powers_of_ten[decimals];
    *out = negative ? -magnitude : magnitude;
    return true;
}

bool text_to_double(slice text, double *out) {
    if (read_short_decimal(text, out)) return true;
    char copy[400]; /* It holds any double that is written without an exponent. */
    if (text.len == 0 || text.len >= sizeof copy) return false;
    for (size_t i = 0, points = 0; i < text.len; i++) {
        char c = text.ptr[i];
        if (c == '.' && ++points > 1) return false; /* This spares strtod the addresses and the versions. */
        if (!ascii_is_digit(c) && c != '.' && c != '-' && c != '+' && ascii_lower(c) != 'e') return false;
        copy[i] = c;
    }
    copy[text.len] = '\0';
    char *end;
    *out = strtod(copy, &end);
    return end == copy + text.len;
}

slice text_from_i64(char scratch[static TEXT_NUMBER_MAX], int64_t value) {
    char *end = scratch + TEXT_NUMBER_MAX, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--at = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0) *--at = '-';
    return (slice){at, (size_t)(end - at)};
}

/* Writes a number with a few decimals as printf would, at a tenth of the cost. Returns an empty slice for any other
 * number. */
static slice write_short_decimal(char scratch[static TEXT_NUMBER_MAX], double value) {
    enum { DECIMALS_MAX = 6 };
    double magnitude = fabs(value);
    for (int decimals = 1; decimals <= DECIMALS_MAX && magnitude >= 1e-4; decimals++) {
        double scaled = magnitude * powers_of_ten[decimals];
        if (scaled >= powers_of_ten[EXACT_DIGITS]) break;
        int64_t digits = (int64_t)(scaled + 0.5); /* NOLINT(bugprone-incorrect-roundings): the next line checks it. */
        if ((double)digits / powers_of_ten[decimals] != magnitude) continue;
        char *end = scratch + TEXT_NUMBER_MAX, *at = end;
        for (int place = 0; digits || place <= decimals; place++, digits /= 10) {
            if (place == decimals) *--at = '.';
            *--at = (char)('0' + digits % 10);
        }
        if (value < 0) *--at = '-';
        return (slice){at, (size_t)(end - at)};
    }
    return SLICE("");
}

slice text_from_double(char scratch[static TEXT_NUMBER_MAX], double value) {
    if (isnan(value)) return SLICE("NaN");
    if (isinf(value)) return value > 0 ? SLICE("Infinity") : SLICE("-Infinity");
    if (value != 0 && fabs(value) < 1e15 && value == (double)(int64_t)value)
        return text_from_i64(scratch, (int64_t)value);
    slice decimal = write_short_decimal(scratch, value);
    if (decimal.len) return decimal;
    for (int digits = EXACT_DIGITS;; digits++) {
        int length = snprintf(scratch, TEXT_NUMBER_MAX, "%.*g", digits, value);
        if (digits == 17 || strtod(scratch, NULL) == value) return (slice){scratch, (size_t)length};
    }
}

// clang-format off
const int8_t text_hex_values[UINT8_MAX + 1] = {
    ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
    ['A'] = 11, 12, 13, 14, 15, 16,
    ['a'] = 11, 12, 13, 14, 15, 16,
};
// clang-format on

bool text_from_hex(slice text, void *bytes, size_t size) {
    typedef uint16_t pairs __attribute__((vector_size(LANES)));
    typedef uint8_t octets __attribute__((vector_size(LANES / 2)));
    if (text.len != 2 * size) return false;
    size_t i = 0;
    for (; size - i >= sizeof(octets); i += sizeof(octets)) {
        lanes digits = lanes_load(text.ptr + 2 * i);
        if (lanes_any(~text_hex_lanes(digits))) return false;
        pairs values = (pairs)((digits & 15) + ((digits > '9') & 9));
        octets decoded = __builtin_convertvector(values << 4 | values >> 8, octets);
        memcpy((uint8_t *)bytes + i, &decoded, sizeof decoded);
    }
    for (; i < size; i++) {
        int high = text_hex_digit(text.ptr[2 * i]), low = text_hex_digit(text.ptr[2 * i + 1]);
        if (high < 0 || low < 0) return false;
        ((uint8_t *)bytes)[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

const char *text_from_id(char text[static TEXT_ID_SIZE], uint64_t id) {
    snprintf(text, TEXT_ID_SIZE, "%016" PRIx64, id);
    return text;
}

bool text_to_id(slice text, uint64_t *id) {
    if (!text_from_hex(text, id, sizeof *id)) return false;
    *id = __builtin_bswap64(*id);
    return true;
}

void text_put_hex(buffer *out, slice bytes) {
    static const char digits[] = "0123456789abcdef";
    char *target = buffer_extend(out, 2 * bytes.len);
    for (size_t i = 0; target && i < bytes.len; i++) {
        target[2 * i] = digits[(uint8_t)bytes.ptr[i] >> 4];
        target[2 * i + 1] = digits[bytes.ptr[i] & 15];
    }
}

void text_put_base64(buffer *out, slice bytes) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (; bytes.len; bytes = slice_tail(bytes, 3)) {
        size_t taken = MIN(bytes.len, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < taken; i++) group |= (uint32_t)(uint8_t)bytes.ptr[i] << (16 - 8 * i);
        char quad[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= taken; i++) quad[i] = digits[group >> (18 - 6 * i) & 63];
        buffer_write(out, quad, sizeof quad);
    }
}

static int base64_digit(char c) {
    if (c >= 'A' && c <= 'Z') return c - 'A';
    if (c >= 'a' && c <= 'z') return c - 'a' + 26;
    if (ascii_is_digit(c)) return c - '0' + 52;
    if (c == '+' || c == '-') return 62;
    return c == '/' || c == '_' ? 63 : -1;
}

bool text_from_base64(slice text, buffer *out) {
    for (int i = 0; i < 2 && text.len && text.ptr[text.len - 1] == '='; i++) text.len--;
    if (text.len % 4 == 1) return false;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < text.len; i++) {
        int digit = base64_digit(text.ptr[i]);
        if (digit < 0) return false;
        bits = bits << 6 | (uint32_t)digit;
        bit_count += 6;
        if (bit_count < 8) continue;
        bit_count -= 8;
        buffer_byte(out, (char)(bits >> bit_count));
    }
    return true;
}
