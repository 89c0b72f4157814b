/* The route that downloads logs as a file. A reply is held in memory whole, so the rows are read a page at a time and
 * only their text accumulates. */
#include "api/read_request.h"
#include "api/read_routes.h"
#include "api/render.h"
#include "base/csv.h"
#include "base/units.h"
#include "query/keys.h"

#define ROWS_AT_ONCE 4096
#define FILE_MAX_BYTES (64 * MIB)
#define COLUMNS_MAX 64

/* A column is a key of the filter language, or one of these three that are not. */
typedef enum { COLUMN_TIME, COLUMN_ATTRIBUTES, COLUMN_RESOURCE, COLUMN_OF_KEY } column_type;

typedef struct {
    slice name;
    column_type type;
    filter_term key;
} column;

typedef struct {
    read_request *request;
    bool is_csv;
    column *columns;
    size_t column_count;
    buffer cell;
} download;

static column_type type_of_column(slice name) {
    if (slice_equal(name, SLICE("time"))) return COLUMN_TIME;
    if (slice_equal(name, SLICE("attributes"))) return COLUMN_ATTRIBUTES;
    if (slice_equal(name, SLICE("resource"))) return COLUMN_RESOURCE;
    return COLUMN_OF_KEY;
}

static bool read_columns(download *d, error *err) {
    query *q = &d->request->query;
    slice list = d->request->params.of[PARAM_COLUMNS];
    if (list.len == 0) list = SLICE("time,severity,service,body,trace_id,span_id,attributes,resource");
    d->columns = ARENA_ARRAY(&q->results, column, COLUMNS_MAX);
    if (!d->columns) return query_no_memory(q, err);
    for (slice name; keys_next(&list, &name);) {
        if (d->column_count == COLUMNS_MAX) return error_fail(err, ERR_INVALID, "columns: more than %d", COLUMNS_MAX);
        column *next = &d->columns[d->column_count++];
        next->name = name;
        next->type = type_of_column(name);
        if (next->type == COLUMN_OF_KEY && !keys_parse_one(q, "columns", name, FILTER_LOGS, &next->key, err))
            return false;
    }
    if (!d->column_count) return error_fail(err, ERR_INVALID, "columns: name at least one");
    return true;
}

/* Writes a log's value for a key into `cell`. Returns whether it is a number, whose minus sign a spreadsheet does not
 * take for a formula. */
static bool write_key(buffer *cell, const filter_term *key, const record *log) {
    value found = {0};
    if (key->field == TERM_TRACE_ID && trace_id_is_set(&log->trace)) text_put_hex(cell, SLICE_OF_OBJECT(log->trace));
    if (key->field == TERM_SPAN_ID && span_id_is_set(&log->span)) text_put_hex(cell, SLICE_OF_OBJECT(log->span));
    if (key->field == TERM_TEXT && !log->text) buffer_append(cell, text_at(log->event_name));
    if (!match_find_value(key, &(match_item){.source = log->source, .record = log}, &found)) return false;
    value_write_text(cell, found);
    return found.type == VALUE_INT || (found.type == VALUE_DOUBLE && __builtin_isfinite(found.real));
}

static void put_cell(download *d, buffer *out, const column *of, const record *log) {
    char time[UNITS_TEXT_MAX];
    json_writer json = {.out = &d->cell};
    bool is_number = false;
    buffer_clear(&d->cell);
    switch (of->type) {
    case COLUMN_TIME: buffer_text(&d->cell, units_format_time(time, log->time_ns)); break;
    case COLUMN_ATTRIBUTES: render_attributes(&json, log); break;
    case COLUMN_RESOURCE: value_write_pairs_json(&json, source_attributes(log->source)); break;
    case COLUMN_OF_KEY: is_number = write_key(&d->cell, &of->key, log); break;
    }
    if (is_number) {
        buffer_append(out, buffer_slice(&d->cell));
    } else {
        csv_put_text(out, buffer_slice(&d->cell));
    }
}

/* Writes the line for a log, or the header if `log` is NULL. */
static void put_csv_line(download *d, buffer *out, const record *log) {
    size_t start = out->len;
    for (size_t i = 0; i < d->column_count; i++) {
        if (i) buffer_byte(out, ',');
        if (log) {
            put_cell(d, out, &d->columns[i], log);
        } else {
            csv_put_text(out, d->columns[i].name);
        }
    }
    if (out->len == start) buffer_text(out, "\"\""); /* Readers skip an empty line. */
    buffer_text(out, "\r\n");
}

static void put_line(download *d, buffer *out, const record *log) {
    if (d->is_csv) {
        put_csv_line(d, out, log);
    } else {
        render_log(&(json_writer){.out = out}, log, NULL);
        buffer_byte(out, '\n');
    }
}

/* Writes rows until the limit or the file's size is reached, and moves the cursor past the last of them. */
static bool put_rows(download *d, bool *more, error *err) {
    read_request *r = d->request;
    buffer *out = r->call->out;
    /* The file gets a quarter of the free memory, since its buffer needs more than its contents as it grows. */
    size_t max_bytes = MIN(FILE_MAX_BYTES, account_room(r->call->memory) / 4), left = r->limit;
    bool ok = true;
    for (*more = true; ok && *more && left && out->len < max_bytes;) {
        query sub = query_subquery(&r->query, r->query.from_ns, r->query.to_ns);
        record_list page = {0};
        ok = query_records(&sub, SIGNAL_LOGS, r->cursor.before, MIN(left, ROWS_AT_ONCE), &page, err);
        size_t written = 0;
        for (; ok && written < page.count && out->len < max_bytes; written++) {
            put_line(d, out, &page.items[written].row);
            r->cursor.before = page.items[written].position;
            ok = cancel_check(r->query.cancel, err);
        }
        left -= written;
        *more = page.more || written < page.count;
        ok = query_subquery_end(&r->query, &sub, ok) && buffer_ok(out, err) && buffer_ok(&d->cell, err);
    }
    return ok;
}

static bool download_logs(read_request *r, error *err) {
    static const char *const formats[] = {"jsonl", "csv"};
    route_call *call = r->call;
    unsigned format = 0;
    if (!params_choice(&r->params, PARAM_FORMAT, formats, COUNT(formats), &format, err)) return false;
    download d = {.request = r, .is_csv = format == 1, .cell.account = call->memory};
    if (!read_columns(&d, err)) return false;
    if (d.is_csv && r->params.of[PARAM_CURSOR].len == 0) put_csv_line(&d, call->out, NULL);
    bool more, ok = put_rows(&d, &more, err);
    buffer_free(&d.cell);
    if (!ok) return false;

    char next[CURSOR_TEXT_SIZE];
    call->content_type = d.is_csv ? "text/csv; charset=utf-8" : "application/x-ndjson";
    route_add_header(call, "Content-Disposition", "attachment; filename=\"logs.%s\"", formats[format]);
    if (more) route_add_header(call, "Pintail-Next-Cursor", "%s", cursor_format(next, &r->cursor));
    return true;
}

static const route routes[] = {
    READ_ROUTE("logs/download", download_logs, TAKES_RANGE | TAKES_ROW_PAGES, .usual_limit = 10000, .max_limit = 100000,
               .is_file = true, .params = PARAM_BIT(PARAM_FORMAT) | PARAM_BIT(PARAM_COLUMNS)),
};

const route_table download_routes = {routes, COUNT(routes)};
