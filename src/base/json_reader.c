#include "base/json_reader.h"

#include "base/lanes.h"
#include "base/text.h"
#include "base/utf8.h"

/* The fault of too much nesting is recognised by the address of this text. */
static const char too_deep[] = "less nesting";

static bool stop(json_reader *r, const char *expected) {
    if (!r->fault) r->fault = expected;
    return false;
}

json_reader jr_open(slice text, unsigned max_depth) {
    const slice mark = SLICE("\xEF\xBB\xBF");
    const char *start = text.len ? text.ptr : "";
    return (json_reader){.start = start,
                         .at = start + (slice_starts_with(text, mark) ? mark.len : 0),
                         .end = start + text.len,
                         .max_depth = max_depth};
}

/* Returns the next byte. NUL, which is valid nowhere in JSON, stands for the end. */
static inline char peek(const json_reader *r) { return LIKELY(r->at < r->end) ? *r->at : '\0'; }

static inline bool take(json_reader *r, char c) {
    if (peek(r) != c) return false;
    r->at++;
    return true;
}

static inline void skip_space(json_reader *r) {
    for (char c; UNLIKELY((c = peek(r)) <= ' ') && (c == ' ' || c == '\n' || c == '\r' || c == '\t');) r->at++;
}

/* The first quote, backslash or control character, or `end`. */
static inline const char *find_special(const char *at, const char *end) {
    for (; end - at >= LANES; at += LANES) {
        lanes bytes = lanes_load(at), special = (bytes == '"') | (bytes == '\\') | lanes_between(bytes, 0, ' ' - 1);
        if (lanes_any(special)) return at + lanes_first(special);
    }
    while (at < end && *at != '"' && *at != '\\' && (uint8_t)*at >= ' ') at++;
    return at;
}

/* What a backslash and one letter stand for, or 0. */
static char short_escape(char letter) {
    static const char letters[] = {'"', '\\', '/', 'b', 'f', 'n', 'r', 't'};
    const char *found = memchr(letters, letter, sizeof letters);
    return found ? "\"\\/\b\f\n\r\t"[found - letters] : '\0';
}

#define UNIT_ESCAPE_BYTES 6

/* The UTF-16 unit of the \uXXXX that starts `text`, or -1. */
static int32_t unit_escape(slice text) {
    uint8_t bytes[2];
    if (!slice_starts_with(text, SLICE("\\u")) || !text_from_hex(slice_head(slice_tail(text, 2), 4), bytes, 2))
        return -1;
    return bytes[0] << 8 | bytes[1];
}

static bool pass_escape(json_reader *r) {
    slice rest = {r->at, (size_t)(r->end - r->at)};
    if (rest.len >= 2 && short_escape(rest.ptr[1])) {
        r->at += 2;
        return true;
    }
    if (unit_escape(rest) < 0) return stop(r, "an escape such as \\\\, \\n or \\u00e9");
    r->at += UNIT_ESCAPE_BYTES;
    return true;
}

/* Reads a string whose opening quote has been passed. */
static inline bool read_string(json_reader *r, jr_token *token) {
    *token = (jr_token){.type = JR_STRING, .text = {r->at, 0}};
    for (;;) {
        r->at = find_special(r->at, r->end);
        if (LIKELY(peek(r) == '"')) break;
        if (r->at == r->end) return stop(r, "a closing quote");
        if (*r->at != '\\') return stop(r, "a closing quote, or an escape in place of this control character");
        if (!pass_escape(r)) return false;
        token->escaped = true;
    }
    token->text.len = (size_t)(r->at++ - token->text.ptr);
    return true;
}

static inline slice take_digits(json_reader *r) {
    const char *first = r->at, *at = first;
    while (at < r->end && ascii_is_digit(*at)) at++;
    r->at = at;
    return (slice){first, (size_t)(at - first)};
}

static bool pass_number(json_reader *r) {
    take(r, '-');
    if (!take(r, '0') && !take_digits(r).len) return stop(r, "a digit");
    if (take(r, '.') && !take_digits(r).len) return stop(r, "a digit");
    if (!take(r, 'e') && !take(r, 'E')) return true;
    if (!take(r, '+')) take(r, '-');
    return take_digits(r).len || stop(r, "a digit");
}

