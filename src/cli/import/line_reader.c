#include "cli/import/line_reader.h"

#include <unistd.h>

#include "base/hash.h"
#include "cli/import/limits.h"

#define SAMPLE_BYTES KIB
#define TAR_MAGIC_OFFSET 257

bool line_reader_open(line_reader *l, int fd, const char *named_encoding, error *err) {
    *l = (line_reader){.fd = fd, .named_encoding = named_encoding};
    return input_open(fd, &l->in, err);
}

void line_reader_close(line_reader *l) {
    input_close(l->in);
    encoding_close(&l->encoding);
    buffer_free(&l->raw);
    buffer_free(&l->decoded);
    *l = (line_reader){.fd = -1};
}

/* Returns up to LINE_MARK_SPAN_BYTES that end at this index of `raw`. */
static slice span_before(const line_reader *l, size_t end) {
    return slice_tail(slice_head(buffer_slice(&l->raw), end), end - MIN(end, LINE_MARK_SPAN_BYTES));
}

static uint64_t hash_head(const line_reader *l, uint64_t offset) {
    return hash_bytes((slice){l->head, MIN(offset, LINE_MARK_SPAN_BYTES)});
}

line_mark line_reader_mark(const line_reader *l) {
    uint64_t offset = l->raw_from + l->cursor.at;
    return (line_mark){
        .offset = offset,
        .lines = l->cursor.lines,
        .head_hash = hash_head(l, offset),
        .tail_hash = hash_bytes(span_before(l, l->cursor.at)),
    };
}

static void drop_consumed(line_reader *l) {
    line_cursor *c = &l->cursor;
    assert(c->at <= c->scanned && c->scanned <= l->raw.len);
    if (c->scanned - c->at > IMPORT_LINE_MAX_BYTES) c->skipping = true;
    if (c->skipping) c->at = c->scanned;
    size_t dropped = c->at - span_before(l, c->at).len;
    if (dropped == 0) return;
    memmove(l->raw.data, l->raw.data + dropped, l->raw.len - dropped);
    l->raw.len -= dropped;
    l->raw_from += dropped;
    c->at -= dropped;
    c->scanned -= dropped;
}

/* UTF-16 that is read byte by byte is often valid UTF-8, with a NUL between any two letters. */
static bool has_wide_units(slice text) {
    size_t lone_nuls = 0;
    for (size_t at = slice_find(text, 1, SLICE("\0")); at != SLICE_NOT_FOUND;
         at = slice_find(text, at + 1, SLICE("\0")))
        lone_nuls += text.ptr[at - 1] != '\0';
    return lone_nuls > 1 && lone_nuls * 8 > text.len;
}

static bool is_binary(slice start) {
    static const slice magics[] = {SLICE_INIT("PK\3\4"), SLICE_INIT("LPKSHHRH"), SLICE_INIT("SQLite format 3\0")};
    for (size_t i = 0; i < COUNT(magics); i++) {
        if (slice_starts_with(start, magics[i])) return true;
    }
    size_t odd = 0;
    for (size_t i = 0; i < start.len; i++) {
        char c = start.ptr[i];
        odd += c > 0 && c < ' ' && !ascii_is_space(c) && !strchr("\a\b\x1B\x1E", c);
    }
    return odd > 3 + start.len / 32 || has_wide_units(start) ||
           slice_starts_with(slice_tail(start, TAR_MAGIC_OFFSET), SLICE("ustar"));
}

/* A file that is no text gets one error, and not one for each of its lines. */
static bool choose_encoding(line_reader *l, error *err) {
    slice start = slice_head(buffer_slice(&l->raw), SAMPLE_BYTES);
    if (!l->named_encoding && !encoding_is_marked(start) && is_binary(start))
        return error_fail(err, ERR_UNSUPPORTED,
                          "line 1: this is not text in UTF-8. Name another encoding with --encoding, such as UTF-16LE. "
                          "Unpack anything but gzip and zstd first, read a journal with journalctl -o json, and give "
                          "the Collector's file exporter the format json and no compression");
    return encoding_open(&l->encoding, start, l->named_encoding, err);
}

bool line_reader_fill(line_reader *l, bool *grew, error *err) {
    if (l->decoded.failed) return error_no_memory(err);
    drop_consumed(l);
    uint64_t before = line_reader_read_offset(l);
    if (!input_read(l->in, &l->raw, err)) return false;
    *grew = line_reader_read_offset(l) > before;
    if (*grew && before < LINE_MARK_SPAN_BYTES) memcpy(l->head, l->raw.data, MIN(l->raw.len, LINE_MARK_SPAN_BYTES));
    /* One byte might be half of a byte order mark. */
    bool can_choose = l->raw.len > 1 || (l->raw.len == 1 && (uint8_t)l->raw.data[0] < 0xEF);
    if (l->encoding.name || !can_choose) return true;
    return choose_encoding(l, err);
}

/* Passes what belongs to no line: the second half of a CRLF, and the NULs that a crash leaves, or a writer that goes on
 * at its old offset after its file was truncated. */
