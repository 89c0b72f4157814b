/* Starts an empty SQLite database in memory for the query, behind two defences: the kernel's sandbox, and an authorizer
 * that allows nothing but reading. */
#include "store/console/sandbox.h"
#include "store/console/sqlite/internal.h"

/* SQLite's own limit gives the better failure, but it does not count the allocator's slack, or what we keep. */
#define SQLITE_SHARE_PERCENT 70

bool sqlite_worker_fail(const worker *w, error *err) {
    if (w->scan_failure.kind) {
        *err = w->scan_failure;
        return false;
    }
    int code = sqlite3_errcode(w->connection), offset = sqlite3_error_offset(w->connection);
    if (code == SQLITE_NOMEM || code == SQLITE_TOOBIG) return error_no_memory(err);
    if (code == SQLITE_AUTH)
        return error_fail(err, ERR_INVALID, "only a SELECT over spans, logs and metrics is allowed");
    error_set(err, ERR_INVALID, "%s", sqlite3_errmsg(w->connection));
    if (offset >= 0) return worker_wrap_position(w, (size_t)offset, false, err);
    return false;
}

static bool is_forbidden_function(const char *name) {
    return sqlite3_stricmp(name, "load_extension") == 0 || sqlite3_stricmp(name, "fts3_tokenizer") == 0;
}

static int authorize(void *context, int action, const char *first, const char *second, const char *database,
                     const char *view) {
    (void)context;
    (void)first;
    (void)database;
    (void)view;
    switch (action) {
    case SQLITE_SELECT:
    case SQLITE_READ:
    case SQLITE_RECURSIVE: return SQLITE_OK;
    case SQLITE_FUNCTION: return is_forbidden_function(second) ? SQLITE_DENY : SQLITE_OK;
    default: return SQLITE_DENY;
    }
}

/* If this fails, the connection says why. */
static bool open_database(worker *w) {
    /* The first use of a table function changes the schema, which the authorizer would refuse. */
    static const char settings[] = "PRAGMA temp_store = MEMORY; SELECT random() FROM json_each('1'), json_tree('1');"
                                   "PRAGMA query_only = ON";
    static const char *harmless[] = {"json_each", "json_tree", NULL};
    sqlite3 *connection;
    int status = sqlite3_open_v2(":memory:", &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    w->connection = connection;
    if (status != SQLITE_OK || sqlite3_drop_modules(connection, harmless) != SQLITE_OK) return false;
    if (!sqlite_worker_create_views(w) || !sqlite_worker_create_functions(connection)) return false;
    return sqlite3_exec(connection, settings, NULL, NULL, NULL) == SQLITE_OK;
}

static bool start_sqlite(worker *w, error *err) {
    if (!open_database(w)) return error_fail(err, ERR_IO, "cannot start SQLite: %s", sqlite3_errmsg(w->connection));
    /* Otherwise a misspelt "name" is silently a string. */
    sqlite3_db_config(w->connection, SQLITE_DBCONFIG_DQS_DML, false, NULL);
    sqlite3_set_authorizer(w->connection, authorize, NULL);
    return true;
}

static bool prepare(worker *w, sqlite3_stmt **statement, error *err) {
    const char *rest;
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(w->connection, w->sql, -1, statement, &rest) != SQLITE_OK) return sqlite_worker_fail(w, err);
    if (!*statement) return error_fail(err, ERR_INVALID, "the query is empty");
    if (sqlite3_prepare_v2(w->connection, rest, -1, &second, NULL) != SQLITE_OK || second)
        return error_fail(err, ERR_INVALID, "only one statement is allowed");
    if (!sqlite3_stmt_readonly(*statement) || sqlite3_stmt_isexplain(*statement) || !sqlite3_column_count(*statement))
        return error_fail(err, ERR_INVALID, "only a SELECT is allowed");
    if (sqlite3_bind_parameter_count(*statement) > 0)
        return error_fail(err, ERR_INVALID, "the query has parameters, and nothing fills them");
    return true;
}

bool worker_answer_in_sqlite(worker *w, bool *cut, error *err) {
    size_t left_bytes;
    sqlite3_stmt *statement;
    if (!start_sqlite(w, err) || !sandbox_enter(w->query.memory_bytes, 0, &left_bytes, err)) return false;
    if (left_bytes == 0) return error_no_memory(err);
    sqlite3_hard_heap_limit64((sqlite3_int64)left_bytes / 100 * SQLITE_SHARE_PERCENT);
    return prepare(w, &statement, err) && sqlite_worker_send_result(w, statement, cut, err);
}
