#include "cli/import/framing.h"

#include "base/scanning.h"
#include "cli/import/limits.h"

#define SAMPLE_LINES 200
#define RECORD_SEPARATOR "\x1E" /* Before each value of a JSON text sequence. */

void framer_free(framer *f) { buffer_free(&f->open); }

bool framer_finish(framer *f, json_frame *out) {
    if (!framer_is_open(f)) return false;
    f->depth = 0;
    *out = (json_frame){.kind = FRAME_CUT_SHORT, .text = buffer_slice(&f->open), .start = f->start};
    return true;
}

/* Returns how much of the text belongs to the open object. No string goes on past its line. */
static size_t scan(framer *f, slice text, bool *in_string) {
    size_t i = 0;
    for (*in_string = false; i < text.len && f->depth > 0; i++) {
        char c = text.ptr[i];
        if (*in_string) {
            i += c == '\\';
            *in_string = c != '"';
        } else if (!ascii_is_blank(c)) {
            *in_string = c == '"';
            f->depth += c == '{' || c == '[';
            f->depth -= c == '}' || c == ']';
            f->last = c;
        }
    }
    return MIN(i, text.len);
}

/* A line that was cut short, by a crash or a full disk, must not swallow those after it. */
static bool can_continue(const framer *f, slice line) {
    size_t indent = take_all(&line, ascii_is_blank).len;
    return line.len == 0 || indent > f->indent || next_is_one_of(line, "\"}],") ||
           (!f->is_one_line && strchr("[,:", f->last));
}

/* Adds to the open object what `*rest` has of it, of which the first `skipped` bytes have been scanned. Returns whether
 * that gives a frame. */
static bool extend_object(framer *f, slice *rest, size_t skipped, json_frame *out) {
    bool in_string;
    bool began_here = skipped > 0;
    slice own = slice_head(*rest, skipped + scan(f, slice_tail(*rest, skipped), &in_string));
    *rest = slice_tail(*rest, own.len);
    if (!began_here || f->depth > 0) {
        if (f->open.len + own.len > IMPORT_LINE_MAX_BYTES) f->too_long = true;
        if (!f->too_long && !began_here) buffer_byte(&f->open, '\n');
        if (!f->too_long) buffer_append(&f->open, own);
        own = buffer_slice(&f->open);
    }
    f->is_one_line = began_here;
    if (in_string) return framer_finish(f, out);
    *out = (json_frame){
        .kind = f->too_long || f->open.failed ? FRAME_TOO_LONG : FRAME_OBJECT, .text = own, .start = f->start};
    return f->depth == 0;
}

bool framer_next(framer *f, const file_line *line, slice *rest, json_frame *out) {
    if (framer_is_open(f)) {
        if (can_continue(f, *rest)) return extend_object(f, rest, 0, out);
        return framer_finish(f, out);
    }

    slice before = *rest, text = line->text;
    while (take_spaces(rest) || take_any(rest, "[],\x1A" RECORD_SEPARATOR)) continue;
    *rest = trim_end(*rest);
    if (rest->len == 0) return false;
    if (rest->ptr[0] != '{') {
        *out = (json_frame){.kind = FRAME_NO_OBJECT, .text = slice_trim(before), .start = line->start};
        rest->len = 0;
        return true;
    }
    buffer_clear(&f->open);
    *f = (framer){
        .open = f->open, .start = line->start, .depth = 1, .indent = take_all(&text, ascii_is_blank).len, .last = '{'};
    return extend_object(f, rest, 1, out);
}

bool framer_looks_like_json(line_reader *lines, bool ended) {
    line_cursor before = lines->cursor;
    size_t count = 0, objects = 0, insides = 0;
    for (file_line line; count < SAMPLE_LINES && line_reader_next(lines, ended, &line);) {
        slice text = slice_trim(line.text);
        if (text.len == 0 || slice_starts_with(text, SLICE("```"))) continue;
        /* The first line settles it if it can, since indented JSON is mostly lines that could be anything. */
        count++;
        bool opens_all = count == 1 && (slice_equal(text, SLICE("{")) || slice_equal(text, SLICE("[")) ||
                                        slice_starts_with(text, SLICE("{\"")));
        if (opens_all) objects = SAMPLE_LINES;
        while (take_spaces(&text) || take_any(&text, "[" RECORD_SEPARATOR)) continue;
        objects += next_is_one_of(text, "{");
        insides += text.len == 0 || next_is_one_of(text, "\"}]");
    }
    lines->cursor = before;
    return objects > 0 && 2 * (objects + insides) >= count;
}
