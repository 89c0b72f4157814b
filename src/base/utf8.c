#include "base/utf8.h"

#include <stdio.h>
#include <utf8proc.h>

/* The size of the code point that starts `text`, or 0 if it is malformed. */
static size_t decode(slice text, uint32_t *code_point) {
    utf8proc_int32_t decoded = (uint8_t)text.ptr[0];
    utf8proc_ssize_t size = 1;
    if (decoded >= 0x80) size = utf8proc_iterate((const utf8proc_uint8_t *)text.ptr, (ptrdiff_t)text.len, &decoded);
    *code_point = size > 0 ? (uint32_t)decoded : UTF8_REPLACEMENT;
    return size > 0 ? (size_t)size : 0;
}

uint32_t utf8_next(slice *text) {
    uint32_t code_point;
    size_t size = decode(*text, &code_point);
    size = MAX(size, 1);
    *text = (slice){text->ptr + size, text->len - size};
    return code_point;
}

slice utf8_spell(uint32_t code_point, char room[static UTF8_BYTES_MAX]) {
    if (!utf8proc_codepoint_valid((utf8proc_int32_t)code_point)) code_point = UTF8_REPLACEMENT;
    return (slice){room, (size_t)utf8proc_encode_char((utf8proc_int32_t)code_point, (utf8proc_uint8_t *)room)};
}

void utf8_put(buffer *out, uint32_t code_point) {
    char room[UTF8_BYTES_MAX];
    buffer_append(out, utf8_spell(code_point, room));
}

bool utf8_valid_slow(slice text) {
    for (uint32_t code_point; text.len;) {
        size_t size = text.len >= LANES && !(text.ptr[0] & 0x80) ? lanes_first(lanes_load(text.ptr) < 0)
                                                                 : decode(text, &code_point);
        if (size == 0) return false;
        text = slice_tail(text, size);
    }
    return true;
}

void utf8_repair(buffer *out, slice text) {
    if (utf8_valid(text)) {
        buffer_append(out, text);
        return;
    }
    while (text.len) utf8_put(out, utf8_next(&text));
}

slice utf8_truncate(slice text, size_t max_bytes) {
    if (text.len <= max_bytes) return text;
    while (max_bytes && (text.ptr[max_bytes] & 0xC0) == 0x80) max_bytes--;
    return slice_head(text, max_bytes);
}

void utf8_copy(char *out, size_t size, slice text) {
    snprintf(out, size, "%.*s", SLICE_ARGS(utf8_truncate(text, size - 1)));
}
