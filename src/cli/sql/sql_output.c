#include "cli/sql/sql_output.h"

#include <utf8proc.h>

#include "base/csv.h"
#include "base/json_reader.h"
#include "base/text.h"
#include "base/utf8.h"
#include "cli/command/terminal.h"

#define REPLY_DEPTH_MAX 256
/* A longer cell is shown whole, and pushes the rest of its own line aside. */
#define PADDED_WIDTH_MAX 72

typedef struct {
    jr_token name;
    bool is_number;
    size_t width;
} column;

typedef struct {
    FILE *out;
    buffer columns;
    slice rows;            /* As JSON. */
    jr_token partial;      /* Why the result is partial, if this is a string. */
    buffer line;           /* The line that is being built. */
    buffer decoded, shown; /* One cell, without its escapes and then made safe to print. */
} printer;

static size_t column_count(const printer *p) { return BUFFER_COUNT(&p->columns, column); }
static column *column_at(const printer *p, size_t i) { return &BUFFER_ITEMS(&p->columns, column)[i]; }

/* Reads as jr_read does, but the text of an array or object is all of it. */
static bool read_whole(json_reader *r, jr_token *token) {
    if (!jr_read(r, token) || !jr_skip(r, *token)) return false;
    if (token->type == JR_ARRAY || token->type == JR_OBJECT) token->text.len = (size_t)(r->at - token->text.ptr);
    return true;
}

static json_reader open_array(slice text) {
    json_reader r = jr_open(text, REPLY_DEPTH_MAX);
    jr_read(&r, &(jr_token){0});
    return r;
}

static bool read_reply(printer *p, slice reply, error *err) {
    json_reader r = jr_open(reply, REPLY_DEPTH_MAX);
    jr_token top, key, member;
    slice names = {0}, types = {0};
    bool is_object = jr_read(&r, &top) && top.type == JR_OBJECT;
    while (is_object && jr_member(&r, &key) && read_whole(&r, &member)) {
        if (slice_equal(key.text, SLICE("partial"))) p->partial = member;
        if (member.type != JR_ARRAY) continue;
        if (slice_equal(key.text, SLICE("columns"))) names = member.text;
        if (slice_equal(key.text, SLICE("types"))) types = member.text;
        if (slice_equal(key.text, SLICE("rows"))) p->rows = member.text;
    }
    if (!jr_finish(&r, err) || !names.len || !p->rows.len)
        return error_fail(err, ERR_INVALID, "the answer is not the result of a query; is --url that of Pintail?");
    json_reader next_name = open_array(names), next_type = open_array(types);
    for (column c = {0}; jr_item(&next_name) && read_whole(&next_name, &c.name);) {
        c.is_number = jr_item(&next_type) && read_whole(&next_type, &member) &&
                      (slice_equal(member.text, SLICE("integer")) || slice_equal(member.text, SLICE("real")));
        BUFFER_PUSH(&p->columns, c);
    }
    return buffer_ok(&p->columns, err);
}

static slice cell_text(printer *p, jr_token cell) {
    return cell.type == JR_STRING ? jr_text(cell, &p->decoded) : cell.text;
}

static void end_line(printer *p) {
    if (buffer_byte(&p->line, '\n')) fwrite(p->line.data, 1, p->line.len, p->out);
    buffer_clear(&p->line);
}

typedef void cell_visit(printer *p, size_t index, jr_token cell);

static void visit_names(printer *p, cell_visit *visit) {
    for (size_t i = 0; i < column_count(p); i++) visit(p, i, column_at(p, i)->name);
}

/* Returns how many rows there are. `after_row` may be NULL. */
static size_t visit_rows(printer *p, cell_visit *visit, void (*after_row)(printer *p)) {
    size_t count = 0;
    json_reader r = open_array(p->rows);
    for (jr_token row, cell; jr_item(&r) && jr_read(&r, &row) && row.type == JR_ARRAY; count++) {
        for (size_t i = 0; jr_item(&r) && read_whole(&r, &cell); i++) {
            if (i < column_count(p)) visit(p, i, cell);
        }
        if (after_row) after_row(p);
    }
    return count;
}

/* A table */

/* Leaves the cell in p->shown, and returns its width on a terminal. */
static size_t show(printer *p, jr_token cell) {
    buffer_clear(&p->shown);
    terminal_put_line(&p->shown, cell.type == JR_NULL ? SLICE("NULL") : cell_text(p, cell));
    size_t width = 0;
    for (slice rest = buffer_slice(&p->shown); rest.len;)
        width += (size_t)utf8proc_charwidth((int32_t)utf8_next(&rest));
    return width;
}

