/* Turns a result into JSON. In SQLite values have types and expressions have none, but the columns are sent first. So
 * the first rows are held back, and an expression gets the type of its values among them. */
#include "store/console/sqlite/internal.h"

typedef struct {
    sql_type type;
    bool declared, seen;
} column;

typedef struct {
    worker *worker;
    sqlite3_stmt *statement;
    column columns[RESULT_COLUMNS_MAX];
    int column_count;
    bool described;
    buffer held; /* Each row as bytes. */
    buffer row, scratch;
} output;

static column declared_column(const char *name) {
    for (sql_type type = 0; name && type < SQL_TYPE_COUNT; type++) {
        if (strcmp(name, lite_type_name(type)) == 0) return (column){type, true};
    }
    return (column){SQL_TEXT};
}

static void note_value(column *c, int storage) {
    sql_type type = storage == SQLITE_INTEGER ? SQL_INTEGER : storage == SQLITE_FLOAT ? SQL_REAL : SQL_TEXT;
    bool numbers = type != SQL_TEXT && c->type != SQL_TEXT;
    c->type = !c->seen || type == c->type ? type : numbers ? SQL_REAL : SQL_TEXT;
    c->seen = true;
}

static void put_cell(output *o, int i, json_writer *w) {
    column *c = &o->columns[i];
    int storage = sqlite3_column_type(o->statement, i);
    if (storage != SQLITE_NULL && !c->declared) note_value(c, storage);
    if (storage == SQLITE_NULL) {
        jw_null(w);
    } else if (storage == SQLITE_FLOAT) {
        jw_double(w, sqlite3_column_double(o->statement, i));
    } else if (storage == SQLITE_INTEGER && c->type == SQL_BOOLEAN) {
        jw_bool(w, sqlite3_column_int64(o->statement, i));
    } else if (storage == SQLITE_INTEGER) {
        jw_int(w, sqlite3_column_int64(o->statement, i));
    } else {
        const char *bytes = sqlite3_column_blob(o->statement, i);
        slice text = {bytes, (size_t)sqlite3_column_bytes(o->statement, i)};
        o->row.failed |= !bytes && sqlite3_errcode(o->worker->connection) == SQLITE_NOMEM;
        if (storage == SQLITE_BLOB) jw_base64(w, text);
        if (storage == SQLITE_TEXT)
            cell_put_json(w, c->type == SQL_TIMESTAMP || c->type == SQL_JSON ? c->type : SQL_TEXT, text, &o->scratch);
    }
}

/* Sends the columns, and the rows that were held. */
static bool describe(output *o, error *err) {
    o->described = true;
    for (int i = 0; i < o->column_count; i++) {
        const char *name = sqlite3_column_name(o->statement, i);
        if (!name) return error_no_memory(err);
        channel_put(&o->worker->server, MESSAGE_COLUMN, SLICE_OF_OBJECT(o->columns[i].type), slice_of(name));
    }
    bool ok = buffer_ok(&o->held, err) && buffer_ok(&o->worker->server.out, err);
    for (pb_reader r = pb_open(buffer_slice(&o->held)); ok && pb_more(&r);)
        ok = worker_send_row(o->worker, pb_read_bytes(&r), err);
    return ok;
}

static bool take_row(output *o, error *err) {
    buffer_clear(&o->row);
    json_writer w = {.out = &o->row};
    jw_array(&w);
    for (int i = 0; i < o->column_count; i++) put_cell(o, i, &w);
    jw_array_end(&w);
    if (!buffer_ok(&o->row, err) || !buffer_ok(&o->scratch, err)) return false;
    if (!o->described && o->held.len + o->row.len < CHANNEL_BATCH_BYTES) {
        pb_write_bytes(&o->held, buffer_slice(&o->row));
        return true;
    }
    return (o->described || describe(o, err)) && worker_send_row(o->worker, buffer_slice(&o->row), err);
}

bool lite_result_send(worker *w, sqlite3_stmt *statement, bool *cut, error *err) {
    output o = {w, statement, .column_count = sqlite3_column_count(statement)};
    if (o.column_count > RESULT_COLUMNS_MAX)
        return error_fail(err, ERR_LIMIT, "the result has more than %d columns", RESULT_COLUMNS_MAX);
    for (int i = 0; i < o.column_count; i++) o.columns[i] = declared_column(sqlite3_column_decltype(statement, i));
    bool ok = true;
    int status = sqlite3_step(statement);
    for (uint64_t rows = 0; ok && status == SQLITE_ROW && rows < w->asked.row_limit; rows++) {
        ok = take_row(&o, err);
        if (ok) status = sqlite3_step(statement);
    }
    *cut = status == SQLITE_ROW;
    ok = ok && (status == SQLITE_ROW || status == SQLITE_DONE || lite_blame(w, err)) &&
         (o.described || describe(&o, err));
    buffer_free(&o.held);
    buffer_free(&o.row);
    buffer_free(&o.scratch);
    return ok;
}
