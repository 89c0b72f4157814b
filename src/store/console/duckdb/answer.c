/* Starts an empty DuckDB for the query, behind three defences: the kernel's sandbox, DuckDB's own settings, and a check
 * of the parsed query. */
#include <stdio.h>

#include "store/console/duckdb/internal.h"
#include "store/console/sandbox.h"

/* DuckDB's own limit gives the better failure, but it does not count everything. */
#define DUCKDB_SHARE_PERCENT 70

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

static bool start_duckdb(worker *w, error *err) {
    static const char *const settings[][2] = {
        {"threads", "1"},
        {"temp_directory", ""},
        {"autoinstall_known_extensions", "false"},
        {"autoload_known_extensions", "false"},
        {"enable_external_access", "false"},
    };
    duckdb_database database;
    duckdb_connection connection;
    if (!ddb_open(settings, COUNT(settings), &database, err)) return false;
    if (duckdb_connect(database, &connection) != DuckDBSuccess) return error_no_memory(err);
    w->connection = connection;
    return ddb_worker_execute(w, session_settings, NULL, NULL, err) && ddb_worker_create_functions(w, err) &&
           ddb_worker_create_views(w, err);
}

static bool lock_down(worker *w, error *err) {
    size_t left_bytes;
    char sql[256];
    if (!sandbox_enter(w->query.memory_bytes, &left_bytes, err)) return false;
    if (left_bytes == 0) return worker_fail_memory(w, err);
    snprintf(sql, sizeof sql,
             "SET memory_limit = '%zuKiB'; SET disabled_filesystems = 'LocalFileSystem';"
             "SET lock_configuration = true; BEGIN TRANSACTION READ ONLY",
             left_bytes / 100 * DUCKDB_SHARE_PERCENT / KIB);
    return ddb_worker_execute(w, sql, NULL, NULL, err) && ddb_worker_check_query(w, err);
}

bool worker_answer_in_duckdb(worker *w, bool *cut, error *err) {
    return start_duckdb(w, err) && lock_down(w, err) && ddb_worker_send_result(w, cut, err);
}
