/* slice.h: borrowed bytes. A slice may hold NUL and is not terminated; copy it to keep it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/macros.h"

typedef struct {
    const char *ptr; /* May be NULL when len is 0. */
    size_t len;
} slice;

#define SLICE(literal) ((slice){"" literal, sizeof(literal) - 1})
/* Use this in place of SLICE in the initialiser of a static table. */
#define SLICE_INIT(literal)                                                                                            \
    { "" literal, sizeof(literal) - 1 }
/* The bytes of a variable, which must have no padding. */
#define SLICE_OF_OBJECT(object) ((slice){(const char *)&(object), sizeof(object)})
/* The two arguments of printf's "%.*s". */
#define SLICE_ARGS(s) (int)(s).len, (s).ptr ? (s).ptr : ""

static inline slice slice_of(const char *text) { return (slice){text, strlen(text)}; }

/* These return the first `count` bytes, and what follows those. A count past the end stands for all of the slice. */
static inline slice slice_head(slice s, size_t count) { return (slice){s.ptr, MIN(count, s.len)}; }
static inline slice slice_tail(slice s, size_t count) {
    return count < s.len ? (slice){s.ptr + count, s.len - count} : (slice){"", 0};
}

static inline bool slice_equal(slice a, slice b) {
    return a.len == b.len && (a.len == 0 || memcmp(a.ptr, b.ptr, a.len) == 0);
}

static inline bool slice_starts_with(slice s, slice prefix) { return slice_equal(slice_head(s, prefix.len), prefix); }
static inline bool slice_ends_with(slice s, slice suffix) {
    return s.len >= suffix.len && slice_equal(slice_tail(s, s.len - suffix.len), suffix);
}

static inline bool ascii_is_upper(char c) { return c >= 'A' && c <= 'Z'; }
static inline bool ascii_is_lower(char c) { return c >= 'a' && c <= 'z'; }
static inline bool ascii_is_letter(char c) { return ascii_is_lower((char)(c | ('a' - 'A'))); }
static inline char ascii_lower(char c) { return ascii_is_upper(c) ? (char)(c + ('a' - 'A')) : c; }
static inline bool ascii_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool ascii_is_alphanumeric(char c) { return ascii_is_letter(c) || ascii_is_digit(c); }
static inline bool ascii_is_blank(char c) { return c == ' ' || c == '\t'; }
static inline bool ascii_is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Orders slices by their bytes, as strcmp does. A prefix comes before the longer slice. */
int slice_compare(slice a, slice b);
/* Compares without regard to the case of ASCII letters. */
bool slice_equal_nocase(slice a, slice b);

#define SLICE_NOT_FOUND SIZE_MAX
/* This is the general case of slice_find. Nothing else calls it. */
size_t slice_find_any_length(slice s, size_t from, slice part);
/* Returns the offset, at or after `from`, at which `part` next starts, or else SLICE_NOT_FOUND. */
__attribute__((always_inline)) static inline size_t slice_find(slice s, size_t from, slice part) {
    if (!__builtin_constant_p(part.len) || part.len != 1) return slice_find_any_length(s, from, part);
    const char *hit = from < s.len ? memchr(s.ptr + from, part.ptr[0], s.len - from) : NULL;
    return hit ? (size_t)(hit - s.ptr) : SLICE_NOT_FOUND;
}
__attribute__((always_inline)) static inline bool slice_contains(slice s, slice part) {
    return slice_find(s, 0, part) != SLICE_NOT_FOUND;
}

/* Returns the slice without ASCII white space at either end. */
static inline slice slice_trim(slice s) {
    while (s.len && ascii_is_space(s.ptr[0])) s = (slice){s.ptr + 1, s.len - 1};
    while (s.len && ascii_is_space(s.ptr[s.len - 1])) s.len--;
    return s;
}

/* Takes the text before the next separator off `rest`, and the separator with it. Returns false once `rest` is empty.
 */
bool slice_next(slice *rest, char separator, slice *piece);
