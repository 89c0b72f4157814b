#include "store/sqlite/db/db.h"

#include <assert.h>
#include <stdlib.h>

/* Only a checkpoint waits in the ordinary course, for readers, and appends wait behind it. */
#define BUSY_WAIT_MS 250

/* The kernel has the pages too, so these caches need hold little more than the upper levels of the trees. */
static const char writer_settings[] = "PRAGMA cache_size = -1024; PRAGMA synchronous = FULL;"
                                      "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY";
static const char reader_settings[] = "PRAGMA cache_size = -256; PRAGMA query_only = ON; PRAGMA temp_store = MEMORY";

bool db_fail(db *d, error *err) {
    int code = sqlite3_errcode(d->handle), cause = sqlite3_system_errno(d->handle);
    if (code == SQLITE_NOMEM) return error_no_memory(err);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return error_fail(err, ERR_IO, "SQLite: %s: %s", sqlite3_errmsg(d->handle), strerror(cause));
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return error_fail(err, damaged ? ERR_CORRUPT : ERR_IO, "SQLite: %s", sqlite3_errmsg(d->handle));
}

bool db_script(db *d, const char *sql, error *err) {
    return sqlite3_exec(d->handle, sql, NULL, NULL, NULL) == SQLITE_OK || db_fail(d, err);
}

void db_rollback(db *d) {
    if (!sqlite3_get_autocommit(d->handle)) db_run(db_query_start(d, "ROLLBACK", NULL, 0), &(error){0});
}

bool db_open(const char *path, bool writes, db **out, error *err) {
    db *d = calloc(1, sizeof *d);
    if (!d) return error_no_memory(err);
    bool ok = (sqlite3_open_v2(path, &d->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
               sqlite3_busy_timeout(d->handle, BUSY_WAIT_MS) == SQLITE_OK) ||
              db_fail(d, err);
    /* A start on a full disk could not make the log's files again. */
    if (ok) sqlite3_file_control(d->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){true});
    if (!ok || !db_script(d, writes ? writer_settings : reader_settings, err)) {
        db_close(d);
        return false;
    }
    *out = d;
    return true;
}

void db_close(db *d) {
    if (!d) return;
    for (size_t i = 0; i < d->statement_count; i++) sqlite3_finalize(d->statements[i].prepared);
    sqlite3_close(d->handle);
    ZSTD_freeDCtx(d->decompressor);
    free(d);
}

db_query db_query_start(db *d, const char *sql, const int64_t *numbers, size_t count) {
    db_query q = {d};
    size_t at = 0;
    while (at < d->statement_count && d->statements[at].sql != sql) at++;
    if (at == d->statement_count) {
        assert(at < DB_STATEMENTS_MAX);
        q.status = sqlite3_prepare_v3(d->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &d->statements[at].prepared, NULL);
        if (q.status != SQLITE_OK) return q;
        d->statements[d->statement_count++].sql = sql;
    }
    q.statement = d->statements[at].prepared;
    for (size_t i = 0; i < count; i++) db_bind_int(&q, (int)i + 1, numbers[i]);
    return q;
}

void db_bind_int(db_query *q, int parameter, int64_t number) {
    if (q->status == SQLITE_OK) q->status = sqlite3_bind_int64(q->statement, parameter, number);
}

void db_bind_text(db_query *q, int parameter, slice text) {
    if (q->status == SQLITE_OK)
        q->status = sqlite3_bind_text64(q->statement, parameter, text.len ? text.ptr : "", text.len, SQLITE_STATIC,
                                        SQLITE_UTF8);
}

void db_bind_blob(db_query *q, int parameter, slice bytes) {
    if (q->status == SQLITE_OK)
        q->status = sqlite3_bind_blob64(q->statement, parameter, bytes.len ? bytes.ptr : "", bytes.len, SQLITE_STATIC);
}

bool db_next(db_query *q) {
    if (q->status == SQLITE_OK || q->status == SQLITE_ROW) q->status = sqlite3_step(q->statement);
    return q->status == SQLITE_ROW;
}

slice db_text(const db_query *q, int column) {
    const char *text = (const char *)sqlite3_column_text(q->statement, column);
    return text ? (slice){text, (size_t)sqlite3_column_bytes(q->statement, column)} : SLICE("");
}

bool db_end(db_query *q, bool ok, error *err) {
    ok = ok && (q->status == SQLITE_OK || q->status == SQLITE_ROW || q->status == SQLITE_DONE || db_fail(q->db, err));
    sqlite3_reset(q->statement);
    return ok;
}

bool db_run(db_query q, error *err) {
    while (db_next(&q)) {
    }
    return db_end(&q, true, err);
}

bool db_number(db *d, const char *sql, int64_t *out, error *err) {
    db_query q = db_query_start(d, sql, NULL, 0);
    *out = db_next(&q) ? db_int(&q, 0) : 0;
    return db_end(&q, true, err);
}
