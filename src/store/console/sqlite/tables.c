/* Gives SQLite the views, as virtual tables whose rows come from the server. Only the columns that SQLite needs are
 * read and sent, and its constraints prune the rows. SQLite still tests each row itself.
 *
 * SQLite joins by looping, and makes no index of its own on a virtual table. So when it comes back to look up a second
 * value of a text column, we read the view once more, and index its rows by that column in memory. */
#include <stdio.h>
#include <stdlib.h>

#include "store/console/sqlite/internal.h"

#define NO_KEY SIZE_MAX
/* We tell the planner that a lookup finds this many rows. */
#define ROWS_PER_LOOKUP 10
/* Even an empty view costs a round trip to the server, which we count as this many rows. */
#define ROWS_PER_ROUND_TRIP 1000

/* One way to read a view, for one place in the query. */
typedef struct {
    uint64_t columns;
    size_t key; /* The constraint by which rows are looked up, or NO_KEY. */
    size_t lookups;
    table by_key;
    size_t constraint_count;
    scan_constraint constraints[];
} plan;

typedef struct {
    sqlite3_vtab base;
    worker *worker;
    signal_kind signal;
    collation_doubts doubts;
    buffer plans; /* It holds a pointer to each plan, whose index SQLite gives back when a scan starts. */
} view_table;

typedef struct {
    sqlite3_vtab_cursor base;
    const plan *plan;
    worker_stream stream;
    size_t next; /* The index of the stream's next row. */
    value streamed[VIEW_COLUMNS_MAX];

    bool uses_index;
    const indexed_row *indexed;
    const value *row; /* It is NULL at the end. */
} cursor;

const char *sqlite_worker_type_name(sql_type type) {
    /* TEXT in a name gives the column that affinity. */
    static const char *const names[SQL_TYPE_COUNT] = {
        [SQL_TEXT] = "TEXT",       [SQL_INTEGER] = "INTEGER",          [SQL_REAL] = "REAL",
        [SQL_BOOLEAN] = "BOOLEAN", [SQL_TIMESTAMP] = "TIMESTAMP_TEXT", [SQL_JSON] = "JSON_TEXT",
    };
    return names[type];
}

static int connect_view(sqlite3 *connection, void *context, int count, const char *const *arguments, sqlite3_vtab **out,
                        char **why) {
    (void)count;
    (void)arguments;
    (void)why;
    view_table *t = context;
    const sql_view *view = &sql_views[t->signal];
    buffer sql = {0};
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(&sql, "%s \"%s\" %s", i ? "," : "CREATE TABLE x (", view->columns[i].name,
                      sqlite_worker_type_name(view->columns[i].type));
    buffer_byte(&sql, ')');
    int status = SQLITE_NOMEM;
    if (buffer_c_string(&sql)) status = sqlite3_declare_vtab(connection, sql.data);
    buffer_free(&sql);
    *out = &t->base;
    return status;
}

static int disconnect_view(sqlite3_vtab *base) {
    (void)base;
    return SQLITE_OK;
}

/* ---- Planning ---- */

static bool is_id(const view_column *column) {
    return column->kind == CELL_TRACE_ID || column->kind == CELL_SPAN_ID || column->kind == CELL_PARENT_ID;
}

/* Returns the constraint that is best to look rows up by. Ids are the usual keys of joins, and tell rows apart best. A
 * lookup of a constant would index all the rows only to give the same ones each time. */
static size_t choose_key(const sql_view *view, const plan *p) {
    size_t chosen = NO_KEY;
    for (size_t i = 0; i < p->constraint_count; i++) {
        const scan_constraint *c = &p->constraints[i];
        if (c->operation != SQL_EQUAL || c->is_list || c->is_constant) continue;
        if (is_id(&view->columns[c->column])) return i;
        if (chosen == NO_KEY && view->columns[c->column].type == SQL_TEXT) chosen = i;
    }
    return chosen;
}

