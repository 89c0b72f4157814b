/* Gives SQLite the views, as virtual tables whose rows come from the server. Only the columns that SQLite needs are
 * read and sent.
 *
 * SQLite joins by looping, and makes no index of its own on a virtual table. So when it comes back to look up a second
 * value of a text column, we read the view once more, and index its rows by that column in memory. */
#include <stdio.h>
#include <stdlib.h>

#include "base/table.h"
#include "base/units.h"
#include "store/console/sqlite/internal.h"

#define NO_KEY (-1)
/* We tell the planner that a lookup finds this many rows. */
#define ROWS_PER_LOOKUP 10
/* Even an empty view costs a round trip to the server, which we count as this many rows. */
#define ROWS_PER_ROUND_TRIP 1000

typedef struct indexed_row {
    struct indexed_row *next; /* The next row that has the same key. */
    int64_t number;
    slice cells[];
} indexed_row;

/* One way to read a view, for one place in the query. */
typedef struct {
    uint64_t columns;
    int key; /* The column that is looked up, or NO_KEY. */
    size_t lookups;
    table by_key; /* It maps each key to the first indexed_row that has it. */
} plan;

typedef struct {
    sqlite3_vtab base;
    worker *worker;
    signal_kind signal;
    buffer plans; /* It holds a pointer to each plan, whose index SQLite gives back when a scan starts. */
} view_table;