static bool pass_word(json_reader *r, slice word) {
    if (!slice_starts_with((slice){r->at, (size_t)(r->end - r->at)}, word)) return stop(r, "a value");
    r->at += word.len;
    return true;
}

static bool enter(json_reader *r) {
    if (r->depth == r->max_depth) return stop(r, too_deep);
    r->depth++;
    r->at++;
    r->just_opened = true;
    return true;
}

static bool pass_unquoted(json_reader *r, jr_type *type) {
    switch (peek(r)) {
    case '{': *type = JR_OBJECT; return enter(r);
    case '[': *type = JR_ARRAY; return enter(r);
    case 't': *type = JR_TRUE; return pass_word(r, SLICE("true"));
    case 'f': *type = JR_FALSE; return pass_word(r, SLICE("false"));
    case 'n': *type = JR_NULL; return pass_word(r, SLICE("null"));
    default: *type = JR_NUMBER; return peek(r) == '-' || ascii_is_digit(peek(r)) ? pass_number(r) : stop(r, "a value");
    }
}

bool jr_read(json_reader *r, jr_token *token) {
    if (r->fault) return false;
    skip_space(r);
    if (take(r, '"')) return read_string(r, token);
    *token = (jr_token){.text.ptr = r->at};
    bool ok = pass_unquoted(r, &token->type);
    token->text.len = (size_t)(r->at - token->text.ptr);
    return ok;
}

static inline bool has_next(json_reader *r, char closing, const char *expected) {
    if (r->fault) return false;
    bool first = r->just_opened;
    r->just_opened = false;
    skip_space(r);
    if (!take(r, closing)) return first || take(r, ',') || stop(r, expected);
    r->depth--;
    return false;
}

bool jr_item(json_reader *r) { return has_next(r, ']', "',' or ']'"); }

bool jr_member(json_reader *r, jr_token *key) {
    if (!has_next(r, '}', "',' or '}'")) return false;
    skip_space(r);
    if (!take(r, '"')) return stop(r, "a key in double quotes");
    if (!read_string(r, key)) return false;
    skip_space(r);
    return take(r, ':') || stop(r, "':'");
}

/* Reads a string without escapes whose opening quote is at `at`. Returns the position after it, which is before `end`,
 * or NULL if there is no such string. */
__attribute__((always_inline)) static inline const char *pass_plain_string(const char *at, const char *end,
                                                                           jr_token *token) {
    if (*at != '"') return NULL;
    const char *closing = find_special(at + 1, end);
    if (end - closing < 2 || *closing != '"') return NULL;
    *token = (jr_token){.type = JR_STRING, .text = {at + 1, (size_t)(closing - at - 1)}};
    return closing + 1;
}

bool jr_pair(json_reader *r, jr_token *key, jr_token *item) {
    /* This is the fast path. Programs write a member either with one space after the comma and the colon, or with
     * none. */
    const char *at = r->at, *end = r->end;
    bool is_usual = !r->fault && end - at > 2 && (r->just_opened || *at++ == ',');
    at = is_usual ? pass_plain_string(at + (*at == ' '), end, key) : NULL;
    if (!at || end - at <= 2 || *at++ != ':') return jr_member(r, key) && jr_read(r, item);
    r->just_opened = false;
    const char *after = pass_plain_string(at + (*at == ' '), end, item);
    r->at = after ? after : at;
    return after || jr_read(r, item);
}

bool jr_skip(json_reader *r, jr_token begun) {
    jr_token inner;
    if (begun.type == JR_ARRAY) {
        while (jr_item(r) && jr_read(r, &inner)) jr_skip(r, inner);
    } else if (begun.type == JR_OBJECT) {
        while (jr_pair(r, &inner, &inner)) jr_skip(r, inner);
    }
    return !r->fault;
}

bool jr_ok(const json_reader *r, error *err) {
    if (!r->fault) return true;
    size_t offset = (size_t)(r->at - r->start);
    if (r->fault == too_deep)
        return error_fail(err, ERR_LIMIT, "the JSON nests deeper than %u levels at byte %zu", r->max_depth, offset);
    return error_fail(err, ERR_INVALID, "the JSON %s at byte %zu: expected %s",
                      r->at == r->end ? "ends early" : "is malformed", offset, r->fault);
}