/* Few constraints lower the estimate, or SQLite would scan a view once for each row of another to gain from them. */
static sqlite3_int64 estimate_rows(const view_table *t, const plan *p) {
    if (p->key != NO_KEY) return ROWS_PER_LOOKUP;
    for (const scan_constraint *c = p->constraints; c < p->constraints + p->constraint_count; c++) {
        if (c->operation == SQL_EQUAL && c->is_constant && is_id(&sql_views[t->signal].columns[c->column]))
            return ROWS_PER_ROUND_TRIP;
    }
    return (sqlite3_int64)t->worker->query.rows_at_most[t->signal] + ROWS_PER_ROUND_TRIP;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    view_table *t = CONTAINER_OF(base, view_table, base);
    const sql_view *view = &sql_views[t->signal];
    plan *p = calloc(1, sizeof *p + (size_t)info->nConstraint * sizeof *p->constraints);
    if (!p || !BUFFER_PUSH(&t->plans, p)) {
        free(p);
        return SQLITE_NOMEM;
    }
    info->idxNum = (int)BUFFER_COUNT(&t->plans, plan *) - 1;
    /* SQLite tells rows apart by their ids for an OR and for a RIGHT JOIN, and does not say when it will. */
    p->columns = (info->colUsed & ((UINT64_C(1) << view->count) - 1)) | UINT64_C(1) << VIEW_ROW_ID;
    table_init(&p->by_key, sizeof(indexed_row *), NULL);
    for (int i = 0; i < info->nConstraint; i++) {
        if (sqlite_worker_take_constraint(info, i, t->doubts, &p->constraints[p->constraint_count]))
            info->aConstraintUsage[i].argvIndex = (int)++p->constraint_count;
    }
    p->key = choose_key(view, p);
    if (p->key != NO_KEY) p->columns |= UINT64_C(1) << p->constraints[p->key].column;
    info->estimatedRows = estimate_rows(t, p);
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

/* ---- Scanning ---- */

static view_table *table_of(const cursor *c) { return CONTAINER_OF(c->base.pVtab, view_table, base); }

/* Returns the index of a column's cell in the plan's rows. */
static size_t cell_of(const plan *p, size_t column) {
    return (size_t)__builtin_popcountll(p->columns & ((UINT64_C(1) << column) - 1));
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    (void)base;
    cursor *c = calloc(1, sizeof *c);
    if (!c) return SQLITE_NOMEM;
    *out = &c->base;
    return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    cursor *c = CONTAINER_OF(base, cursor, base);
    worker_close_stream(table_of(c)->worker, &c->stream);
    free(c);
    return SQLITE_OK;
}

/* Rows for an index serve later scans too, so only constants may prune those. */
static bool request_rows(cursor *c, sqlite3_value **values, bool is_for_index, error *err) {
    const view_table *t = table_of(c);
    buffer condition = {0};
    condition_put(&condition, CONDITION_AND);
    for (size_t i = 0; i < c->plan->constraint_count; i++) {
        const scan_constraint *next = &c->plan->constraints[i];
        if (next->is_constant || !is_for_index)
            sqlite_worker_put_constraint(&condition, &sql_views[t->signal], next, values[i]);
    }
    condition_put(&condition, CONDITION_END);
    view_request request = {.signal = t->signal, .columns = c->plan->columns, .condition = buffer_slice(&condition)};
    bool ok = buffer_ok(&condition, err) && worker_open_stream(t->worker, &c->stream, &request, err);
    buffer_free(&condition);
    return ok;
}

static bool read_row(cursor *c, error *err) {
    if (c->next == c->stream.rows.count) {
        if (!worker_next_rows(table_of(c)->worker, &c->stream, err)) return false;
        c->next = 0;
    }
    c->row = c->stream.rows.count ? c->streamed : NULL;
    if (c->row) sqlite_worker_read_row(&c->stream, c->next++, c->streamed);
    return true;
}

static void move_to(cursor *c, const indexed_row *row) {
    c->indexed = row;
    c->row = row ? row->cells : NULL;
}

static bool look_up(cursor *c, plan *p, sqlite3_value **values, error *err) {
    size_t key_cell = cell_of(p, p->constraints[p->key].column);
    if (p->lookups == 2) {
        if (!request_rows(c, values, true, err)) return false;
        if (!sqlite_worker_build_index(table_of(c)->worker, &c->stream, key_cell, &p->by_key, err)) return false;
    }
    const char *key = (const char *)sqlite3_value_text(values[p->key]);
    if (!key) return error_no_memory(err);
    indexed_row **first = table_find(&p->by_key, (slice){key, (size_t)sqlite3_value_bytes(values[p->key])});
    c->uses_index = true;
    move_to(c, first ? *first : NULL);
    return true;
}

static bool find_rows(cursor *c, plan *p, sqlite3_value **values, error *err) {
    int key_type = p->key == NO_KEY ? 0 : sqlite3_value_type(values[p->key]);
    if (key_type == SQLITE_NULL) return true;
    /* A scan serves for a value that SQLite would convert, and for a first lookup. */
    p->lookups += key_type == SQLITE_TEXT;
    if (key_type == SQLITE_TEXT && p->lookups > 1) return look_up(c, p, values, err);
    return request_rows(c, values, false, err) && read_row(c, err);
}

static int start_scan(sqlite3_vtab_cursor *base, int number, const char *unused, int count, sqlite3_value **values) {
    (void)unused;
    (void)count;
    cursor *c = CONTAINER_OF(base, cursor, base);
    view_table *t = table_of(c);
    plan *p = BUFFER_ITEMS(&t->plans, plan *)[number];
    worker_close_stream(t->worker, &c->stream);
    c->plan = p;
    c->next = 0;
    c->uses_index = false;
    c->row = NULL;
    return find_rows(c, p, values, &t->worker->scan_failure) ? SQLITE_OK : SQLITE_ERROR;
}

static int next_row(sqlite3_vtab_cursor *base) {
    cursor *c = CONTAINER_OF(base, cursor, base);
    if (c->uses_index) {
        move_to(c, c->indexed->next);
        return SQLITE_OK;
    }
    return read_row(c, &table_of(c)->worker->scan_failure) ? SQLITE_OK : SQLITE_ERROR;
}

static int has_ended(sqlite3_vtab_cursor *base) { return !CONTAINER_OF(base, cursor, base)->row; }

static void return_text(sqlite3_context *context, slice text) {
    sqlite3_result_text64(context, text.len ? text.ptr : "", text.len, SQLITE_TRANSIENT, SQLITE_UTF8);
}

static int return_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const cursor *c = CONTAINER_OF(base, cursor, base);
    value cell = c->plan->columns >> column & 1 ? c->row[cell_of(c->plan, (size_t)column)] : (value){0};
    if (cell.type == VALUE_EMPTY) return SQLITE_OK;
    char time[UNITS_TEXT_MAX];
    switch (sql_views[table_of(c)->signal].columns[column].type) {
    case SQL_TEXT:
    case SQL_JSON: return_text(context, value_data(cell)); break;
    case SQL_INTEGER:
    case SQL_BOOLEAN: sqlite3_result_int64(context, cell.integer); break;
    case SQL_REAL: sqlite3_result_double(context, pb_double((uint64_t)cell.integer)); break;
    case SQL_TIMESTAMP: return_text(context, sqlite_worker_format_time(time, cell.integer)); break;
    }
    return SQLITE_OK;
}

static int return_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
    const cursor *c = CONTAINER_OF(base, cursor, base);
    *out = c->row[cell_of(c->plan, VIEW_ROW_ID)].integer;
    return SQLITE_OK;
}

bool sqlite_worker_create_views(worker *w) {
    static const sqlite3_module module = {
        .xCreate = NULL, /* This makes each module a table by its own name. */
        .xConnect = connect_view,
        .xBestIndex = choose_plan,
        .xDisconnect = disconnect_view,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_scan,
        .xNext = next_row,
        .xEof = has_ended,
        .xColumn = return_cell,
        .xRowid = return_rowid,
    };
    static view_table tables[SIGNAL_COUNT];
    collation_doubts doubts = sqlite_worker_find_doubts(slice_of(w->sql));
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        /* Its first use connects a table, which the authorizer would take for a change. */
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT 1 FROM %s LIMIT 0", signal_name(signal));
        tables[signal] = (view_table){.worker = w, .signal = signal, .doubts = doubts};
        if (sqlite3_create_module(w->connection, signal_name(signal), &module, &tables[signal]) != SQLITE_OK ||
            sqlite3_exec(w->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}
