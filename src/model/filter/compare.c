#include "model/filter/compare.h"

#include <math.h>

#include "base/utf8.h"
#include "model/escapes.h"
#include "model/filter/match.h"
#include "model/limits.h"
#include "model/words.h"

/* Whether the characters on both sides of the offset belong to one word. */
static bool cuts_word(slice text, size_t at) {
    if (at == 0 || at == text.len) return false;
    size_t start = at - 1;
    while (start > 0 && (text.ptr[start] & 0xC0) == 0x80) start--;
    slice around = slice_tail(text, start);
    uint32_t before = utf8_next(&around);
    return around.len && words_are_joined(before, utf8_next(&around));
}

static bool has_words(slice text, slice words) {
    for (size_t at = slice_find(text, 0, words); at != SLICE_NOT_FOUND; at = slice_find(text, at + 1, words)) {
        if (!cuts_word(text, at) && !cuts_word(text, at + words.len)) return true;
    }
    return false;
}

/* Whether the pieces between the pattern's stars occur in the text, in order. */
static bool has_pieces(slice text, slice pattern) {
    size_t at = 0;
    for (slice piece; slice_next(&pattern, '*', &piece); at += piece.len) {
        at = slice_find(text, at, piece);
        if (at == SLICE_NOT_FOUND) return false;
    }
    return true;
}

/* Whether the pattern, which has at least one star, covers the whole text. */
static bool fits_pattern(slice text, slice pattern) {
    slice prefix, suffix = pattern;
    if (!slice_next(&pattern, '*', &prefix)) return false;
    suffix = slice_tail(suffix, (size_t)((const char *)memrchr(suffix.ptr, '*', suffix.len) - suffix.ptr) + 1);
    if (text.len < prefix.len + suffix.len || !slice_starts_with(text, prefix) ||
        !slice_equal(slice_tail(text, text.len - suffix.len), suffix))
        return false;
    return has_pieces(slice_tail(slice_head(text, text.len - suffix.len), prefix.len),
                      slice_head(pattern, pattern.len - suffix.len));
}

static bool compare_number(const filter_term *term, long double number) {
    switch (term->test) {
    case TEST_LESS: return number < term->number;
    case TEST_AT_MOST: return number <= term->number;
    case TEST_AT_LEAST: return number >= term->number;
    case TEST_GREATER: return number > term->number;
    default: return term->is_number && number == term->number;
    }
}

/* The next two say what compare_number does, as a range. */

bool match_integer_range(const filter_term *term, int64_t *low, int64_t *high) {
    if (term->test != TEST_EQUAL && !filter_is_comparison(term)) return false;
    long double least = INT64_MIN, most = INT64_MAX;
    if (term->test == TEST_EQUAL || term->test == TEST_AT_LEAST) least = fmaxl(least, ceill(term->number));
    if (term->test == TEST_EQUAL || term->test == TEST_AT_MOST) most = fminl(most, floorl(term->number));
    if (term->test == TEST_GREATER) least = fmaxl(least, floorl(term->number) + 1);
    if (term->test == TEST_LESS) most = fminl(most, ceill(term->number) - 1);
    bool is_empty = !term->is_number || least > most;
    *low = is_empty ? 1 : (int64_t)least;
    *high = is_empty ? 0 : (int64_t)most;
    return true;
}

bool match_double_range(const filter_term *term, double *low, double *high) {
    if ((term->test != TEST_EQUAL && !filter_is_comparison(term)) || !term->is_number || !isfinite(term->number))
        return false;
    /* No other double is between this one and the number, so only this one is in doubt. */
    double nearest = (double)term->number;
    bool passes = compare_number(term, nearest);
    bool is_floor = term->test != TEST_LESS && term->test != TEST_AT_MOST;
    bool is_ceiling = term->test != TEST_GREATER && term->test != TEST_AT_LEAST;
    *low = -INFINITY;
    *high = INFINITY;
    if (is_floor) *low = passes ? nearest : nextafter(nearest, INFINITY);
    if (is_ceiling) *high = passes ? nearest : nextafter(nearest, -INFINITY);
    return true;
}

