#include "pages/baseline.h"

#include <duckdb.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "harness/folder.h"
#include "harness/interrupt.h"
#include "harness/progress.h"

#define QUERY_TIMEOUT_NS MINUTE_NS
#define MEMORY_LIMIT "4GB"
#define DISK_BYTES_PER_ROW 64

/* The table has only the columns that the pages read, since others would cost a column store nothing at query time. */
static const char *const COLUMNS[SIGNAL_COUNT] = {
    [SIGNAL_SPANS] =
        "name VARCHAR, is_server BOOLEAN, duration BIGINT, failed BOOLEAN, exception VARCHAR, message VARCHAR",
    [SIGNAL_LOGS] = "severity INTEGER, body VARCHAR, trace_id VARCHAR",
    [SIGNAL_METRICS] = "name VARCHAR, series INTEGER, value DOUBLE",
};

struct baseline {
    const workload *workload;
    fs_path dir;
    duckdb_database database;
    duckdb_connection connection;
    duckdb_appender appender;
    uint64_t rows;
    buffer text;
    progress bar;
};

/* Runs the SQL that b->text holds, and empties that. */
static bool execute(baseline *b, error *err) {
    const char *sql = buffer_c_string(&b->text);
    if (!sql) return error_no_memory(err);
    duckdb_result result;
    bool ok = duckdb_query(b->connection, sql, &result) == DuckDBSuccess;
    if (!ok) error_set(err, ERR_IO, "the baseline: %s", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    buffer_clear(&b->text);
    return ok;
}

bool baseline_open(baseline **out, const workload *w, error *err) {
    baseline *b = calloc(1, sizeof *b);
    *out = b;
    if (!b) return error_no_memory(err);
    b->workload = w;
    if (!folder_make_temporary(&b->dir, err)) return false;
    fs_path path;
    if (duckdb_open(fs_join(&path, b->dir.text, "baseline.duckdb"), &b->database) != DuckDBSuccess ||
        duckdb_connect(b->database, &b->connection) != DuckDBSuccess) {
        return error_fail(err, ERR_IO, "cannot create %s", path.text);
    }
    buffer_printf(&b->text,
                  "SET autoinstall_known_extensions = false; SET autoload_known_extensions = false;"
                  "SET memory_limit = '" MEMORY_LIMIT "'; CREATE TABLE raw (time BIGINT, service VARCHAR, %s)",
                  COLUMNS[workload_configuration(w)->signal]);
    return execute(b, err);
}

void baseline_close(baseline *b) {
    if (!b) return;
    duckdb_disconnect(&b->connection);
    duckdb_close(&b->database);
    folder_remove(&b->dir);
    buffer_free(&b->text);
    free(b);
}

/* Appends what b->text holds as the next value, or NULL if it holds nothing, and empties it. */
static void append_text(baseline *b) {
    if (b->text.len) {
        duckdb_append_varchar_length(b->appender, b->text.data, b->text.len);
    } else {
        duckdb_append_null(b->appender);
    }
    buffer_clear(&b->text);
}

static void append_row(baseline *b, const workload_row *row) {
    const workload *w = b->workload;
    const workload_item *item = workload_item_at(w, row->item);
    duckdb_append_int64(b->appender, row->time_ns);
    duckdb_append_varchar(b->appender, workload_service_name(w, workload_service_of(w, row)));
    switch (workload_configuration(w)->signal) {
    case SIGNAL_SPANS:
        duckdb_append_varchar(b->appender, item->name);
        duckdb_append_bool(b->appender, item->is_endpoint);
        duckdb_append_int64(b->appender, row->duration_ns);
        duckdb_append_bool(b->appender, workload_has_failed(row));
        if (row->exception) buffer_text(&b->text, workload_exception_type(row->exception));
        append_text(b);
        if (row->exception) workload_put_text(w, row, &b->text);
        append_text(b);
        break;
    case SIGNAL_LOGS:
        duckdb_append_int32(b->appender, row->severity);
        workload_put_text(w, row, &b->text);
        append_text(b);
        if (workload_is_traced(row)) text_put_hex(&b->text, SLICE_OF_OBJECT(row->trace_id));
        append_text(b);
        break;
    case SIGNAL_METRICS:
        duckdb_append_varchar(b->appender, item->name);
        duckdb_append_int32(b->appender, row->item);
        duckdb_append_double(b->appender, row->value);
        break;
    }
}

static bool appender_failed(const baseline *b, error *err) {
    const char *message = duckdb_appender_error(b->appender);
    return error_fail(err, ERR_IO, "fill the baseline: %s", message ? message : "DuckDB gave no reason");
}

static bool append_request(void *context, const request_entry *entry, const workload_row *rows, error *err) {
    baseline *b = context;
    if (entry->request.first_row < b->rows) return true;
    for (size_t i = 0; i < entry->request.row_count; i++) {
        append_row(b, &rows[i]);
        if (duckdb_appender_end_row(b->appender) != DuckDBSuccess) return appender_failed(b, err);
    }
    b->rows += entry->request.row_count;
    progress_update(&b->bar, b->rows);
    return buffer_ok(&b->text, err) && interrupt_check(err);
}

/* The caller destroys the appender, whether or not this succeeds. */
static bool append_new_rows(baseline *b, request_list *l, error *err) {
    if (duckdb_appender_create(b->connection, NULL, "raw", &b->appender) != DuckDBSuccess)
        return appender_failed(b, err);
    if (!request_list_replay(l, append_request, b, err)) return false;
    if (duckdb_appender_close(b->appender) != DuckDBSuccess) return appender_failed(b, err);
    return true;
}

bool baseline_fill(baseline *b, request_list *l, error *err) {
    if (!folder_check_disk_space(&b->dir, (double)(l->rows - b->rows) * DISK_BYTES_PER_ROW, err)) return false;
    b->bar = progress_start("baseline", l->rows);
    bool ok = append_new_rows(b, l, err);
    duckdb_appender_destroy(&b->appender);
    progress_end();
    buffer_text(&b->text, "CHECKPOINT");
    return ok && execute(b, err);
}

/* Appends the FROM and WHERE clauses. */
static void put_rows(const page_query *q, int64_t from_ns, buffer *sql) {
    buffer_printf(sql, " FROM raw WHERE time >= %" PRId64 " AND time < %" PRId64, from_ns, q->to_ns);
    if (q->kind == QUERY_ENDPOINTS || q->kind == QUERY_LATENCY_CHART) buffer_text(sql, " AND is_server");
    if (q->kind == QUERY_METRIC) buffer_printf(sql, " AND name = '%s'", q->metric->name);
    if (q->where == WHERE_SEVERE) buffer_printf(sql, " AND severity >= %d", WORKLOAD_SEVERITY_ERROR);
    if (q->where == WHERE_WORD) buffer_printf(sql, " AND body ILIKE '%%%s%%'", q->word);
    if (q->where != WHERE_TRACE) return;
    buffer_text(sql, " AND trace_id = '");
    text_put_hex(sql, SLICE_OF_OBJECT(q->sample.trace_id));
    buffer_byte(sql, '\'');
}

static void put_rate(const page_query *q, buffer *sql) {
    buffer_printf(sql,
                  "SELECT count(*), time // %" PRId64 ", sum(increase) / %" PRId64 " FROM (SELECT time,"
                  " value - lag(value) OVER (PARTITION BY series ORDER BY time) AS increase",
                  q->step_ns, q->step_ns / SECOND_NS);
    put_rows(q, q->from_ns - HOUR_NS, sql);
    buffer_printf(sql, ") WHERE time >= %" PRId64 " GROUP BY 2 ORDER BY 2", q->from_ns);
}

/* Appends the SQL for a query. The first column of each row of its result counts the raw rows behind that row. */
static void put_query(const page_query *q, buffer *sql) {
    static const struct {
        const char *columns, *rest;
    } QUERIES[] = {
        [QUERY_ENDPOINTS] =
            {"count(*), service, name, count_if(failed), avg(duration), max(duration),"
             " quantile_disc(duration, [0.5, 0.95, 0.99]),"
             " avg(CASE WHEN failed THEN 0 WHEN duration <= 5e8 THEN 1 WHEN duration <= 2e9 THEN 0.5 ELSE 0 END)",
             "GROUP BY ALL ORDER BY 1 DESC"},
        [QUERY_LATENCY_CHART] = {"count(*), service, name, quantile_disc(duration, 0.95)",
                                 "GROUP BY ALL ORDER BY bucket"},
        [QUERY_ISSUES] = {"count(*), service, exception, arg_max(message, time), min(time), max(time)",
                          "AND exception IS NOT NULL GROUP BY ALL ORDER BY 1 DESC"},
        [QUERY_NEWEST] = {"1::BIGINT, *", "ORDER BY time DESC LIMIT 50"},
        [QUERY_LOG_CHART] = {"count(*), (severity + 3) // 4", "GROUP BY ALL ORDER BY bucket"},
        [QUERY_METRIC] = {"count(*), avg(value)", "GROUP BY ALL ORDER BY bucket"},
    };
    if (q->kind == QUERY_METRIC && q->metric->is_counter) {
        put_rate(q, sql);
        return;
    }
    buffer_printf(sql, "SELECT %s", QUERIES[q->kind].columns);
    if (q->step_ns) buffer_printf(sql, ", time // %" PRId64 " AS bucket", q->step_ns);
    put_rows(q, q->from_ns, sql);
    buffer_printf(sql, " %s", QUERIES[q->kind].rest);
}

static uint64_t sum_first_column(duckdb_result *result) {
    uint64_t sum = 0;
    for (duckdb_data_chunk chunk; (chunk = duckdb_fetch_chunk(*result)); duckdb_destroy_data_chunk(&chunk)) {
        const int64_t *counts = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, 0));
        for (idx_t i = 0; i < duckdb_data_chunk_get_size(chunk); i++) sum += (uint64_t)counts[i];
    }
    return sum;
}

