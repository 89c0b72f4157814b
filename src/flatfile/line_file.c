#include "flatfile/line_file.h"

#define CHUNK_BYTES (64 * KIB)
/* A document, and room for the white space that an editor may have left around it. */
#define RAW_LINE_MAX_BYTES (FLATFILE_DOCUMENT_MAX_BYTES + CHUNK_BYTES)

slice lines_trim(slice raw, size_t *offset) {
    const slice mark = SLICE("\xEF\xBB\xBF"); /* On any line, as when files have been joined. */
    slice text = slice_trim(slice_starts_with(raw, mark) ? slice_tail(raw, mark.len) : raw);
    if (text.len) *offset += (size_t)(text.ptr - raw.ptr);
    return text;
}

bool lines_report_damage(line_file file, size_t offset, error *err) {
    size_t number = 1;
    char chunk[16 * KIB];
    for (size_t at = 0, size; at < offset; at += size) {
        size = MIN(sizeof chunk, offset - at);
        if (!fs_read_at(file.fd, chunk, size, at, err)) return error_wrap(err, "%s", file.path);
        for (size_t i = 0; i < size; i++) number += chunk[i] == '\n';
    }
    if (err->kind == ERR_INVALID || err->kind == ERR_LIMIT) err->kind = ERR_CORRUPT;
    return error_wrap(err, "%s, line %zu", file.path, number);
}

typedef struct {
    line_file file;
    line_visitor *visit;
    void *context;
    buffer window; /* Bytes of the file that have not been visited, from `offset` on. */
    size_t offset;
    buffer scratch;
} line_walk;

static bool visit_line(line_walk *r, slice raw, error *err) {
    size_t offset = r->offset;
    slice text = lines_trim(raw, &offset);
    if (text.len == 0) return true;
    document_line line;
    if (!line_parse(text, &r->scratch, &line, err)) return lines_report_damage(r->file, offset, err);
    line.offset = offset;
    return r->visit(r->context, &line, err);
}

/* Visits the window's whole lines and keeps the rest. */
static bool visit_window(line_walk *r, bool is_last, error *err) {
    slice rest = buffer_slice(&r->window);
    for (const char *newline; (newline = memchr(rest.ptr, '\n', rest.len));) {
        size_t length = (size_t)(newline - rest.ptr);
        if (!visit_line(r, slice_head(rest, length), err)) return false;
        rest = slice_tail(rest, length + 1);
        r->offset += length + 1;
    }
    if (is_last) return visit_line(r, rest, err);
    if (rest.len > RAW_LINE_MAX_BYTES) {
        error_set(err, ERR_LIMIT, "the line is longer than " FLATFILE_DOCUMENT_MAX_TEXT);
        return lines_report_damage(r->file, r->offset, err);
    }
    memmove(r->window.data, rest.ptr, rest.len);
    r->window.len = rest.len;
    return true;
}

static bool extend_window(line_walk *r, size_t offset, size_t size, error *err) {
    void *target = buffer_extend(&r->window, size);
    if (!target) return error_no_memory(err);
    if (!fs_read_at(r->file.fd, target, size, offset, err)) return error_wrap(err, "%s", r->file.path);
    return true;
}

bool lines_read(line_file file, size_t from, size_t to, line_visitor *visit, void *context, error *err) {
    line_walk r = {.file = file, .visit = visit, .context = context, .offset = from};
    bool ok = true;
    for (size_t at = from, size; ok && at < to; at += size) {
        size = MIN(CHUNK_BYTES, to - at);
        ok = extend_window(&r, at, size, err) && visit_window(&r, at + size == to, err);
    }
    buffer_free(&r.window);
    buffer_free(&r.scratch);
    return ok;
}

/* A file may have grown before its bytes reached the disk, and then ends in zeros. */
static bool drop_zeros(line_file file, size_t *end, error *err) {
    char chunk[4 * KIB];
    for (size_t kept = 0; *end && !kept;) {
        size_t size = MIN(sizeof chunk, *end);
        if (!fs_read_at(file.fd, chunk, size, *end - size, err)) return false;
        for (kept = size; kept && chunk[kept - 1] == '\0';) kept--;
        *end -= size - kept;
    }
    return true;
}

static bool drop_cut_line(line_file file, size_t *end, buffer *tail, error *err) {
    size_t size = MIN(FLATFILE_DOCUMENT_MAX_BYTES + 1, *end);
    if (!buffer_extend(tail, size)) return error_no_memory(err);
    if (!fs_read_at(file.fd, tail->data, size, *end - size, err)) return false;
    const char *newline = memrchr(tail->data, '\n', size);
    slice last = slice_tail(buffer_slice(tail), newline ? (size_t)(newline + 1 - tail->data) : 0);
    if (last.len <= FLATFILE_DOCUMENT_MAX_BYTES && line_is_cut_short(last)) *end -= last.len;
    return true;
}

bool lines_find_end(line_file file, size_t size, size_t *end, error *err) {
    *end = size;
    buffer tail = {0};
    bool ok = drop_zeros(file, end, err) && drop_cut_line(file, end, &tail, err);
    buffer_free(&tail);
    if (!ok) return error_wrap(err, "%s", file.path);
    return true;
}

bool lines_is_boundary(line_file file, size_t offset, size_t size) {
    if (offset == 0 || offset >= size) return offset <= size;
    char around[2];
    error ignored;
    return fs_read_at(file.fd, around, sizeof around, offset - 1, &ignored) && memchr(around, '\n', sizeof around);
}
