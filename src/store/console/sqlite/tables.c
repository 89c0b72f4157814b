/* The views, as virtual tables whose rows come from the server. Only the columns that SQLite needs are read and sent.
 *
 * SQLite joins by looping, and makes no index of its own on a virtual table. So when it comes back to look up a second
 * value of a text column, we read the view once more, and keep its rows by that column. */
#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"
#include "base/units.h"
#include "store/console/sqlite/internal.h"

#define NO_KEY (-1)
/* What we tell the planner that a lookup finds. */
#define ROWS_PER_LOOKUP 10

typedef struct kept_row {
    struct kept_row *next; /* With the same key. */
    int64_t number;
    slice cells[];
} kept_row;

/* One way to read a view, for one place in the query. */
typedef struct {
    uint64_t columns;
    int key; /* The column that is looked up. */
    size_t lookups;
    table by_key; /* The first kept_row of each. */
} plan;

typedef struct {
    sqlite3_vtab base;
    worker *worker;
    signal_kind signal;
    buffer plans; /* Pointers. */
} view_table;

typedef struct {
    sqlite3_vtab_cursor base;
    const plan *plan;
    size_t width;                      /* How many cells a row has, */
    uint8_t cell_of[VIEW_COLUMNS_MAX]; /* and which is each column's. */
    want_message want;
    bool is_last;
    buffer packed, cells; /* One message, and a slice of it for each cell; that of NULL has no pointer. */
    size_t next, count;   /* Of its rows. */

    bool uses_kept, ended;
    const kept_row *kept;
    const slice *row;
    int64_t number;
} cursor;

const char *lite_type_name(sql_type type) {
    /* TEXT in a name gives the column that affinity. */
    static const char *const names[SQL_TYPE_COUNT] = {"TEXT",    "INTEGER",        "REAL",
                                                      "BOOLEAN", "TIMESTAMP_TEXT", "JSON_TEXT"};
    return names[type];
}

static int connect_view(sqlite3 *connection, void *context, int count, const char *const *arguments, sqlite3_vtab **out,
                        char **why) {
    (void)count, (void)arguments, (void)why;
    view_table *t = context;
    const sql_view *view = &sql_views[t->signal];
    buffer sql = {0};
    for (size_t i = 0; i < view->count; i++)
        buffer_printf(&sql, "%s \"%s\" %s", i ? "," : "CREATE TABLE x (", view->columns[i].name,
                      lite_type_name(view->columns[i].type));
    buffer_byte(&sql, ')');
    int status = buffer_c_string(&sql) ? sqlite3_declare_vtab(connection, sql.data) : SQLITE_NOMEM;
    buffer_free(&sql);
    *out = &t->base;
    return status;
}

static int disconnect_view(sqlite3_vtab *base) {
    (void)base;
    return SQLITE_OK;
}

/* Ids are the usual keys of joins, and tell rows apart best. */
static int key_rank(const view_column *column) {
    if (column->type != SQL_TEXT) return 0;
    return column->kind == CELL_TRACE_ID || column->kind == CELL_SPAN_ID || column->kind == CELL_PARENT_ID ? 2 : 1;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    view_table *t = CONTAINER_OF(base, view_table, base);
    const sql_view *view = &sql_views[t->signal];
    int chosen = -1, best_rank = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        const struct sqlite3_index_constraint *c = &info->aConstraint[i];
        /* A lookup of a constant would only keep all rows to give the same ones each time. */
        if (!c->usable || c->op != SQLITE_INDEX_CONSTRAINT_EQ || c->iColumn < 0 ||
            sqlite3_stricmp(sqlite3_vtab_collation(info, i), "BINARY") != 0 || sqlite3_vtab_in(info, i, -1) ||
            sqlite3_vtab_rhs_value(info, i, &(sqlite3_value *){NULL}) == SQLITE_OK)
            continue;
        int rank = key_rank(&view->columns[c->iColumn]);
        if (rank > best_rank) chosen = i, best_rank = rank;
    }
    plan *p = calloc(1, sizeof *p);
    if (!p || !BUFFER_PUSH(&t->plans, p)) return free(p), SQLITE_NOMEM;
    p->columns = info->colUsed & ((UINT64_C(1) << view->count) - 1);
    p->key = chosen < 0 ? NO_KEY : info->aConstraint[chosen].iColumn;
    table_init(&p->by_key, sizeof(kept_row *), NULL);
    if (chosen >= 0) info->aConstraintUsage[chosen].argvIndex = 1;
    if (chosen >= 0) p->columns |= UINT64_C(1) << p->key;
    info->idxNum = (int)BUFFER_COUNT(&t->plans, plan *) - 1;
    /* Even an empty view costs a round trip. */
    info->estimatedRows =
        (sqlite3_int64)(chosen < 0 ? t->worker->asked.rows_at_most[t->signal] + 1000 : ROWS_PER_LOOKUP);
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *base, sqlite3_vtab_cursor **out) {
    (void)base;
    cursor *c = calloc(1, sizeof *c);
    *out = c ? &c->base : NULL;
    return c ? SQLITE_OK : SQLITE_NOMEM;
}