typedef struct {
    sqlite3_vtab_cursor base;
    const plan *plan;
    size_t width;                      /* How many cells a row has. */
    uint8_t cell_of[VIEW_COLUMNS_MAX]; /* For each column in the plan, the index of its cell. */
    view_request request;
    bool is_last;
    buffer packed;      /* The cells of one message, as they came. */
    buffer cells;       /* A slice of `packed` for each cell. That of a NULL has no pointer. */
    size_t next, count; /* The index of the next row of that message, and how many it has. */

    bool uses_index, ended;
    const indexed_row *indexed;
    const slice *row;
    int64_t number;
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

/* Ids are the usual keys of joins, and tell rows apart best. */
static int key_rank(const view_column *column) {
    if (column->type != SQL_TEXT) return 0;
    return column->kind == CELL_TRACE_ID || column->kind == CELL_SPAN_ID || column->kind == CELL_PARENT_ID ? 2 : 1;
}

static bool is_lookup(sqlite3_index_info *info, int constraint) {
    const struct sqlite3_index_constraint *c = &info->aConstraint[constraint];
    if (!c->usable || c->op != SQLITE_INDEX_CONSTRAINT_EQ || c->iColumn < 0) return false;
    if (sqlite3_stricmp(sqlite3_vtab_collation(info, constraint), "BINARY") != 0) return false;
    if (sqlite3_vtab_in(info, constraint, -1)) return false;
    /* A lookup of a constant would index all the rows only to give the same ones each time. */
    bool is_constant = sqlite3_vtab_rhs_value(info, constraint, &(sqlite3_value *){NULL}) == SQLITE_OK;
    return !is_constant;
}

/* Returns the index of the constraint that is best to look rows up by, or -1 if there is none. */
static int choose_constraint(const sql_view *view, sqlite3_index_info *info) {
    int chosen = -1, best_rank = 0;
    for (int i = 0; i < info->nConstraint; i++) {
        if (!is_lookup(info, i)) continue;
        int rank = key_rank(&view->columns[info->aConstraint[i].iColumn]);
        if (rank <= best_rank) continue;
        chosen = i;
        best_rank = rank;
    }
    return chosen;
}

static int choose_plan(sqlite3_vtab *base, sqlite3_index_info *info) {
    view_table *t = CONTAINER_OF(base, view_table, base);
    const sql_view *view = &sql_views[t->signal];
    plan *p = calloc(1, sizeof *p);
    if (!p || !BUFFER_PUSH(&t->plans, p)) {
        free(p);
        return SQLITE_NOMEM;
    }
    info->idxNum = (int)BUFFER_COUNT(&t->plans, plan *) - 1;
    p->columns = info->colUsed & ((UINT64_C(1) << view->count) - 1);
    table_init(&p->by_key, sizeof(indexed_row *), NULL);

    int constraint = choose_constraint(view, info);
    if (constraint < 0) {
        p->key = NO_KEY;
        info->estimatedRows = (sqlite3_int64)t->worker->query.rows_at_most[t->signal] + ROWS_PER_ROUND_TRIP;
    } else {
        p->key = info->aConstraint[constraint].iColumn;
        p->columns |= UINT64_C(1) << p->key;
        info->aConstraintUsage[constraint].argvIndex = 1;
        info->estimatedRows = ROWS_PER_LOOKUP;
    }
    info->estimatedCost = (double)info->estimatedRows;
    return SQLITE_OK;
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
    buffer_free(&c->packed);
    buffer_free(&c->cells);
    free(c);
    return SQLITE_OK;
}

static view_table *table_of(const cursor *c) { return CONTAINER_OF(c->base.pVtab, view_table, base); }

/* Finds the cells of `count` rows, of `width` cells each. Returns false if they are malformed. */
static bool split_cells(slice packed, size_t count, size_t width, slice *cells) {
    pb_reader r = pb_open(packed);
    for (size_t i = 0; i < count * width; i++) {
        uint64_t tag = pb_read_varint(&r);
        if (r.broken) return false;
        if (tag == CELL_IS_NULL) {
            cells[i] = (slice){0};
        } else if (cell_tag_repeats(tag)) {
            if (cell_tag_row(tag) >= i / width) return false;
            cells[i] = cells[cell_tag_row(tag) * width + i % width];
        } else {
            cells[i] = pb_read_raw(&r, cell_tag_size(tag));
        }
    }
    return !r.broken && !pb_more(&r);
}

/* Another cursor may receive the next message, so this one is copied. */
static bool receive_rows(cursor *c, error *err) {
    rows_message rows;
    slice packed;
    if (!worker_next_rows(table_of(c)->worker, &c->request, &rows, &packed, err)) return false;
    buffer_clear(&c->packed);
    buffer_clear(&c->cells);
    slice *cells = buffer_extend(&c->cells, rows.count * c->width * sizeof *cells);
    if (!cells || !buffer_append(&c->packed, packed)) return error_no_memory(err);
    c->next = 0;
    c->count = rows.count;
    c->is_last = rows.is_last;
    if (!split_cells(buffer_slice(&c->packed), rows.count, c->width, cells))
        return error_fail(err, ERR_IO, "malformed rows came");
    return true;
}

static bool read_row(cursor *c, error *err) {
    if (c->next == c->count && !c->is_last && !receive_rows(c, err)) return false;
    c->ended = c->next == c->count;
    if (!c->ended) {
        c->row = BUFFER_ITEMS(&c->cells, slice) + c->next * c->width;
        c->next++;
    }
    c->number++;
    return true;
}

/* Reads all the rows of the view into the plan's index, except those whose key is NULL. */
static bool build_index(cursor *c, plan *p, error *err) {
    arena *memory = &p->by_key.memory;
    while (read_row(c, err)) {
        if (c->ended) return true;
        slice key = c->row[c->cell_of[p->key]];
        if (!key.ptr) continue;
        indexed_row **first = table_upsert(&p->by_key, key, NULL);
        indexed_row *row = arena_alloc(memory, sizeof *row + c->width * sizeof(slice));
        if (!first || !row) return error_no_memory(err);
        *row = (indexed_row){.next = *first, .number = c->number};
        *first = row;
        for (size_t i = 0; i < c->width; i++) {
            if (i == c->cell_of[p->key]) {
                row->cells[i] = table_key(&p->by_key, first);
                continue;
            }
            row->cells[i] = c->row[i];
            if (row->cells[i].ptr && !arena_keep(memory, &row->cells[i])) return error_no_memory(err);
        }
    }
    return false;
}

static void move_to(cursor *c, const indexed_row *row) {
    c->indexed = row;
    c->ended = !row;
    if (!row) return;
    c->row = row->cells;
    c->number = row->number;
}

static int next_row(sqlite3_vtab_cursor *base) {
    cursor *c = CONTAINER_OF(base, cursor, base);
    if (c->uses_index) {
        move_to(c, c->indexed->next);
        return SQLITE_OK;
    }
    if (!read_row(c, &table_of(c)->worker->scan_failure)) return SQLITE_ERROR;
    return SQLITE_OK;
}

static int start_scan(sqlite3_vtab_cursor *base, int number, const char *unused, int count, sqlite3_value **values) {
    (void)unused;
    cursor *c = CONTAINER_OF(base, cursor, base);
    view_table *t = table_of(c);
    plan *p = BUFFER_ITEMS(&t->plans, plan *)[number];
    *c = (cursor){
        .base = c->base,
        .plan = p,
        .request = {.signal = t->signal, .columns = p->columns},
        .packed = c->packed,
        .cells = c->cells,
    };
    for (size_t i = 0; i < sql_views[t->signal].count; i++) {
        if (p->columns >> i & 1) c->cell_of[i] = (uint8_t)c->width++;
    }
    if (count == 0) return next_row(base);
    int type = sqlite3_value_type(values[0]);
    if (type == SQLITE_NULL) {
        move_to(c, NULL);
        return SQLITE_OK;
    }
    /* SQLite tests each row again, so all of them will do for a value that it would convert, and for a first lookup. */
    if (type != SQLITE_TEXT) return next_row(base);
    p->lookups++;
    if (p->lookups == 1) return next_row(base);
    if (p->lookups == 2 && !build_index(c, p, &t->worker->scan_failure)) return SQLITE_ERROR;
    const char *key = (const char *)sqlite3_value_text(values[0]);
    if (!key) return SQLITE_NOMEM;
    indexed_row **first = table_find(&p->by_key, (slice){key, (size_t)sqlite3_value_bytes(values[0])});
    c->uses_index = true;
    move_to(c, first ? *first : NULL);
    return SQLITE_OK;
}

static int has_ended(sqlite3_vtab_cursor *base) { return CONTAINER_OF(base, cursor, base)->ended; }

/* It is in the form that SQLite's functions of dates give and take, so that the two compare. */
static void return_timestamp(sqlite3_context *context, int64_t microseconds) {
    char text[UNITS_TEXT_MAX];
    units_format_time(text, microseconds * MICROSECOND_NS);
    text[sizeof "2000-01-01" - 1] = ' ';
    sqlite3_result_text(context, text, (int)strlen(text) - 1, SQLITE_TRANSIENT);
}

static int return_cell(sqlite3_vtab_cursor *base, sqlite3_context *context, int column) {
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
    case SQL_TIMESTAMP: return_timestamp(context, (int64_t)pb_read_fixed(&r, 8)); break;
    }
    return SQLITE_OK;
}

static int return_rowid(sqlite3_vtab_cursor *base, sqlite3_int64 *out) {
    *out = CONTAINER_OF(base, cursor, base)->number;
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