/* This thread works on the query a task at a time, and watches the clock in between. */
static bool await(baseline *b, duckdb_pending_result pending, int64_t deadline_ns, uint64_t *rows, error *err) {
    bool ok = true;
    while (ok && !duckdb_pending_execution_is_finished(duckdb_pending_execute_task(pending))) {
        ok = interrupt_check(err);
        if (ok && clock_steady_ns() >= deadline_ns) ok = error_fail(err, ERR_TIMEOUT, "no answer in a minute");
    }
    if (!ok) duckdb_interrupt(b->connection);
    duckdb_result result = {0};
    bool done = duckdb_execute_pending(pending, &result) == DuckDBSuccess;
    if (ok && done) *rows = sum_first_column(&result);
    if (ok && !done) error_set(err, ERR_LIMIT, "%s", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    return ok && done;
}

static bool run_query(baseline *b, const page_query *q, int64_t deadline_ns, uint64_t *rows, error *err) {
    buffer_clear(&b->text);
    put_query(q, &b->text);
    const char *sql = buffer_c_string(&b->text);
    if (!sql) return error_no_memory(err);
    duckdb_prepared_statement statement;
    duckdb_pending_result pending = NULL;
    bool ok;
    if (duckdb_prepare(b->connection, sql, &statement) != DuckDBSuccess) {
        ok = error_fail(err, ERR_INVALID, "the baseline: %s", duckdb_prepare_error(statement));
    } else if (duckdb_pending_prepared(statement, &pending) != DuckDBSuccess) {
        ok = error_fail(err, ERR_LIMIT, "%s", duckdb_pending_error(pending));
    } else {
        ok = await(b, pending, deadline_ns, rows, err);
    }
    duckdb_destroy_pending(&pending);
    duckdb_destroy_prepare(&statement);
    buffer_clear(&b->text);
    return ok;
}

bool baseline_load(baseline *b, const page *p, const uint64_t *matched_rows, double *elapsed_ms, error *err) {
    int64_t start_ns = clock_steady_ns();
    for (size_t i = 0; i < p->query_count; i++) {
        uint64_t rows = 0;
        uint64_t want = p->queries[i].kind == QUERY_NEWEST ? MIN(matched_rows[i], PAGE_QUERY_LIMIT) : matched_rows[i];
        if (!run_query(b, &p->queries[i], start_ns + QUERY_TIMEOUT_NS, &rows, err)) return false;
        if (rows == want) continue;
        return error_fail(err, ERR_CORRUPT, "the baseline's %s covers %" PRIu64 " rows, not %" PRIu64, p->name, rows,
                          want);
    }
    *elapsed_ms = (double)(clock_steady_ns() - start_ns) / MILLISECOND_NS;
    return true;
}