static int close_cursor(sqlite3_vtab_cursor *base) {
    cursor *c = CONTAINER_OF(base, cursor, base);
    buffer_free(&c->packed);
    buffer_free(&c->cells);
    free(c);
    return SQLITE_OK;
}

static view_table *table_of(const cursor *c) { return CONTAINER_OF(c->base.pVtab, view_table, base); }

/* Another cursor may receive the next message, so this one is copied. */
static bool take_message(cursor *c, error *err) {
    rows_message rows;
    slice packed;
    if (!worker_next_rows(table_of(c)->worker, &c->want, &rows, &packed, err)) return false;
    buffer_clear(&c->packed);
    buffer_clear(&c->cells);
    slice *cells = buffer_extend(&c->cells, rows.count * c->width * sizeof *cells);
    if (!cells || !buffer_append(&c->packed, packed)) return error_no_memory(err);
    pb_reader r = pb_open(buffer_slice(&c->packed));
    for (size_t i = 0; i < rows.count * c->width; i++) {
        uint64_t tag = pb_read_varint(&r);
        if (tag & 1 && tag >> 1 >= i / c->width) pb_break(&r);
        if (r.broken) break;
        cells[i] = tag == CELL_IS_NULL ? (slice){0}
                   : tag & 1           ? cells[(tag >> 1) * c->width + i % c->width]
                                       : pb_read_raw(&r, (tag >> 1) - 1);
    }
    c->next = 0;
    c->count = rows.count;
    c->is_last = rows.is_last;
    return (!r.broken && !pb_more(&r)) || error_fail(err, ERR_IO, "malformed rows came");
}

static bool read_row(cursor *c, error *err) {
    if (c->next == c->count && !c->is_last && !take_message(c, err)) return false;
    c->ended = c->next == c->count;
    if (!c->ended) c->row = BUFFER_ITEMS(&c->cells, slice) + c->next++ * c->width;
    c->number++;
    return true;
}

static bool keep_rows(cursor *c, plan *p, error *err) {
    arena *memory = &p->by_key.memory;
    while (read_row(c, err)) {
        if (c->ended) return true;
        slice key = c->row[c->cell_of[p->key]];
        if (!key.ptr) continue;
        kept_row **first = table_upsert(&p->by_key, key, NULL);
        kept_row *row = arena_alloc(memory, sizeof *row + c->width * sizeof(slice));
        if (!first || !row) return error_no_memory(err);
        *row = (kept_row){*first, c->number};
        *first = row;
        for (size_t i = 0; i < c->width; i++) {
            row->cells[i] = i == c->cell_of[p->key] ? table_key(&p->by_key, first) : c->row[i];
            if (i != c->cell_of[p->key] && row->cells[i].ptr && !arena_keep(memory, &row->cells[i]))
                return error_no_memory(err);
        }
    }
    return false;
}

static void move_to(cursor *c, const kept_row *row) {
    c->kept = row;
    c->ended = !row;
    if (row) c->row = row->cells, c->number = row->number;
}

