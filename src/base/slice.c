#include "base/slice.h"

#include "base/lanes.h"

int slice_compare(slice a, slice b) {
    size_t shared = MIN(a.len, b.len);
    int order = shared ? memcmp(a.ptr, b.ptr, shared) : 0;
    return order ? order : COMPARE(a.len, b.len);
}

bool slice_equal_nocase(slice a, slice b) {
    if (a.len != b.len) return false;
    for (size_t i = 0; i < a.len; i++) {
        if (ascii_lower(a.ptr[i]) != ascii_lower(b.ptr[i])) return false;
    }
    return true;
}

/* Parts up to this size are searched for here. memmem builds a table first, which costs more than a whole search of a
 * line for a word. */
#define SHORT_PART_MAX_BYTES 32

static inline lanes ends_fit(const char *at, slice part) {
    return (lanes_load(at) == (signed char)part.ptr[0]) &
           (lanes_load(at + part.len - 1) == (signed char)part.ptr[part.len - 1]);
}

/* Skips the positions at which the part's first or last byte does not match. That is most of them, even if either byte
 * is common. */
static inline size_t skip_misfits(const char *text, size_t from, size_t places, slice part) {
    if (places < LANES) return from;
    for (; from < places - LANES; from += LANES) {
        lanes fits = ends_fit(text + from, part);
        if (lanes_any(fits)) return from + lanes_first(fits);
    }
    /* The last positions are tested together with some before them, so that no byte past the end is read. */
    size_t among_last = places - LANES + lanes_first(ends_fit(text + places - LANES, part));
    return MAX(from, among_last);
}

size_t slice_find_any_length(slice s, size_t from, slice part) {
    if (part.len == 0) return from;
    if (from >= s.len || s.len - from < part.len) return SLICE_NOT_FOUND;
    if (part.len > SHORT_PART_MAX_BYTES) {
        const char *hit = memmem(s.ptr + from, s.len - from, part.ptr, part.len);
        return hit ? (size_t)(hit - s.ptr) : SLICE_NOT_FOUND;
    }
    for (size_t places = s.len - part.len + 1; (from = skip_misfits(s.ptr, from, places, part)) < places; from++) {
        if (s.ptr[from] == part.ptr[0] && memcmp(s.ptr + from, part.ptr, part.len) == 0) return from;
    }
    return SLICE_NOT_FOUND;
}

bool slice_next(slice *rest, char separator, slice *piece) {
    if (rest->len == 0) return false;
    const char *found = memchr(rest->ptr, separator, rest->len);
    *piece = slice_head(*rest, found ? (size_t)(found - rest->ptr) : rest->len);
    *rest = slice_tail(*rest, piece->len + 1);
    return true;
}