bool jr_finish(json_reader *r, error *err) {
    if (!r->fault) skip_space(r);
    if (r->at < r->end || r->depth) stop(r, "the end of the document");
    return jr_ok(r, err);
}

/* Takes one \uXXXX off `text`, or two if they are a surrogate pair. */
static uint32_t take_code_point(slice *text) {
    enum { HIGH = 0xD800, LOW = 0xDC00, AFTER = 0xE000 };
    int32_t first = unit_escape(*text);
    *text = slice_tail(*text, UNIT_ESCAPE_BYTES);
    if (first < HIGH || first >= AFTER) return (uint32_t)first;
    int32_t second = unit_escape(*text);
    if (first >= LOW || second < LOW || second >= AFTER) return UTF8_REPLACEMENT;
    *text = slice_tail(*text, UNIT_ESCAPE_BYTES);
    return (uint32_t)(0x10000 + ((first - HIGH) << 10) + (second - LOW));
}

void jr_append(buffer *out, jr_token token) {
    slice rest = token.text;
    while (token.escaped) {
        const char *escape = memchr(rest.ptr, '\\', rest.len);
        if (!escape) break;
        size_t plain = (size_t)(escape - rest.ptr);
        buffer_write(out, rest.ptr, plain);
        rest = slice_tail(rest, plain);
        if (escape[1] == 'u') {
            utf8_put(out, take_code_point(&rest));
        } else {
            buffer_byte(out, short_escape(escape[1]));
            rest = slice_tail(rest, 2);
        }
    }
    buffer_append(out, rest);
}

slice jr_text(jr_token token, buffer *scratch) {
    if (LIKELY(!token.escaped)) return token.text;
    buffer_clear(scratch);
    jr_append(scratch, token);
    return scratch->failed ? SLICE("") : buffer_slice(scratch);
}

/* This is far more than the digits that a text can have, so a larger exponent changes nothing. */
#define EXPONENT_MAX (INT64_C(1) << 56)

static bool take_exponent(json_reader *r, int64_t *exponent) {
    *exponent = 0;
    if (!take(r, 'e') && !take(r, 'E')) return true;
    bool negative = !take(r, '+') && take(r, '-');
    slice digits = take_digits(r);
    for (size_t i = 0; i < digits.len; i++) *exponent = MIN(*exponent * 10 + (digits.ptr[i] - '0'), EXPONENT_MAX);
    if (negative) *exponent = -*exponent;
    return digits.len > 0;
}

/* Appends digits to `*total` while `*places` are left before the decimal point. Fails on overflow, or if a digit after
 * the point is not zero. */
static bool shift_in(slice digits, int64_t *places, uint64_t *total) {
    for (size_t i = 0; i < digits.len; i++, --*places) {
        unsigned digit = (unsigned)(digits.ptr[i] - '0');
        if (*places <= 0 && digit) return false;
        if (*places > 0 && (__builtin_mul_overflow(*total, 10, total) || __builtin_add_overflow(*total, digit, total)))
            return false;
    }
    return true;
}

static bool to_magnitude(slice number, bool *negative, uint64_t *magnitude) {
    *negative = false;
    if (LIKELY(text_to_u64(number, magnitude))) return true;
    if (number.len == 0) return false;

    json_reader r = {.at = number.ptr, .end = number.ptr + number.len};
    *negative = take(&r, '-');
    slice whole = take_digits(&r), fraction = SLICE("");
    if (take(&r, '.') && !(fraction = take_digits(&r)).len) return false;
    int64_t places;
    if (!whole.len || !take_exponent(&r, &places) || r.at < r.end) return false;

    places += (int64_t)whole.len;
    *magnitude = 0;
    if (!shift_in(whole, &places, magnitude) || !shift_in(fraction, &places, magnitude)) return false;
    for (; places > 0 && *magnitude; places--) {
        if (__builtin_mul_overflow(*magnitude, 10, magnitude)) return false;
    }
    return true;
}

bool jr_to_u64(slice number, uint64_t *out) {
    bool negative;
    return to_magnitude(number, &negative, out) && !(negative && *out);
}

bool jr_to_i64(slice number, int64_t *out) {
    bool negative;
    uint64_t magnitude;
    if (!to_magnitude(number, &negative, &magnitude) || magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}
