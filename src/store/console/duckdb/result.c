/* Turns a result into JSON. DuckDB has dozens of types and its C API can print none of them, so the query runs inside
 * another that casts every column to text; from there it is a short way to the API's conventions. */
#include "store/console/cell_json.h"
#include "store/console/duckdb/internal.h"

typedef struct {
    sql_type type;
    const char *before, *after; /* This SQL goes around the column before it is cast. Either may be NULL. */
} conversion;

static conversion conversion_of(duckdb_logical_type type) {
    char *alias = duckdb_logical_type_get_alias(type);
    bool is_json = alias && strcmp(alias, "JSON") == 0;
    duckdb_free(alias);
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN: return (conversion){.type = SQL_BOOLEAN};
    case DUCKDB_TYPE_TINYINT:
    case DUCKDB_TYPE_SMALLINT:
    case DUCKDB_TYPE_INTEGER:
    case DUCKDB_TYPE_BIGINT:
    case DUCKDB_TYPE_HUGEINT:
    case DUCKDB_TYPE_UTINYINT:
    case DUCKDB_TYPE_USMALLINT:
    case DUCKDB_TYPE_UINTEGER:
    case DUCKDB_TYPE_UBIGINT:
    case DUCKDB_TYPE_UHUGEINT:
    case DUCKDB_TYPE_BIGNUM: return (conversion){.type = SQL_INTEGER};
    case DUCKDB_TYPE_FLOAT:
    case DUCKDB_TYPE_DOUBLE:
    case DUCKDB_TYPE_DECIMAL: return (conversion){.type = SQL_REAL};
    case DUCKDB_TYPE_TIMESTAMP:
    case DUCKDB_TYPE_TIMESTAMP_S:
    case DUCKDB_TYPE_TIMESTAMP_MS:
    case DUCKDB_TYPE_TIMESTAMP_NS: return (conversion){.type = SQL_TIMESTAMP};
    case DUCKDB_TYPE_TIMESTAMP_TZ: return (conversion){.type = SQL_TIMESTAMP, .after = "::TIMESTAMP"};
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_ARRAY:
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_MAP:
    case DUCKDB_TYPE_UNION: return (conversion){.type = SQL_JSON, .before = "to_json(", .after = ")"};
    case DUCKDB_TYPE_BLOB: return (conversion){.type = SQL_TEXT, .before = "to_base64(", .after = ")"};
    default: return (conversion){.type = is_json ? SQL_JSON : SQL_TEXT};
    }
}

typedef struct {
    worker *worker;
    sql_type types[RESULT_COLUMNS_MAX];
    ddb_vector vectors[RESULT_COLUMNS_MAX]; /* These are the current chunk's columns. */
    size_t column_count;
    uint64_t rows;
    buffer row, scratch;
} output;

/* Sends the query's columns, and writes the statement that gives them as text. */
static bool describe(output *o, duckdb_prepared_statement original, buffer *sql, error *err) {
    o->column_count = duckdb_prepared_statement_column_count(original);
    if (duckdb_nparams(original))
        return error_fail(err, ERR_INVALID, "the query has parameters, and nothing fills them");
    if (o->column_count > RESULT_COLUMNS_MAX)
        return error_fail(err, ERR_LIMIT, "the result has more than %d columns", RESULT_COLUMNS_MAX);
    for (size_t i = 0; i < o->column_count; i++) {
        duckdb_logical_type type = duckdb_prepared_statement_column_logical_type(original, i);
        char *name = (char *)duckdb_prepared_statement_column_name(original, i);
        if (!type || !name) return error_no_memory(err);
        conversion how = conversion_of(type);
        o->types[i] = how.type;
        worker_send_column(o->worker, how.type, name);
        buffer_printf(sql, "%s %s#%zu%s::VARCHAR", i ? "," : "SELECT", how.before ? how.before : "", i + 1,
                      how.after ? how.after : "");
        duckdb_destroy_logical_type(&type);
        duckdb_free(name);
    }
    buffer_text(sql, " FROM query(");
    ddb_quote(sql, slice_of(o->worker->sql));
    buffer_printf(sql, ") LIMIT %zu", (size_t)o->worker->query.row_limit + 1);
    if (!buffer_c_string(sql)) return error_no_memory(err);
    return true;
}

