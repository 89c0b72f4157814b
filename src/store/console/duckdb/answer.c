/* Starts an empty DuckDB for the query, behind three defences: the kernel's sandbox, DuckDB's own settings, and a check
 * of the parsed query. */
#include <stdio.h>

#include "store/console/duckdb/internal.h"
#include "store/console/sandbox.h"
#include "store/console/spill_dir.h"

/* DuckDB's own limit gives the better failure, and tells it when to spill, but it does not count everything. */
#define DUCKDB_SHARE_PERCENT 70

#define BEGIN "BEGIN TRANSACTION READ ONLY"

/* The streaming buffer does not count the text of the result's cells, so it has to be small. */
static const char session_settings[] =
    "SET TimeZone = 'UTC'; SET errors_as_json = true; SET streaming_buffer_size = '16KiB'";

static bool execute_with_argument(worker *w, const char *sql, const char *argument,
                                  duckdb_prepared_statement *statement, duckdb_result *result) {
    if (duckdb_prepare(w->connection, sql, statement) != DuckDBSuccess) return false;
    if (duckdb_bind_varchar(*statement, 1, argument) != DuckDBSuccess) return false;
    return duckdb_execute_prepared(*statement, result) == DuckDBSuccess;
}

bool ddb_worker_execute(worker *w, const char *sql, const char *argument, duckdb_result *result, error *err) {
    duckdb_result unused = {0};
    duckdb_prepared_statement statement = NULL;
    if (!result) result = &unused;
    *result = (duckdb_result){0};
    bool ok;
    if (argument) {
        ok = execute_with_argument(w, sql, argument, &statement, result);
    } else {
        ok = duckdb_query(w->connection, sql, result) == DuckDBSuccess;
    }
    if (!ok) {
        const char *report = duckdb_result_error(result);
        if (!report) report = duckdb_prepare_error(statement);
        ddb_worker_fail(w, report, err);
        if (err->kind == ERR_INVALID) err->kind = ERR_IO; /* The statement is ours, so the user has made no mistake. */
    }
    duckdb_destroy_prepare(&statement);
    duckdb_destroy_result(&unused);
    return ok;
}

bool ddb_worker_fetch_text(duckdb_result result, duckdb_data_chunk *chunk, slice *out, error *err) {
    *chunk = duckdb_fetch_chunk(result);
    if (!*chunk) return error_no_memory(err);
    *out = ddb_get_text(ddb_chunk_vector(*chunk, 0), 0);
    return true;
}

/* The plan is made in the query's own transaction, where now() has the same value. */
bool ddb_worker_plan(ddb_worker *d, const char *sql, error *err) {
    static const char serialize[] = "SELECT json_serialize_plan($1::VARCHAR, optimize := true, skip_null := true)";
    duckdb_result result;
    duckdb_data_chunk chunk = NULL;
    slice json;
    d->scans_bound = 0;
    bool ok = ddb_worker_execute(d->worker, serialize, sql, &result, err) &&
              ddb_worker_fetch_text(result, &chunk, &json, err);
    if (ok) plan_read(&d->plan, json, d->scans_bound);
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    return ok || ddb_worker_execute(d->worker, "ROLLBACK; " BEGIN, NULL, NULL, err);
}

static bool start_duckdb(ddb_worker *d, error *err) {
    worker *w = d->worker;
    if (!sandbox_can_spill()) w->query.spill_bytes = 0;
    const char *const settings[][2] = {
        {"threads", "1"},
        {"temp_directory", w->query.spill_bytes ? SPILL_DIR : ""},
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        /* DuckDB exempts its temporary files only if this is turned off once it runs, as lock_down does. */
        {"enable_external_access", w->query.spill_bytes ? "true" : "false"},
    };
    duckdb_database database;
    duckdb_connection connection;
    if (!ddb_open(settings, COUNT(settings), &database, err)) return false;
    if (duckdb_connect(database, &connection) != DuckDBSuccess) return error_no_memory(err);
    w->connection = connection;
    return ddb_worker_execute(w, session_settings, NULL, NULL, err) && ddb_worker_create_functions(d, err) &&
           ddb_worker_create_views(d, err);
}

/* DuckDB can spill only with its local file system. Without external access, that reaches just the temporary files. */
static bool lock_down(worker *w, error *err) {
    size_t left_bytes, spill_bytes = w->query.spill_bytes;
    char sql[512];
    if (!sandbox_enter(w->query.memory_bytes, spill_bytes, &left_bytes, err)) return false;
    if (left_bytes == 0) return error_no_memory(err);
    snprintf(sql, sizeof sql,
             "SET memory_limit = '%zuKiB'; SET max_temp_directory_size = '%zuKiB'; SET disabled_filesystems = '%s';"
             "SET enable_external_access = false; SET lock_configuration = true; " BEGIN,
             left_bytes / 100 * DUCKDB_SHARE_PERCENT / KIB, spill_bytes / KIB, spill_bytes ? "" : "LocalFileSystem");
    return ddb_worker_execute(w, sql, NULL, NULL, err) && ddb_worker_check_query(w, err);
}

bool worker_answer_in_duckdb(worker *w, bool *cut, error *err) {
    static ddb_worker d; /* DuckDB's functions point to it, and are never freed. */
    d.worker = w;
    return start_duckdb(&d, err) && lock_down(w, err) && ddb_worker_send_result(&d, cut, err);
}
