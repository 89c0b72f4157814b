/* A message is its count of rows, and then for each column the sizes and the bytes of its codes, its ends and its data.
 * Each of those starts at a multiple of 8 bytes. */
#include "store/console/rows.h"

#define PARTS_PER_COLUMN 3

static size_t padded(size_t size) { return (size + 7) & ~(size_t)7; }

void rows_writer_init(rows_writer *w, const view_request *request, account *memory) {
    *w = (rows_writer){0};
    buffer empty = {.account = memory};
    for (uint64_t left = request->columns; left; left &= left - 1) {
        size_t column = lowest_of_set(left);
        sql_type type = column == VIEW_ROW_ID ? SQL_INTEGER : sql_views[request->signal].columns[column].type;
        w->columns[w->column_count++] =
            (column_writer){.is_text = sql_type_is_text(type), .codes = empty, .data = empty, .ends = empty};
    }
    rows_writer_clear(w);
}

void rows_writer_free(rows_writer *w) {
    for (column_writer *c = w->columns; c < w->columns + w->column_count; c++) {
        buffer_free(&c->codes);
        buffer_free(&c->data);
        buffer_free(&c->ends);
    }
}

void rows_writer_clear(rows_writer *w) {
    w->count = 0;
    for (column_writer *c = w->columns; c < w->columns + w->column_count; c++) {
        buffer_clear(&c->codes);
        buffer_clear(&c->data);
        buffer_clear(&c->ends);
        column_writer_add(c, c->is_text ? value_of_string(SLICE("")) : value_of_int(0)); /* That of CODE_ABSENT. */
    }
}

size_t rows_writer_size(const rows_writer *w) {
    size_t size = sizeof(uint64_t);
    for (const column_writer *c = w->columns; c < w->columns + w->column_count; c++)
        size += PARTS_PER_COLUMN * sizeof(uint64_t) + padded(c->codes.len) + padded(c->ends.len) + padded(c->data.len);
    return size;
}

bool rows_writer_ok(const rows_writer *w, error *err) {
    for (const column_writer *c = w->columns; c < w->columns + w->column_count; c++) {
        if (!buffer_ok(&c->codes, err) || !buffer_ok(&c->ends, err) || !buffer_ok(&c->data, err)) return false;
        if (c->data.len > UINT32_MAX) return error_fail(err, ERR_LIMIT, "a cell has more than 4GB");
    }
    return true;
}

static void put_part(buffer *out, const buffer *part) {
    static const char zeros[8];
    uint64_t size = part->len;
    BUFFER_PUSH(out, size);
    buffer_append(out, buffer_slice(part));
    buffer_write(out, zeros, padded(size) - size);
}

void rows_writer_put(const rows_writer *w, buffer *out) {
    assert(w->count > 0 && w->count <= BLOCK_ROWS_MAX);
    uint64_t count = w->count;
    BUFFER_PUSH(out, count);
    for (const column_writer *c = w->columns; c < w->columns + w->column_count; c++) {
        put_part(out, &c->codes);
        put_part(out, &c->ends);
        put_part(out, &c->data);
    }
}

static slice read_part(pb_reader *r) {
    size_t size = pb_read_fixed(r, sizeof(uint64_t));
    return slice_head(pb_read_raw(r, padded(size)), size);
}

static value_column read_column(pb_reader *r, size_t count) {
    slice codes = read_part(r);
    slice ends = read_part(r);
    slice data = read_part(r);
    value_column c = {.codes = codes.len ? (const void *)codes.ptr : column_flat_codes()};
    if (ends.len) {
        c.layout = ENTRIES_TEXTS;
        c.entry_count = ends.len / sizeof *c.ends;
        c.bytes = data.ptr;
        c.ends = (const void *)ends.ptr;
    } else {
        c.layout = ENTRIES_INTEGERS;
        c.entry_count = data.len / sizeof *c.integers;
        c.integers = (const void *)data.ptr;
    }
    if (codes.len ? codes.len < count * sizeof *c.codes : c.entry_count <= count) pb_break(r);
    return c;
}

bool rows_read(slice message, uint64_t columns, view_rows *out, error *err) {
    pb_reader r = pb_open(message);
    out->count = pb_read_fixed(&r, sizeof(uint64_t));
    for (; columns; columns &= columns - 1) out->columns[lowest_of_set(columns)] = read_column(&r, out->count);
    if (r.broken || pb_more(&r) || out->count == 0 || out->count > BLOCK_ROWS_MAX)
        return error_fail(err, ERR_IO, "malformed rows came");
    return true;
}
