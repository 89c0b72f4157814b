#include "model/escapes.h"

#include "base/text.h"
#include "base/utf8.h"

/* Moves all that comes before the next `wanted` from `rest` to `out`. Returns whether there is one. */
static bool copy_until(buffer *out, slice *rest, char wanted) {
    const char *found = memchr(rest->ptr, wanted, rest->len);
    size_t length = found ? (size_t)(found - rest->ptr) : rest->len;
    buffer_append(out, slice_head(*rest, length));
    *rest = slice_tail(*rest, length);
    return found != NULL;
}

/* ---- Terminal codes, as ECMA-48 has them ---- */

static bool has_at(slice text, size_t at, char low, char high) {
    return at < text.len && text.ptr[at] >= low && text.ptr[at] <= high;
}

/* An operating system command, such as the address of a link, ends with BEL or with ESC and a backslash. */
static size_t command_length(slice text) {
    for (size_t at = 2; at < text.len; at++) {
        if (text.ptr[at] == '\a') return at + 1;
        if (text.ptr[at] == ASCII_ESC) return has_at(text, at + 1, '\\', '\\') ? at + 2 : 0;
    }
    return 0;
}

/* Returns the length of the terminal code at the start of a text that starts with ESC, or 0 if there is none. */
static size_t code_length(slice text) {
    if (has_at(text, 1, ']', ']')) return command_length(text);
    if (has_at(text, 1, '(', ')')) return has_at(text, 2, '0', '~') ? 3 : 0; /* `tput sgr0` chooses a character set. */
    if (!has_at(text, 1, '[', '[')) return 0;
    size_t at = 2;
    while (has_at(text, at, '0', '?')) at++;
    return has_at(text, at, '@', '~') ? at + 1 : 0;
}

static bool may_be_in_word(char c) {
    return (uint8_t)c >= 0x80 || ascii_is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
}

/* Removes terminal codes. A code between two letters may separate two words, or colour half of one. It leaves a lone
 * ESC, which separates them until the next layer removes it. */
static void remove_codes(buffer *out, slice rest) {
    while (copy_until(out, &rest, ASCII_ESC)) {
        size_t length = code_length(rest);
        rest = slice_tail(rest, MAX(length, 1));
        if (length && out->len && may_be_in_word(out->data[out->len - 1]) && rest.len && may_be_in_word(rest.ptr[0]))
            buffer_byte(out, ASCII_ESC);
    }
}

/* ---- Escapes ---- */

#define UNIT_LENGTH 6

bool escape_read_unit(slice text, uint32_t *unit) {
    uint8_t bytes[2];
    if (!slice_starts_with(text, SLICE("\\u")) || !text_from_hex(slice_head(slice_tail(text, 2), 4), bytes, 2))
        return false;
    *unit = (uint32_t)bytes[0] << 8 | bytes[1];
    return true;
}

/* The text starts with a backslash. Returns the length of the escape, or 0 if that begins none. */
static size_t read_escape(slice text, uint32_t *code_point) {
    static const char letters[] = {'"', '\\', '/', 'b', 'f', 'n', 'r', 't'};
    const char *letter = text.len > 1 ? memchr(letters, text.ptr[1], sizeof letters) : NULL;
    if (letter) {
        *code_point = (uint32_t) "\"\\/\b\f\n\r\t"[letter - letters];
        return 2;
    }
    if (escape_read_unit(text, code_point)) {
        uint32_t low;
        if (*code_point >> 10 != 0xD800 >> 10 || !escape_read_unit(slice_tail(text, UNIT_LENGTH), &low) ||
            low >> 10 != 0xDC00 >> 10)
            return UNIT_LENGTH;
        *code_point = 0x10000 + ((*code_point & 0x3FF) << 10 | (low & 0x3FF));
        return (size_t)2 * UNIT_LENGTH;
    }
    /* How Python, Go, nginx, shells, Ruby and Rust write the start of a colour code when they quote text. */
    static const slice colours[] = {SLICE_INIT("\\x1b["), SLICE_INIT("\\x1B["), SLICE_INIT("\\033["),
                                    SLICE_INIT("\\e["), SLICE_INIT("\\u{1b}[")};
    *code_point = ASCII_ESC;
    for (size_t i = 0; i < COUNT(colours); i++) {
        if (slice_starts_with(text, colours[i])) return colours[i].len - 1;
    }
    return 0;
}

static void decode_escapes(buffer *out, slice rest) {
    while (copy_until(out, &rest, '\\')) {
        uint32_t code_point;
        size_t length = read_escape(rest, &code_point);
        utf8_put(out, length ? code_point : '\\');
        rest = slice_tail(rest, MAX(length, 1));
    }
}

/* ---- Layers ---- */

static bool holds(slice text, char c) { return text.len && memchr(text.ptr, c, text.len); }

bool unescaper_next(unescaper *u) {
    if (u->layers == ESCAPE_LAYERS_MAX) return false;
    bool has_codes = holds(u->text, ASCII_ESC);
    if (!has_codes && !holds(u->text, '\\')) return false;
    buffer *out = &u->rooms[u->layers++ % COUNT(u->rooms)];
    buffer_clear(out);
    if (!buffer_reserve(out, u->text.len)) return false;
    if (has_codes) {
        remove_codes(out, u->text);
    } else {
        decode_escapes(out, u->text);
    }
    bool changed = out->len < u->text.len; /* Each code and escape is longer than what it leaves. */
    u->text = buffer_slice(out);
    return changed && !out->failed;
}

bool unescaper_close(unescaper *u) {
    bool ok = !u->rooms[0].failed && !u->rooms[1].failed;
    buffer_free(&u->rooms[0]);
    buffer_free(&u->rooms[1]);
    return ok;
}
