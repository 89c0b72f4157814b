/* scanning.h: tests and cuts of text, for the readers of log lines, stack traces and messages.
 *
 * A function whose name starts with take_ removes what it has matched from the text. If nothing matches, it leaves the
 * text as it is. */
#pragma once

#include "base/lanes.h"
#include "base/slice.h"

/* Every byte of a character outside ASCII counts as a letter. */
static inline bool is_name_byte(char c) { return ascii_is_alphanumeric(c) || c == '_' || (c & 0x80); }

__attribute__((always_inline)) static inline bool is_one_of(char c, const char *set) {
    bool found = false;
    /* A set is a literal, so this becomes a few comparisons. */
#pragma GCC unroll 16
    for (size_t i = 0; i < strlen(set); i++) found |= set[i] == c;
    return found;
}

__attribute__((always_inline)) static inline bool next_is_one_of(slice text, const char *set) {
    return text.len && is_one_of(text.ptr[0], set);
}

/* Takes the first `count` bytes. The text must have that many. */
static inline slice take_bytes(slice *text, size_t count) {
    slice taken = {text->ptr, count};
    if (count) *text = (slice){text->ptr + count, text->len - count};
    return taken;
}

/* Takes one byte, if it is in the set. */
__attribute__((always_inline)) static inline bool take_any(slice *text, const char *set) {
    bool found = next_is_one_of(*text, set);
    if (found) take_bytes(text, 1);
    return found;
}

static inline bool take_prefix(slice *text, slice prefix) {
    bool found = text->len >= prefix.len && memcmp(text->ptr, prefix.ptr, prefix.len) == 0;
    if (found) take_bytes(text, prefix.len);
    return found;
}

static inline bool take_suffix(slice *text, slice suffix) {
    bool found = slice_ends_with(*text, suffix);
    if (found) text->len -= suffix.len;
    return found;
}

/* Takes the bytes at the start that `belongs` accepts. There may be none. */
__attribute__((always_inline)) static inline slice take_all(slice *text, bool (*belongs)(char)) {
    size_t length = 0;
    while (length < text->len && belongs(text->ptr[length])) length++;
    return take_bytes(text, length);
}

/* Takes blanks, and the no-break spaces that come with text from a web page or from Java's and JavaScript's dates. */
static inline bool take_spaces(slice *text) {
    size_t before = text->len;
    while (take_any(text, " \t") || take_prefix(text, SLICE("\xC2\xA0")) || take_prefix(text, SLICE("\xE2\x80\xAF"))) {
    }
    return text->len < before;
}

/* Takes the rest of a string whose opening quote has been taken. If it is not closed, it takes all and returns false.
 */
static inline bool take_string(slice *text, slice *contents) {
    size_t i = 0;
    for (unsigned plain = LANES; plain == LANES && text->len - i >= LANES; i += plain) {
        lanes bytes = lanes_load(text->ptr + i);
        plain = lanes_first((bytes == '"') | (bytes == '\\'));
    }
    while (i < text->len && text->ptr[i] != '"') i += text->ptr[i] == '\\' ? 2 : 1;
    bool closed = i < text->len;
    *contents = slice_head(*text, i);
    *text = slice_tail(*text, i + 1);
    return closed;
}

/* Takes the next stretch of name bytes, and whatever comes before it. Returns false if there is none. */
static inline bool take_name(slice *rest, slice *name) {
    size_t start = 0;
    while (start < rest->len && !is_name_byte(rest->ptr[start])) start++;
    size_t end = start;
    while (end < rest->len && is_name_byte(rest->ptr[end])) end++;
    *name = slice_tail(slice_head(*rest, end), start);
    *rest = slice_tail(*rest, end);
    return name->len > 0;
}

static inline slice trim_end(slice text) {
    while (text.len && (ascii_is_space(text.ptr[text.len - 1]) || text.ptr[text.len - 1] == '\0')) text.len--;
    return text;
}

static inline slice first_line(slice text) {
    slice line = text;
    slice_next(&text, '\n', &line);
    return line;
}

/* Returns the size of a line's indent, in bytes. */
static inline size_t indent_of(slice line) {
    slice rest = line;
    take_spaces(&rest);
    return line.len - rest.len;
}

/* Returns what was taken off `before` to leave `after`. */
static inline slice taken_between(slice before, slice after) { return slice_head(before, before.len - after.len); }

/* Returns what comes before the marker, or all of the text if it lacks the marker. */
static inline slice text_before(slice text, slice marker) { return slice_head(text, slice_find(text, 0, marker)); }

/* Returns what comes after the marker, or nothing if the text lacks the marker. */
static inline slice text_after(slice text, slice marker) {
    size_t at = slice_find(text, 0, marker);
    return at == SLICE_NOT_FOUND ? SLICE("") : slice_tail(text, at + marker.len);
}

/* Returns what follows the last of any of the separators, or all of the text if it has none. */
__attribute__((always_inline)) static inline slice last_part(slice text, const char *separators) {
    size_t start = text.len;
    while (start > 0 && !is_one_of(text.ptr[start - 1], separators)) start--;
    return slice_tail(text, start);
}

/* Makes a list that ends with NULL, for is_any, starts_with_any and contains_any. */
#define ANY_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

static inline bool is_any(slice text, const char *const *list) {
    for (; text.len && *list; list++) {
        if (text.ptr[0] == **list && slice_equal(text, slice_of(*list))) return true;
    }
    return false;
}

static inline bool starts_with_any(slice text, const char *const *list) {
    for (; text.len && *list; list++) {
        if (text.ptr[0] == **list && slice_starts_with(text, slice_of(*list))) return true;
    }
    return false;
}

static inline bool contains_any(slice text, const char *const *list) {
    for (; *list; list++) {
        if (slice_contains(text, slice_of(*list))) return true;
    }
    return false;
}

#define STARTS_WITH(text, ...) starts_with_any(text, ANY_OF(__VA_ARGS__))
