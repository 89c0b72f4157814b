#include "model/prefilter/escaped_needle.h"

#include "base/utf8.h"
#include "model/escapes.h"
#include "model/words.h"

#define FOUR_BYTE_LEAD_MIN 0xF0

static void add_escape_mark(needle_set *marks, slice letters) {
    needle mark = needle_of(SLICE("\\"));
    needle_append(&mark, byte_class_around(letters));
    needle_set_add(marks, &mark);
}

void escaped_needle_list_marks(const needle *sought, needle_set *marks) {
    assert(marks->count == 0);
    marks->items[marks->count++] = needle_of((slice){&(char){ASCII_ESC}, 1});
    /* These begin \uXXXX and the spellings of ESC. They are paired so that few other letters are in their classes. */
    add_escape_mark(marks, SLICE("ue"));
    add_escape_mark(marks, SLICE("x0"));
    if (needle_places_taking(sought, '"')) add_escape_mark(marks, SLICE("\""));
    if (needle_places_taking(sought, '/')) add_escape_mark(marks, SLICE("/"));
}

/* Whether the text ends with the needle's first `length` places. */
static bool ends_with_start(const needle *n, slice text, size_t length) {
    return length <= text.len && needle_takes(n, 0, (slice){text.ptr + text.len - length, length});
}

/* Whether a terminal code after this text may stand inside the needle. */
static bool may_hold_code(const needle *n, slice before) {
    if (before.len == 0) return false;
    for (unsigned places = needle_places_taking(n, before.ptr[before.len - 1]); places; places &= places - 1) {
        size_t length = (size_t)__builtin_ctz(places) + 1;
        if (length < n->length && ends_with_start(n, before, length)) return true;
    }
    return false;
}

/* Whether this character, in whatever spelling, may be a part of the needle after this text. */
static bool may_hold_character(const needle *n, slice before, uint32_t code_point) {
    char bytes[UTF8_BYTES_MAX];
    slice spelt = utf8_spell(words_fold_character(code_point), bytes);
    for (unsigned places = needle_places_taking(n, spelt.ptr[0]); places; places &= places - 1) {
        size_t place = (size_t)__builtin_ctz(places);
        if (place + spelt.len <= n->length && needle_takes(n, place, spelt) && ends_with_start(n, before, place))
            return true;
    }
    return false;
}

bool escaped_needle_may_take_detour(const needle *sought, slice text, size_t at) {
    slice rest = slice_tail(text, at);
    return may_hold_character(sought, slice_head(text, at), utf8_next(&rest));
}

static bool has_four_byte_character(const needle *n) {
    for (size_t place = 0; place < n->length; place++) {
        if (n->low[place] >= FOUR_BYTE_LEAD_MIN) return true;
    }
    return false;
}

static bool is_surrogate(uint32_t unit) { return unit >= 0xD800 && unit <= 0xDFFF; }

/* An escape can also be put together from the pieces that other escapes and codes leave. That takes a spare backslash,
 * or a \u without its digits, and both are rare enough to be left to the test itself. */
bool escaped_needle_may_be_at(const needle *sought, slice text, size_t at) {
    slice before = slice_head(text, at);
    while (before.len && before.ptr[before.len - 1] == '\\') before.len--;
    if (text.ptr[at] == ASCII_ESC) return before.len < at || may_hold_code(sought, before);

    /* Each nesting of JSON doubles the backslashes of an escape. */
    size_t backslashes = at + 1 - before.len;
    if (backslashes & (backslashes - 1)) return true;
    char letter = text.ptr[at + 1];
    if (letter == '"' || letter == '/') return may_hold_character(sought, before, (uint32_t)letter);
    if (letter != 'u') return may_hold_code(sought, before);
    uint32_t unit;
    if (!escape_read_unit(slice_tail(text, at), &unit) || unit == '\\') return true;
    if (unit == ASCII_ESC) return may_hold_code(sought, before);
    return is_surrogate(unit) ? has_four_byte_character(sought) : may_hold_character(sought, before, unit);
}
