/* Turns a result into JSON. In SQLite values have types and expressions have none, but the columns are sent first. So
 * the first rows are held back, and an expression gets the type of its values among them. */
#include "store/console/cell_json.h"
#include "store/console/sqlite/internal.h"

typedef struct {
    sql_type type;
    bool is_declared; /* Its type is that of a column of a view, and not worked out from its values. */
    bool has_values;
} column;

typedef struct {
    worker *worker;
    sqlite3_stmt *statement;
    column columns[RESULT_COLUMNS_MAX];
    int column_count;
    bool described;
    buffer held; /* It has the rows that wait for the columns to be sent, each after its length. */
    buffer row, scratch;
} output;

static column declared_column(const char *name) {
    if (!name) return (column){.type = SQL_TEXT};
    for (sql_type type = 0; type < SQL_TYPE_COUNT; type++) {
        if (strcmp(name, sqlite_worker_type_name(type)) == 0) return (column){.type = type, .is_declared = true};
    }
    return (column){.type = SQL_TEXT};
}

/* A column of integers and reals is of reals, and any other mixture is text. */
static void infer_type(column *c, sql_type of_value) {
    if (c->is_declared) return;
    if (!c->has_values) {
        c->type = of_value;
    } else if (c->type != of_value) {
        c->type = c->type == SQL_TEXT || of_value == SQL_TEXT ? SQL_TEXT : SQL_REAL;
    }
    c->has_values = true;
}

static slice bytes_of_cell(output *o, int i) {
    const char *bytes = sqlite3_column_blob(o->statement, i);
    size_t size = (size_t)sqlite3_column_bytes(o->statement, i);
    if (!bytes && sqlite3_errcode(o->worker->connection) == SQLITE_NOMEM) o->row.failed = true;
    return (slice){bytes, size};
}

static void put_cell(output *o, int i, json_writer *w) {
    column *c = &o->columns[i];
    switch (sqlite3_column_type(o->statement, i)) {
    case SQLITE_INTEGER:
        infer_type(c, SQL_INTEGER);
        if (c->type == SQL_BOOLEAN) {
            jw_bool(w, sqlite3_column_int64(o->statement, i));
        } else {
            jw_int(w, sqlite3_column_int64(o->statement, i));
        }
        break;
    case SQLITE_FLOAT:
        infer_type(c, SQL_REAL);
        jw_double(w, sqlite3_column_double(o->statement, i));
        break;
    case SQLITE_BLOB:
        infer_type(c, SQL_TEXT);
        jw_base64(w, bytes_of_cell(o, i));
        break;
    case SQLITE_TEXT:
        infer_type(c, SQL_TEXT);
        cell_json_write(w, c->type == SQL_TIMESTAMP || c->type == SQL_JSON ? c->type : SQL_TEXT, bytes_of_cell(o, i),
                        &o->scratch);
        break;
    default: jw_null(w); break;
    }
}

/* Sends the columns, and the rows that were held. */
static bool describe(output *o, error *err) {
    o->described = true;
    for (int i = 0; i < o->column_count; i++) {
        const char *name = sqlite3_column_name(o->statement, i);
        if (!name) return error_no_memory(err);
        worker_send_column(o->worker, o->columns[i].type, name);
    }
    bool ok = buffer_ok(&o->held, err) && buffer_ok(&o->worker->server.out, err);
    for (pb_reader r = pb_open(buffer_slice(&o->held)); ok && pb_more(&r);)
        ok = worker_send_row(o->worker, pb_read_bytes(&r), err);
    return ok;
}

static bool add_row(output *o, error *err) {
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
    if (!o->described && !describe(o, err)) return false;
    return worker_send_row(o->worker, buffer_slice(&o->row), err);
}

static bool send_rows(output *o, bool *cut, error *err) {
    int status = sqlite3_step(o->statement);
    for (uint64_t rows = 0; status == SQLITE_ROW && rows < o->worker->query.row_limit; rows++) {
        if (!add_row(o, err)) return false;
        status = sqlite3_step(o->statement);
    }
    if (status != SQLITE_ROW && status != SQLITE_DONE) return sqlite_worker_fail(o->worker, err);
    *cut = status == SQLITE_ROW;
    if (!o->described) return describe(o, err);
    return true;
}

bool sqlite_worker_send_result(worker *w, sqlite3_stmt *statement, bool *cut, error *err) {
    output o = {.worker = w, .statement = statement, .column_count = sqlite3_column_count(statement)};
    if (o.column_count > RESULT_COLUMNS_MAX)
        return error_fail(err, ERR_LIMIT, "the result has more than %d columns", RESULT_COLUMNS_MAX);
    for (int i = 0; i < o.column_count; i++) o.columns[i] = declared_column(sqlite3_column_decltype(statement, i));
    bool ok = send_rows(&o, cut, err);
    buffer_free(&o.held);
    buffer_free(&o.row);
    buffer_free(&o.scratch);
    return ok;
}