static void skip_between_lines(line_reader *l) {
    line_cursor *c = &l->cursor;
    for (size_t size = l->encoding.unit_bytes; c->at + size <= l->raw.len; c->at += size) {
        uint32_t unit = encoding_unit(&l->encoding, l->raw.data + c->at);
        if (unit != 0 && !(c->after_cr && (unit == '\n' || unit == '\r'))) break;
        /* CR CR LF is one end, from converting a file twice; CR CR and then text is a blank line. */
        if (unit == '\r' &&
            (c->at + 2 * size > l->raw.len || encoding_unit(&l->encoding, l->raw.data + c->at + size) != '\n'))
            break;
        c->after_cr = unit == '\r';
    }
    c->scanned = MAX(c->scanned, c->at);
}

/* Moves `scanned` to the next CR or LF, and returns that; or 0 if there is none. */
static uint32_t find_end(line_reader *l) {
    size_t size = l->encoding.unit_bytes, i = l->cursor.scanned;
    const char *bytes = l->raw.data;
    uint32_t end = 0;
    if (size == 1) {
        while (i < l->raw.len && bytes[i] != '\n' && bytes[i] != '\r') i++;
    }
    for (; i + size <= l->raw.len; i += size) {
        uint32_t unit = encoding_unit(&l->encoding, bytes + i);
        end = unit == '\n' || unit == '\r' ? unit : 0;
        if (end) break;
    }
    l->cursor.scanned = i;
    return end;
}

bool line_reader_next(line_reader *l, bool ended, file_line *out) {
    line_cursor *c = &l->cursor;
    if (!l->encoding.name) return false;
    skip_between_lines(l);
    uint32_t end = find_end(l);
    if (!end && !(ended && (c->at < l->raw.len || c->skipping))) return false;

    slice bytes = {l->raw.data + c->at, (end ? c->scanned : l->raw.len) - c->at};
    *out = (file_line){.text = SLICE(""),
                       .start = line_reader_mark(l),
                       .too_long = c->skipping || bytes.len > IMPORT_LINE_MAX_BYTES,
                       .bytes = bytes};
    if (!out->too_long)
        out->is_undecodable =
            !encoding_decode(&l->encoding, bytes, &l->decoded, &out->text) || has_wide_units(out->text);
    if (out->is_undecodable && l->encoding.unit_bytes == 1) out->text = bytes;
    /* On any line, since files are put together with cat. */
    while (slice_starts_with(out->text, SLICE(ENCODING_UTF8_MARK)))
        out->text = slice_tail(out->text, strlen(ENCODING_UTF8_MARK));

    size_t next = end ? c->scanned + l->encoding.unit_bytes : l->raw.len;
    *c = (line_cursor){.at = next, .scanned = next, .lines = c->lines + 1, .after_cr = end == '\r'};
    return true;
}

/* Puts a plain file's reader where it would be had it read on until `offset`, and held nothing. */
static bool jump(line_reader *l, uint64_t offset, error *err) {
    if (lseek(l->fd, (off_t)offset, SEEK_SET) < 0) return error_errno(err, "cannot seek");
    buffer_clear(&l->raw);
    l->raw_from = offset;
    l->cursor = (line_cursor){0};
    return true;
}

/* Reads until `raw` reaches the offset or the file ends, and keeps only what a mark needs. */
static bool read_until(line_reader *l, uint64_t offset, error *err) {
    for (bool grew = true; grew && line_reader_read_offset(l) < offset;) {
        l->cursor.at = l->cursor.scanned = l->raw.len;
        if (!line_reader_fill(l, &grew, err)) return false;
    }
    return true;
}

bool line_reader_seek(line_reader *l, line_mark mark, bool *found, error *err) {
    *found = false;
    if (!read_until(l, MIN(mark.offset, LINE_MARK_SPAN_BYTES), err)) return false;
    if (hash_head(l, mark.offset) != mark.head_hash) return true;
    bool is_far = mark.offset > line_reader_read_offset(l) + LINE_MARK_SPAN_BYTES;
    if (is_far && !input_is_compressed(l->in) && !jump(l, mark.offset - LINE_MARK_SPAN_BYTES, err)) return false;
    if (!read_until(l, mark.offset, err)) return false;
    if (line_reader_read_offset(l) < mark.offset) return true;

    size_t at = mark.offset - l->raw_from;
    size_t size = l->encoding.unit_bytes;
    bool after_cr = size && at >= size && encoding_unit(&l->encoding, l->raw.data + at - size) == '\r';
    l->cursor = (line_cursor){.at = at, .scanned = at, .lines = mark.lines, .after_cr = after_cr};
    *found = line_reader_mark(l).tail_hash == mark.tail_hash;
    return true;
}

bool line_reader_is_intact(const line_reader *l, uint64_t offset) {
    if (input_is_compressed(l->in)) return true;
    char now[LINE_MARK_SPAN_BYTES];
    slice then = span_before(l, offset - l->raw_from);
    if (pread(l->fd, now, then.len, (off_t)(offset - then.len)) != (ssize_t)then.len) return false;
    return slice_equal((slice){now, then.len}, then);
}
