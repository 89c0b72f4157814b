/* The query runs on an empty database in memory, behind two walls: the kernel's sandbox, and an authorizer that allows
 * nothing but reading. */
#include "store/console/sqlite/internal.h"

/* SQLite's own limit gives the better failure, but it does not count the allocator's slack, or what we keep. */
#define SQLITE_SHARE_PERCENT 70

bool lite_blame(const worker *w, error *err) {
    if (w->scan_failure.kind) return *err = w->scan_failure, false;
    int code = sqlite3_errcode(w->connection), offset = sqlite3_error_offset(w->connection);
    if (code == SQLITE_NOMEM || code == SQLITE_TOOBIG) return blame_memory(w, err);
    if (code == SQLITE_AUTH)
        return error_fail(err, ERR_INVALID, "only a SELECT over spans, logs and metrics is allowed");
    error_set(err, ERR_INVALID, "%s", sqlite3_errmsg(w->connection));
    return offset >= 0 && blame_place(w, (size_t)offset, false, err);
}

static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    (void)context, (void)first, (void)database, (void)view;
    if (action == SQLITE_FUNCTION)
        return sqlite3_stricmp(second, "load_extension") && sqlite3_stricmp(second, "fts3_tokenizer") ? SQLITE_OK
                                                                                                      : SQLITE_DENY;
    return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE ? SQLITE_OK : SQLITE_DENY;
}

static bool start_sqlite(worker *w, error *err) {
    /* The first use of a table function changes the schema, which the authorizer would refuse. */
    static const char settings[] = "PRAGMA temp_store = MEMORY; SELECT random() FROM json_each('1'), json_tree('1');"
                                   "PRAGMA query_only = ON";
    static const char *harmless[] = {"json_each", "json_tree", NULL};
    sqlite3 *connection;
    int status = sqlite3_open_v2(":memory:", &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    w->connection = connection;
    bool ok = status == SQLITE_OK && sqlite3_drop_modules(connection, harmless) == SQLITE_OK && lite_tables_create(w) &&
              lite_functions_create(connection) && sqlite3_exec(connection, settings, NULL, NULL, NULL) == SQLITE_OK;
    if (!ok) return error_fail(err, ERR_IO, "cannot start SQLite: %s", sqlite3_errmsg(connection));
    /* Otherwise a misspelt "name" is silently a string. */
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, false, NULL);
    sqlite3_set_authorizer(connection, authorize, NULL);
    return true;
}

static bool prepare(worker *w, sqlite3_stmt **statement, error *err) {
    const char *rest;
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(w->connection, w->sql, -1, statement, &rest) != SQLITE_OK) return lite_blame(w, err);
    if (!*statement) return error_fail(err, ERR_INVALID, "the query is empty");
    if (sqlite3_prepare_v2(w->connection, rest, -1, &second, NULL) != SQLITE_OK || second)
        return error_fail(err, ERR_INVALID, "only one statement is allowed");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_stmt_isexplain(*statement) || !sqlite3_column_count(*statement))
        return error_fail(err, ERR_INVALID, "only a SELECT is allowed");
    return sqlite3_bind_parameter_count(*statement) == 0 ||
           error_fail(err, ERR_INVALID, "the query has parameters, and nothing fills them");
}

bool worker_answer_in_sqlite(worker *w, bool *cut, error *err) {
    size_t left_bytes;
    sqlite3_stmt *statement;
    if (!start_sqlite(w, err) || !sandbox_enter(w->asked.memory_bytes, &left_bytes, err)) return false;
    if (left_bytes == 0) return blame_memory(w, err);
    sqlite3_hard_heap_limit64((sqlite3_int64)left_bytes / 100 * SQLITE_SHARE_PERCENT);
    return prepare(w, &statement, err) && lite_result_send(w, statement, cut, err);
}
