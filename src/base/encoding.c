#include "base/encoding.h"

#include <errno.h>

#include "base/utf8.h"

/* glibc loads UTF-16 from a module, which a static program cannot count on. UCS-2 is built in, and lacks only the
 * characters past U+FFFF. */
#ifdef PINTAIL_SMALL
#define UTF16 "UCS-2"
#else
#define UTF16 "UTF-16"
#endif

/* This is enough for any one character, and for a letter that the converter held back. */
#define SPARE_BYTES 64

/* The mark of UTF-32LE starts with that of UTF-16LE, and so comes before it. */
static const struct {
    slice mark;
    encoding encoding;
} marked[] = {
    {SLICE_INIT(ENCODING_UTF8_MARK), {.name = "UTF-8", .unit_bytes = 1}},
    {SLICE_INIT("\xFF\xFE\0\0"), {.name = "UTF-32LE", .unit_bytes = 4}},
    {SLICE_INIT("\0\0\xFE\xFF"), {.name = "UTF-32BE", .unit_bytes = 4, .big_endian = true}},
    {SLICE_INIT("\xFF\xFE"), {.name = UTF16 "LE", .unit_bytes = 2}},
    {SLICE_INIT("\xFE\xFF"), {.name = UTF16 "BE", .unit_bytes = 2, .big_endian = true}},
};

static const encoding *by_mark(slice start) {
    for (size_t i = 0; i < COUNT(marked); i++) {
        if (slice_starts_with(start, marked[i].mark)) return &marked[i].encoding;
    }
    return NULL;
}

static encoding by_name(const char *name) {
    for (size_t i = 0; i < COUNT(marked); i++) {
        if (slice_equal_nocase(slice_of(name), slice_of(marked[i].encoding.name))) return marked[i].encoding;
    }
    return (encoding){.name = name, .unit_bytes = 1};
}

bool encoding_is_marked(slice start) { return by_mark(start) != NULL; }

bool encoding_open(encoding *e, slice start, const char *name, error *err) {
    const encoding *found = by_mark(start);
    *e = found ? *found : by_name(name ? name : "UTF-8");
    if (strcmp(e->name, "UTF-8") == 0) return true;
    e->converter = iconv_open("UTF-8", e->name);
    if ((intptr_t)e->converter != -1) return true;
    error_set(err, ERR_INVALID, "there is no encoding '%.80s'; iconv --list names them", e->name);
    *e = (encoding){0};
    return false;
}

void encoding_close(encoding *e) {
    if (e->converter) iconv_close(e->converter);
    *e = (encoding){0};
}

/* Converts text and appends it to `out`. If `from` is NULL it ends the text instead, which writes what the converter
 * held back and resets it. */
static bool convert(const encoding *e, char **from, size_t *from_left, buffer *out) {
    while (buffer_reserve(out, *from_left + SPARE_BYTES)) {
        char *to = out->data + out->len;
        size_t to_left = out->capacity - out->len;
        bool is_done = iconv(e->converter, from, from_left, &to, &to_left) != (size_t)-1;
        out->len = (size_t)(to - out->data);
        if (is_done || errno != E2BIG) return is_done;
    }
    return false;
}

static slice valid_start(slice bytes) {
    for (slice rest = bytes; rest.len;) {
        size_t left = rest.len;
        if (utf8_next(&rest) == UTF8_REPLACEMENT && left - rest.len == 1) return slice_head(bytes, bytes.len - left);
    }
    return bytes;
}

bool encoding_decode(const encoding *e, slice bytes, buffer *scratch, slice *text) {
    if (!e->converter) {
        *text = utf8_valid(bytes) ? bytes : valid_start(bytes);
        return text->len == bytes.len;
    }
    char *from = (char *)bytes.ptr;
    buffer_clear(scratch);
    bool is_whole = convert(e, &from, &bytes.len, scratch);
    bool is_ended = convert(e, NULL, &(size_t){0}, scratch);
    *text = buffer_slice(scratch);
    return is_whole && is_ended;
}

bool encoding_check_name(const char *name, error *err) {
    encoding e;
    if (!encoding_open(&e, SLICE(""), name, err)) return false;
    buffer scratch = {0};
    slice text;
    bool has_lines =
        e.unit_bytes > 1 || (encoding_decode(&e, SLICE("\n"), &scratch, &text) && slice_equal(text, SLICE("\n")));
    buffer_free(&scratch);
    encoding_close(&e);
    if (!has_lines)
        return error_fail(err, ERR_INVALID, "cannot find the lines in %.80s; name its byte order, as in UTF-16LE",
                          name);
    return true;
}