static int start_reading(sqlite3_vtab_cursor *base, int number, const char *unused, int count, sqlite3_value **values) {
    (void)unused;
    cursor *c = CONTAINER_OF(base, cursor, base);
    view_table *t = table_of(c);
    plan *p = BUFFER_ITEMS(&t->plans, plan *)[number];
    error *err = &t->worker->scan_failure;
    *c = (cursor){c->base, p, .want = {.signal = t->signal, .columns = p->columns}, .packed = c->packed,
                  .cells = c->cells};
    for (size_t i = 0; i < sql_views[t->signal].count; i++) {
        if (p->columns >> i & 1) c->cell_of[i] = (uint8_t)c->width++;
    }
    int type = count ? sqlite3_value_type(values[0]) : SQLITE_BLOB;
    if (type == SQLITE_NULL) return move_to(c, NULL), SQLITE_OK;
    /* SQLite tests each row again, so all of them will do for a first lookup, or for a value that it would convert. */
    if (type != SQLITE_TEXT || p->lookups++ == 0) return read_row(c, err) ? SQLITE_OK : SQLITE_ERROR;
    if (p->lookups == 2 && !keep_rows(c, p, err)) return SQLITE_ERROR;
    const char *key = (const char *)sqlite3_value_text(values[0]);
    if (!key) return SQLITE_NOMEM;
    kept_row **first = table_find(&p->by_key, (slice){key, (size_t)sqlite3_value_bytes(values[0])});
    c->uses_kept = true;
    move_to(c, first ? *first : NULL);
    return SQLITE_OK;
}

static int next_row(sqlite3_vtab_cursor *base) {
    cursor *c = CONTAINER_OF(base, cursor, base);
    if (c->uses_kept) return move_to(c, c->kept->next), SQLITE_OK;
    return read_row(c, &table_of(c)->worker->scan_failure) ? SQLITE_OK : SQLITE_ERROR;
}

static int has_ended(sqlite3_vtab_cursor *base) { return CONTAINER_OF(base, cursor, base)->ended; }

/* In the form that SQLite's functions of dates give and take, so that the two compare. */
static void give_timestamp(sqlite3_context *context, int64_t microseconds) {
    char text[UNITS_TEXT_MAX];
    units_format_time(text, microseconds * MICROSECOND_NS);
    text[sizeof "2000-01-01" - 1] = ' ';
    sqlite3_result_text(context, text, (int)strlen(text) - 1, SQLITE_TRANSIENT);
}

static int give_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
    const cursor *c = CONTAINER_OF(base, cursor, base);
    slice cell = c->plan->columns >> column & 1 ? c->row[c->cell_of[column]] : (slice){0};
    if (!cell.ptr) return SQLITE_OK;
    pb_reader r = pb_open(cell);
    switch (sql_views[table_of(c)->signal].columns[column].type) {
    case SQL_TEXT:
    case SQL_JSON: sqlite3_result_text64(context, cell.ptr, cell.len, SQLITE_TRANSIENT, SQLITE_UTF8); break;
    case SQL_INTEGER:
    case SQL_BOOLEAN: sqlite3_result_int64(context, (int64_t)pb_read_fixed(&r, 8)); break;
    case SQL_REAL: sqlite3_result_double(context, pb_double(pb_read_fixed(&r, 8))); break;
    case SQL_TIMESTAMP: give_timestamp(context, (int64_t)pb_read_fixed(&r, 8)); break;
    }
    return SQLITE_OK;
}

static int give_number(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
    *out = CONTAINER_OF(base, cursor, base)->number;
    return SQLITE_OK;
}

bool lite_tables_create(worker *w) {
    static const sqlite3_module module = {
        .xCreate = NULL, /* So each is a table by its own name. */
        .xConnect = connect_view,
        .xBestIndex = choose_plan,
        .xDisconnect = disconnect_view,
        .xOpen = open_cursor,
        .xClose = close_cursor,
        .xFilter = start_reading,
        .xNext = next_row,
        .xEof = has_ended,
        .xColumn = give_cell,
        .xRowid = give_number,
    };
    static view_table tables[SIGNAL_COUNT];
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        /* Its first use connects a table, which the authorizer would take for a change. */
        char sql[64];
        snprintf(sql, sizeof sql, "SELECT 1 FROM %s LIMIT 0", signal_name(signal));
        tables[signal] = (view_table){.worker = w, .signal = signal};
        if (sqlite3_create_module(w->connection, signal_name(signal), &module, &tables[signal]) != SQLITE_OK ||
            sqlite3_exec(w->connection, sql, NULL, NULL, NULL) != SQLITE_OK)
            return false;
    }
    return true;
}
