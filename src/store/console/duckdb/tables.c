/* Gives DuckDB the views, as table functions whose rows come from the server. DuckDB says which columns it needs, and
 * only those are read and sent. */
#include <stdio.h>
#include <stdlib.h>

#include "store/console/duckdb/internal.h"

typedef struct {
    worker *worker;
    signal_kind signal;
} table_binding;

/* One scan of a view. A query may have several under way. */
typedef struct {
    view_request request; /* Its position moves on as rows arrive. */
    bool finished;
    size_t count;
    struct {
        sql_type type;
        idx_t vector; /* The column's index in DuckDB's chunk. */
    } columns[VIEW_COLUMNS_MAX];
} table_scan;

static duckdb_logical_type logical_type(sql_type type) {
    static const duckdb_type types[SQL_TYPE_COUNT] = {
        [SQL_TEXT] = DUCKDB_TYPE_VARCHAR,    [SQL_INTEGER] = DUCKDB_TYPE_BIGINT,      [SQL_REAL] = DUCKDB_TYPE_DOUBLE,
        [SQL_BOOLEAN] = DUCKDB_TYPE_BOOLEAN, [SQL_TIMESTAMP] = DUCKDB_TYPE_TIMESTAMP, [SQL_JSON] = DUCKDB_TYPE_VARCHAR,
    };
    duckdb_logical_type made = duckdb_create_logical_type(types[type]);
    if (type == SQL_JSON) duckdb_logical_type_set_alias(made, "JSON");
    return made;
}

static void bind_table(duckdb_bind_info info) {
    const table_binding *table = duckdb_bind_get_extra_info(info);
    const sql_view *view = &sql_views[table->signal];
    for (size_t i = 0; i < view->count; i++) {
        duckdb_logical_type type = logical_type(view->columns[i].type);
        duckdb_bind_add_result_column(info, view->columns[i].name, type);
        duckdb_destroy_logical_type(&type);
    }
    duckdb_bind_set_cardinality(info, table->worker->query.rows_at_most[table->signal], false);
}

static void start_scan(duckdb_init_info info) {
    const table_binding *table = duckdb_init_get_extra_info(info);
    const sql_view *view = &sql_views[table->signal];
    table_scan *s = calloc(1, sizeof *s);
    if (!s) {
        account_explain(NULL, &table->worker->scan_failure);
        duckdb_init_set_error(info, table->worker->scan_failure.message);
        return;
    }
    s->request.signal = table->signal;
    for (size_t column = 0; column < view->count; column++) {
        for (idx_t i = 0; i < duckdb_init_get_column_count(info); i++) {
            if (duckdb_init_get_column_index(info, i) != column) continue;
            s->request.columns |= UINT64_C(1) << column;
            s->columns[s->count].type = view->columns[column].type;
            s->columns[s->count].vector = i;
            s->count++;
            break;
        }
    }
    duckdb_init_set_init_data(info, s, free);
    duckdb_init_set_max_threads(info, 1);
}

static size_t cell_width(sql_type type) {
    if (type == SQL_TEXT || type == SQL_JSON) return sizeof(duckdb_string_t);
    return type == SQL_BOOLEAN ? sizeof(bool) : sizeof(int64_t);
}

typedef struct {
    duckdb_vector handle;
    ddb_vector cells;
    size_t width;
} target;

static void unpack_cell(pb_reader *cells, const target *to, size_t row) {
    uint64_t tag = pb_read_varint(cells);
    if (tag == CELL_IS_NULL) return;
    char *data = to->cells.data;
    if (cell_tag_repeats(tag)) {
        size_t earlier = cell_tag_row(tag);
        if (earlier >= row || !ddb_is_set(to->cells, earlier)) return;
        memcpy(data + row * to->width, data + earlier * to->width, to->width);
    } else if (to->width != sizeof(duckdb_string_t)) {
        uint64_t number = pb_read_fixed(cells, sizeof number);
        memcpy(data + row * to->width, &number, to->width);
    } else {
        slice text = pb_read_raw(cells, cell_tag_size(tag));
        ddb_set_text(to->cells, row, text);
        /* A chunk may outlive its message, so text that is not inlined is copied. */
        if (!duckdb_string_is_inlined(DDB_ITEMS(to->cells, duckdb_string_t)[row]))
            duckdb_vector_assign_string_element_len(to->handle, row, text.ptr, text.len);
        return;
    }
    ddb_mark_set(to->cells, row);
}

/* Returns false if the cells are malformed. */
static bool unpack(const table_scan *s, slice packed, size_t count, duckdb_data_chunk chunk) {
    target targets[VIEW_COLUMNS_MAX];
    for (size_t i = 0; i < s->count; i++) {
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, s->columns[i].vector);
        duckdb_vector_ensure_validity_writable(vector);
        uint64_t *validity = duckdb_vector_get_validity(vector);
        memset(validity, 0, DDB_CHUNK_ROWS / 8);
        targets[i] = (target){
            .handle = vector,
            .cells = {.data = duckdb_vector_get_data(vector), .validity = validity},
            .width = cell_width(s->columns[i].type),
        };
    }
    pb_reader cells = pb_open(packed);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < s->count; i++) unpack_cell(&cells, &targets[i], row);
    }
    duckdb_data_chunk_set_size(chunk, count);
    return !cells.broken && !pb_more(&cells);
}

/* Leaves the chunk empty only at the end of the view. */
static bool next_chunk(worker *w, table_scan *s, duckdb_data_chunk chunk, error *err) {
    if (s->finished) return true;
    rows_message rows;
    slice cells;
    if (!worker_next_rows(w, &s->request, &rows, &cells, err)) return false;
    s->finished = rows.is_last;
    if (!unpack(s, cells, rows.count, chunk)) return error_fail(err, ERR_IO, "malformed rows came");
    return true;
}

static void fill_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
    const table_binding *table = duckdb_function_get_extra_info(info);
    if (!next_chunk(table->worker, duckdb_function_get_init_data(info), chunk, &table->worker->scan_failure))
        duckdb_function_set_error(info, table->worker->scan_failure.message);
}

static bool create_view(table_binding *table, error *err) {
    char name[32], sql[128];
    snprintf(name, sizeof name, "pintail_%s", signal_name(table->signal));
    snprintf(sql, sizeof sql, "CREATE VIEW %s AS FROM %s()", signal_name(table->signal), name);
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, name);
    duckdb_table_function_set_extra_info(function, table, NULL);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_table_function_set_bind(function, bind_table);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, fill_chunk);
    bool ok = duckdb_register_table_function(table->worker->connection, function) == DuckDBSuccess;
    duckdb_destroy_table_function(&function);
    if (!ok) return error_fail(err, ERR_IO, "DuckDB refused a table function");
    return ddb_worker_execute(table->worker, sql, NULL, NULL, err);
}

bool ddb_worker_create_views(worker *w, error *err) {
    static table_binding tables[SIGNAL_COUNT];
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        tables[signal] = (table_binding){.worker = w, .signal = signal};
        if (!create_view(&tables[signal], err)) return false;
    }
    return true;
}