static void widen_column(printer *p, size_t index, jr_token cell) {
    size_t width = show(p, cell);
    column *c = column_at(p, index);
    c->width = CLAMP(width, c->width, PADDED_WIDTH_MAX);
}

static void repeat(buffer *out, char c, size_t count) {
    while (count--) buffer_byte(out, c);
}

static void put_table_cell(printer *p, size_t index, jr_token cell) {
    const column *c = column_at(p, index);
    size_t width = show(p, cell);
    size_t padding = c->width - MIN(width, c->width);
    repeat(&p->line, ' ', (index ? 2 : 0) + (c->is_number ? padding : 0));
    buffer_append(&p->line, buffer_slice(&p->shown));
    if (!c->is_number && index + 1 < column_count(p)) repeat(&p->line, ' ', padding);
}

static void print_table(printer *p) {
    visit_names(p, widen_column);
    size_t count = visit_rows(p, widen_column, NULL);
    visit_names(p, put_table_cell);
    end_line(p);
    for (size_t i = 0; i < column_count(p); i++) {
        repeat(&p->line, ' ', i ? 2 : 0);
        repeat(&p->line, '-', column_at(p, i)->width);
    }
    end_line(p);
    visit_rows(p, put_table_cell, end_line);
    fprintf(p->out, "(%zu row%s)\n", count, count == 1 ? "" : "s");
}

/* CSV */

/* Line feeds and tabs are part of a cell, and stay. */
static slice without_controls(printer *p, slice text) {
    buffer_clear(&p->shown);
    while (text.len) {
        size_t size = 0;
        while (size < text.len && text.ptr[size] != '\n' && text.ptr[size] != '\t') size++;
        terminal_put_line(&p->shown, slice_head(text, size));
        buffer_append(&p->shown, slice_head(slice_tail(text, size), 1));
        text = slice_tail(text, size + 1);
    }
    return buffer_slice(&p->shown);
}

static void put_csv_cell(printer *p, size_t index, jr_token cell) {
    slice text = cell_text(p, cell);
    if (index) buffer_byte(&p->line, ',');
    if (cell.type == JR_NULL) {
        if (column_count(p) == 1) buffer_text(&p->line, "\"\""); /* Readers skip an empty line. */
    } else if (cell.type == JR_NUMBER || (column_at(p, index)->is_number && text_to_double(text, &(double){0}))) {
        buffer_append(&p->line, text);
    } else if (text.len == 0) {
        buffer_text(&p->line, "\"\"");
    } else {
        csv_put_text(&p->line, without_controls(p, text));
    }
}

static void print_csv(printer *p) {
    visit_names(p, put_csv_cell);
    end_line(p);
    visit_rows(p, put_csv_cell, end_line);
}

/* JSON */

static void put_token(buffer *out, jr_token token) {
    if (token.type == JR_STRING) buffer_byte(out, '"');
    terminal_put_json(out, token.text);
    if (token.type == JR_STRING) buffer_byte(out, '"');
}

static void put_member(printer *p, size_t index, jr_token cell) {
    buffer_byte(&p->line, index ? ',' : '{');
    put_token(&p->line, column_at(p, index)->name);
    buffer_byte(&p->line, ':');
    put_token(&p->line, cell);
}

static void end_object(printer *p) {
    buffer_byte(&p->line, '}');
    end_line(p);
}

static void print(printer *p, slice reply, sql_format format) {
    switch (format) {
    case SQL_AS_TABLE: print_table(p); break;
    case SQL_AS_CSV: print_csv(p); break;
    case SQL_AS_JSONL: visit_rows(p, put_member, end_object); break;
    case SQL_AS_JSON:
        terminal_put_json(&p->line, slice_trim(reply));
        end_line(p);
        break;
    }
}

bool sql_output_print(slice reply, sql_format format, FILE *out, FILE *remarks, error *err) {
    printer p = {.out = out};
    bool ok = read_reply(&p, reply, err);
    if (ok) print(&p, reply, format);
    ok = ok && buffer_ok(&p.line, err) && buffer_ok(&p.decoded, err) && buffer_ok(&p.shown, err);
    if (ok && (fflush(out) != 0 || ferror(out))) ok = error_errno(err, "cannot write the result");
    if (ok && p.partial.type == JR_STRING) {
        show(&p, p.partial);
        fprintf(remarks, "pintail: the result is not whole. %.*s\n", SLICE_ARGS(buffer_slice(&p.shown)));
    }
    buffer_free(&p.columns);
    buffer_free(&p.line);
    buffer_free(&p.decoded);
    buffer_free(&p.shown);
    return ok;
}
