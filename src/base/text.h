/* text.h: numbers and bytes to and from text. A parser takes all of its input or fails. */
#pragma once

#include "base/buffer.h"
#include "base/lanes.h"

#define TEXT_NUMBER_MAX 32

/* These parse decimal digits, which for the signed form may follow a minus sign. They fail on overflow. */
bool text_to_u64(slice text, uint64_t *out);
bool text_to_i64(slice text, int64_t *out);
/* Parses a decimal number with an optional sign, fraction and exponent. It refuses "nan", "inf" and hexadecimal. */
bool text_to_double(slice text, double *out);

slice text_from_i64(char scratch[static TEXT_NUMBER_MAX], int64_t value);
/* Writes the fewest of 15 to 17 digits that read back as `value`, or else NaN, Infinity or -Infinity. */
slice text_from_double(char scratch[static TEXT_NUMBER_MAX], double value);

/* One more than the value of each hexadecimal digit, and 0 for any other byte. */
extern const int8_t text_hex_values[UINT8_MAX + 1];
/* Returns the value of a hexadecimal digit in either case, or -1 for any other byte. */
static inline int text_hex_digit(char c) { return text_hex_values[(uint8_t)c] - 1; }
static inline lanes text_hex_lanes(lanes bytes) {
    return lanes_between(bytes, '0', '9') | lanes_between(bytes | ('a' - 'A'), 'a', 'f');
}
/* Parses exactly 2 * `size` hexadecimal digits into `bytes`. */
bool text_from_hex(slice text, void *bytes, size_t size);
void text_put_hex(buffer *out, slice bytes);

#define TEXT_ID_SIZE 17
/* These convert an id, such as an issue's or an alert's, to and from 16 hexadecimal digits. The first returns `text`.
 */
const char *text_from_id(char text[static TEXT_ID_SIZE], uint64_t id);
bool text_to_id(slice text, uint64_t *id);

void text_put_base64(buffer *out, slice bytes);
/* Appends the bytes of standard or URL-safe base64, padded or not. */
bool text_from_base64(slice text, buffer *out);
