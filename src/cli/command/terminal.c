#include "cli/command/terminal.h"

#include "base/utf8.h"

static bool is_control(uint32_t c) {
    return c < 0x20 || (c >= 0x7F && c <= 0x9F) || /* C0, DEL and C1. */
           (c >= 0x2028 && c <= 0x202E) ||         /* Line and paragraph separators; embeddings and overrides. */
           (c >= 0x2066 && c <= 0x2069);           /* Isolates. */
}

void terminal_put_line(buffer *out, slice text) {
    while (text.len) {
        size_t plain = 0;
        while (plain < text.len && text.ptr[plain] >= ' ' && text.ptr[plain] <= '~') plain++;
        buffer_append(out, slice_head(text, plain));
        text = slice_tail(text, plain);
        if (text.len == 0) break;

        uint32_t c = utf8_next(&text);
        if (c == '\n') {
            buffer_text(out, "\\n");
        } else if (c == '\r') {
            buffer_text(out, "\\r");
        } else if (c == '\t') {
            buffer_text(out, "\\t");
        } else if (is_control(c)) {
            buffer_printf(out, "\\u%04x", c);
        } else {
            utf8_put(out, c);
        }
    }
}

bool terminal_write(FILE *out, slice text, error *err) {
    if (fwrite(text.ptr, 1, text.len, out) != text.len || fflush(out) != 0) return error_errno(err, "cannot write");
    return true;
}
