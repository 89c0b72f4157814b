/* Gives DuckDB the views, as table functions whose rows come from the server. Each mention of a view calls its function
 * with a number of its own, by which the plan says what to ask the server for. */
#include <stdio.h>
#include <stdlib.h>

#include "store/console/duckdb/internal.h"

typedef struct {
    ddb_worker *owner;
    signal_kind signal;
} table_binding;

/* One scan of a view. A query may have several under way. */
typedef struct {
    worker *worker;
    worker_stream stream;
    size_t next;                      /* The first of the stream's rows that DuckDB has yet to get. */
    buffer strings[VIEW_COLUMNS_MAX]; /* For vectors_prepare, by the place of each column in the view. */
    size_t column_count;
    size_t columns[]; /* The place in the view of each column of DuckDB's chunks. */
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
    duckdb_bind_set_cardinality(info, table->owner->worker->query.rows_at_most[table->signal], false);
    size_t *number = malloc(sizeof *number);
    if (!number) {
        duckdb_bind_set_error(info, DDB_NO_MEMORY);
        return;
    }
    duckdb_value argument = duckdb_bind_get_parameter(info, 0);
    *number = duckdb_get_uint64(argument);
    duckdb_destroy_value(&argument);
    duckdb_bind_set_bind_data(info, number, free);
}

static void use_one_thread(duckdb_init_info info) { duckdb_init_set_max_threads(info, 1); }

static void end_scan(void *data) {
    table_scan *s = data;
    worker_close_stream(s->worker, &s->stream);
    for (size_t i = 0; i < COUNT(s->strings); i++) buffer_free(&s->strings[i]);
    free(s);
}

static bool open_scan(const table_binding *table, duckdb_init_info info, error *err) {
    size_t count = duckdb_init_get_column_count(info);
    table_scan *s = calloc(1, sizeof *s + count * sizeof *s->columns);
    if (!s) return error_no_memory(err);
    duckdb_init_set_init_data(info, s, end_scan);
    s->worker = table->owner->worker;
    s->column_count = count;
    uint64_t columns = 0;
    for (size_t i = 0; i < count; i++) {
        s->columns[i] = MIN(duckdb_init_get_column_index(info, i), sql_views[table->signal].count);
        if (s->columns[i] < sql_views[table->signal].count) columns |= UINT64_C(1) << s->columns[i];
    }
    const size_t *number = duckdb_init_get_bind_data(info);
    view_request request;
    buffer condition = {0};
    plan_make_request(&table->owner->plan, *number, table->signal, columns, &condition, &request);
    bool ok = worker_open_stream(s->worker, &s->stream, &request, err);
    buffer_free(&condition);
    return ok;
}

/* DuckDB makes a thread's state just before it wants rows, and frees it as soon as it wants no more. */
static void start_scan(duckdb_init_info info) {
    const table_binding *table = duckdb_init_get_extra_info(info);
    error *failure = &table->owner->worker->scan_failure;
    if (!open_scan(table, info, failure)) duckdb_init_set_error(info, failure->message);
}

static bool receive_rows(table_scan *s, error *err) {
    if (!worker_next_rows(s->worker, &s->stream, err)) return false;
    s->next = 0;
    for (uint64_t left = s->stream.columns; left; left &= left - 1) {
        size_t column = lowest_of_set(left);
        if (!vectors_prepare(&s->stream.rows.columns[column], &s->strings[column], err)) return false;
    }
    return true;
}

/* Leaves the chunk empty only at the end of the view. Its texts point into the stream's rows, as those of DuckDB's own
 * tables point into their blocks: whatever keeps a text past the next chunk copies it. */
static bool next_chunk(const sql_view *view, table_scan *s, duckdb_data_chunk chunk, error *err) {
    if (s->next == s->stream.rows.count && !receive_rows(s, err)) return false;
    size_t count = MIN(s->stream.rows.count - s->next, DDB_CHUNK_ROWS);
    for (size_t i = 0; count && i < s->column_count; i++) {
        size_t column = s->columns[i];
        duckdb_vector vector = duckdb_data_chunk_get_vector(chunk, i);
        if (s->stream.columns >> column & 1) {
            vectors_fill(vector, view->columns[column].type, &s->stream.rows.columns[column], &s->strings[column],
                         s->next, count);
        } else {
            vectors_fill_with_nulls(vector);
        }
    }
    s->next += count;
    duckdb_data_chunk_set_size(chunk, count);
    return true;
}

static void fill_chunk(duckdb_function_info info, duckdb_data_chunk chunk) {
    const table_binding *table = duckdb_function_get_extra_info(info);
    table_scan *s = duckdb_function_get_local_init_data(info);
    error *failure = &s->worker->scan_failure;
    if (!next_chunk(&sql_views[table->signal], s, chunk, failure)) duckdb_function_set_error(info, failure->message);
}

static bool create_view(table_binding *table, error *err) {
    worker *w = table->owner->worker;
    char name[32], sql[128];
    snprintf(name, sizeof name, PLAN_OWN_PREFIX "%s", signal_name(table->signal));
    snprintf(sql, sizeof sql, "CREATE VIEW %s AS FROM %s(" DDB_NEXT_SCAN "())", signal_name(table->signal), name);
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_logical_type number = duckdb_create_logical_type(DUCKDB_TYPE_UBIGINT);
    duckdb_table_function_set_name(function, name);
    duckdb_table_function_add_parameter(function, number);
    duckdb_table_function_set_extra_info(function, table, NULL);
    duckdb_table_function_supports_projection_pushdown(function, true);
    duckdb_table_function_set_bind(function, bind_table);
    duckdb_table_function_set_init(function, use_one_thread);
    duckdb_table_function_set_local_init(function, start_scan);
    duckdb_table_function_set_function(function, fill_chunk);
    bool ok = duckdb_register_table_function(w->connection, function) == DuckDBSuccess;
    duckdb_destroy_logical_type(&number);
    duckdb_destroy_table_function(&function);
    if (!ok) return error_fail(err, ERR_IO, "DuckDB refused a table function");
    return ddb_worker_execute(w, sql, NULL, NULL, err);
}

bool ddb_worker_create_views(ddb_worker *d, error *err) {
    static table_binding tables[SIGNAL_COUNT];
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        tables[signal] = (table_binding){.owner = d, .signal = signal};
        if (!create_view(&tables[signal], err)) return false;
    }
    return true;
}