static bool send_row(output *o, size_t row, error *err) {
    buffer_clear(&o->row);
    json_writer w = {.out = &o->row};
    jw_array(&w);
    for (size_t i = 0; i < o->column_count; i++) {
        if (ddb_is_set(o->vectors[i], row)) {
            cell_json_write(&w, o->types[i], ddb_get_text(o->vectors[i], row), &o->scratch);
        } else {
            jw_null(&w);
        }
    }
    jw_array_end(&w);
    return buffer_ok(&o->row, err) && buffer_ok(&o->scratch, err) &&
           worker_send_row(o->worker, buffer_slice(&o->row), err);
}

/* The row after the limit is only counted, to tell that the result was cut. */
static bool send_chunk(output *o, duckdb_data_chunk chunk, error *err) {
    for (size_t i = 0; i < o->column_count; i++) o->vectors[i] = ddb_chunk_vector(chunk, i);
    for (size_t row = 0, count = duckdb_data_chunk_get_size(chunk); row < count; row++) {
        o->rows++;
        if (o->rows > o->worker->query.row_limit) continue;
        if (!send_row(o, row, err)) return false;
    }
    return true;
}

static bool send_rows(output *o, duckdb_result result, error *err) {
    for (;;) {
        duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
        if (!chunk) return true;
        bool ok = send_chunk(o, chunk, err);
        duckdb_destroy_data_chunk(&chunk);
        if (!ok) return false;
    }
}

/* It costs less to ask for more memory at once than after half of the rows. */
static bool is_likely_to_lack_memory(const ddb_worker *d) {
    const query_message *query = &d->worker->query;
    uint64_t rows = 0;
    for (size_t i = 0; i < d->plan.scan_count; i++) rows += query->rows_at_most[d->plan.scans[i].signal];
    return query->is_first_run && d->plan.has_exact_quantile && rows > query->memory_bytes / sizeof(double);
}

static bool execute(ddb_worker *d, output *o, const char *sql, error *err) {
    duckdb_prepared_statement statement;
    duckdb_result result = {0};
    if (d->scans_bound && !ddb_worker_plan(d, sql, err)) return false;
    if (is_likely_to_lack_memory(d)) return error_no_memory(err);
    d->scans_bound = 0;
    if (duckdb_prepare(o->worker->connection, sql, &statement) != DuckDBSuccess)
        return ddb_worker_fail(o->worker, duckdb_prepare_error(statement), err);
    if (d->scans_bound != d->plan.scan_count) d->plan.scan_count = 0; /* The numbers are not of the same scans. */
    bool started = duckdb_execute_prepared_streaming(statement, &result) == DuckDBSuccess;
    if (started && !send_rows(o, result, err)) return false;
    /* A stream that fails half-way just ends, so its error is looked for in any case. */
    const char *report = duckdb_result_error(&result);
    if (!started || report) return ddb_worker_fail(o->worker, report, err);
    return true;
}

bool ddb_worker_send_result(ddb_worker *d, bool *cut, error *err) {
    worker *w = d->worker;
    d->scans_bound = 0;
    output o = {.worker = w};
    buffer sql = {0};
    duckdb_prepared_statement original = NULL;
    bool ok;
    if (duckdb_prepare(w->connection, w->sql, &original) == DuckDBSuccess) {
        ok = describe(&o, original, &sql, err);
    } else {
        ok = ddb_worker_fail(w, duckdb_prepare_error(original), err);
    }
    duckdb_destroy_prepare(&original);
    ok = ok && execute(d, &o, sql.data, err);
    *cut = o.rows > w->query.row_limit;
    buffer_free(&sql);
    buffer_free(&o.row);
    buffer_free(&o.scratch);
    return ok;
}