static inline bool search_folded(const filter_term *term, slice folded) {
    switch (term->test) {
    case TEST_PATTERN: return fits_pattern(folded, term->folded);
    case TEST_SUBSTRING: return slice_contains(folded, term->folded);
    case TEST_SUBSTRINGS: return has_pieces(folded, term->folded);
    default: return has_words(folded, term->folded);
    }
}

/* Searches the text again after each layer of escapes is taken off, as a message that is quoted in JSON needs. */
static bool search_unescaped(const filter_term *term, slice text, buffer *scratch) {
    unescaper layers = unescaper_open(text, scratch->account);
    bool found = false;
    while (!found && unescaper_next(&layers)) {
        buffer_clear(scratch);
        words_fold(scratch, layers.text);
        found = search_folded(term, buffer_slice(scratch));
    }
    if (!unescaper_close(&layers)) scratch->failed = true;
    return found;
}

bool compare_text(const comparison *c, slice text) {
    const filter_term *term = c->term;
    buffer *scratch = c->scratch;
    if (term->test == TEST_EXISTS) return true;
    if (term->test == TEST_EQUAL) return slice_equal(text, term->text);
    if (term->test == TEST_REGEX) return regex_search(c->pattern, text);
    if (filter_is_comparison(term)) {
        int64_t integer;
        double real;
        if (text_to_i64(text, &integer)) return compare_number(term, (long double)integer);
        return text_to_double(text, &real) && compare_number(term, real);
    }
    buffer_clear(scratch);
    bool plain = words_fold(scratch, text);
    if (search_folded(term, buffer_slice(scratch))) return true;
    return !plain && search_unescaped(term, text, scratch);
}

/* Bytes are compared in the form in which they are shown, which is base64. */
static bool compare_bytes(const comparison *c, slice bytes) {
    buffer text = {.account = c->scratch->account};
    text_put_base64(&text, bytes);
    bool matches = compare_text(c, buffer_slice(&text));
    c->scratch->failed |= text.failed;
    buffer_free(&text);
    return matches;
}

static bool compare_at(const comparison *c, value v, unsigned depth) {
    const filter_term *term = c->term;
    bool numeric = term->test == TEST_EQUAL || filter_is_comparison(term);
    bool searches = term->field == TERM_ANY || term->field == TERM_WORDS;
    char text[TEXT_NUMBER_MAX];
    value_walk inside;
    value item;
    slice key;
    switch (depth > LIMIT_VALUE_DEPTH ? VALUE_EMPTY : v.type) {
    case VALUE_STRING: return compare_text(c, value_data(v));
    case VALUE_BOOL: return compare_text(c, v.integer ? SLICE("true") : SLICE("false"));
    case VALUE_BYTES: return !filter_is_comparison(term) && compare_bytes(c, value_data(v));
    case VALUE_INT:
        if (numeric) return compare_number(term, (long double)v.integer);
        return compare_text(c, text_from_i64(text, v.integer));
    case VALUE_DOUBLE:
        if (numeric && (term->is_number || isfinite(v.real))) return compare_number(term, v.real);
        return compare_text(c, text_from_double(text, v.real));
    case VALUE_ARRAY:
        for (inside = value_walk_inside(v); value_next_item(&inside, &item);) {
            if (compare_at(c, item, depth + 1)) return true;
        }
        return false;
    case VALUE_MAP:
        for (inside = value_walk_inside(v); searches && value_next_pair(&inside, &key, &item);) {
            if (compare_at(c, item, depth + 1)) return true;
        }
        return false;
    default: return false;
    }
}

bool compare_value(const comparison *c, value v) { return c->term->test == TEST_EXISTS || compare_at(c, v, 0); }
