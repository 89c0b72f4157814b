#include "store/sqlite/db/db.h"

#include <assert.h>
#include <stdlib.h>

#include "base/mutex.h"
#include "base/parallel.h"

/* This is more than there are statements in the whole store. */
#define STATEMENTS_MAX 48
/* In the ordinary course only a checkpoint waits, for readers, and appends wait behind it. */
#define BUSY_WAIT_MS 250

struct db {
    sqlite3 *handle;
    db_transaction transaction;
    mutex lock, decompressors_lock;
    /* Those that are not lent out. Each is created when it is first needed, and only one outlasts a transaction. */
    ZSTD_DCtx *decompressors[PARALLEL_WORKERS_MAX];
    size_t decompressor_count;
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[STATEMENTS_MAX];
};

/* The kernel has the pages too, so these caches need hold little more than the upper levels of the trees. */
static const char *const settings[] = {
    [DB_READ_ONLY] = "PRAGMA cache_size = -256; PRAGMA query_only = ON; PRAGMA temp_store = MEMORY",
    [DB_READ_WRITE] = "PRAGMA cache_size = -1024; PRAGMA synchronous = FULL;"
                      "PRAGMA secure_delete = FAST; PRAGMA temp_store = MEMORY",
};

bool db_fail(db *d, error *err) {
    int code = sqlite3_errcode(d->handle), cause = sqlite3_system_errno(d->handle);
    if (code == SQLITE_NOMEM) return error_no_memory(err);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return error_fail(err, ERR_IO, "SQLite: %s: %s", sqlite3_errmsg(d->handle), strerror(cause));
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    return error_fail(err, damaged ? ERR_CORRUPT : ERR_IO, "SQLite: %s", sqlite3_errmsg(d->handle));
}

bool db_script(db *d, const char *sql, error *err) {
    if (sqlite3_exec(d->handle, sql, NULL, NULL, NULL) != SQLITE_OK) return db_fail(d, err);
    return true;
}

static bool connect_to(db *d, const char *path, db_access access, error *err) {
    if (sqlite3_open_v2(path, &d->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_busy_timeout(d->handle, BUSY_WAIT_MS) != SQLITE_OK)
        return db_fail(d, err);
    /* The WAL's files stay after the last connection closes, since a start on a full disk could not make them again. */
    sqlite3_file_control(d->handle, "main", SQLITE_FCNTL_PERSIST_WAL, &(int){true});
    return db_script(d, settings[access], err);
}

bool db_open(const char *path, db_access access, db **out, error *err) {
    db *d = calloc(1, sizeof *d);
    if (!d) return error_no_memory(err);
    mutex_init(&d->lock);
    mutex_init(&d->decompressors_lock);
    if (!connect_to(d, path, access, err)) {
        db_close(d);
        return false;
    }
    *out = d;
    return true;
}

static void free_decompressors(db *d, size_t kept) {
    while (d->decompressor_count > kept) ZSTD_freeDCtx(d->decompressors[--d->decompressor_count]);
}

void db_close(db *d) {
    if (!d) return;
    for (size_t i = 0; i < d->statement_count; i++) sqlite3_finalize(d->statements[i].prepared);
    sqlite3_close(d->handle);
    free_decompressors(d, 0);
    mutex_destroy(&d->lock);
    mutex_destroy(&d->decompressors_lock);
    free(d);
}

sqlite3 *db_handle(const db *d) { return d->handle; }

void db_lock(db *d) { mutex_lock(&d->lock); }
void db_unlock(db *d) { mutex_unlock(&d->lock); }

ZSTD_DCtx *db_borrow_decompressor(db *d) {
    mutex_lock(&d->decompressors_lock);
    ZSTD_DCtx *idle = d->decompressor_count ? d->decompressors[--d->decompressor_count] : NULL;
    mutex_unlock(&d->decompressors_lock);
    return idle ? idle : ZSTD_createDCtx();
}

void db_return_decompressor(db *d, ZSTD_DCtx *decompressor) {
    mutex_lock(&d->decompressors_lock);
    assert(d->decompressor_count < COUNT(d->decompressors));
    d->decompressors[d->decompressor_count++] = decompressor;
    mutex_unlock(&d->decompressors_lock);
}

void db_release_memory(db *d) { sqlite3_db_release_memory(d->handle); }

/* ---- Transactions ---- */

static bool begin(db *d, const char *sql, db_transaction kind, error *err) {
    assert(d->transaction == DB_NO_TRANSACTION);
    if (!db_run(db_query_start(d, sql), err)) return false;
    d->transaction = kind;
    return true;
}

bool db_begin_read(db *d, error *err) { return begin(d, "BEGIN", DB_READ_TRANSACTION, err); }

bool db_begin_write(db *d, error *err) { return begin(d, "BEGIN IMMEDIATE", DB_WRITE_TRANSACTION, err); }

bool db_commit(db *d, error *err) {
    assert(d->transaction == DB_WRITE_TRANSACTION);
    if (!db_run(db_query_start(d, "COMMIT"), err)) return false;
    d->transaction = DB_NO_TRANSACTION;
    return true;
}

bool db_rollback(db *d) {
    d->transaction = DB_NO_TRANSACTION;
    free_decompressors(d, 1);
    if (!sqlite3_get_autocommit(d->handle)) db_run(db_query_start(d, "ROLLBACK"), &(error){0});
    return sqlite3_get_autocommit(d->handle);
}

db_transaction db_transaction_of(const db *d) { return d->transaction; }

/* ---- Queries ---- */

db_query db_query_start(db *d, const char *sql) {
    db_query q = {.db = d, .status = SQLITE_OK};
    size_t at = 0;
    while (at < d->statement_count && d->statements[at].sql != sql) at++;
    if (at == d->statement_count) {
        assert(at < STATEMENTS_MAX);
        q.status = sqlite3_prepare_v3(d->handle, sql, -1, SQLITE_PREPARE_PERSISTENT, &d->statements[at].prepared, NULL);
        if (q.status != SQLITE_OK) return q;
        d->statements[at].sql = sql;
        d->statement_count++;
    }
    q.statement = d->statements[at].prepared;
    assert(!sqlite3_stmt_busy(q.statement));
    return q;
}

db_query db_query_start_with(db *d, const char *sql, const int64_t *numbers, size_t count) {
    db_query q = db_query_start(d, sql);
    for (size_t i = 0; i < count; i++) db_bind_int(&q, (int)i + 1, numbers[i]);
    return q;
}

void db_bind_int(db_query *q, int parameter, int64_t number) {
    if (q->status == SQLITE_OK) q->status = sqlite3_bind_int64(q->statement, parameter, number);
}

/* SQLite would bind a null pointer as NULL, and not as an empty value. */
static const char *non_null_bytes(slice bytes) { return bytes.len ? bytes.ptr : ""; }

void db_bind_text(db_query *q, int parameter, slice text) {
    if (q->status != SQLITE_OK) return;
    q->status =
        sqlite3_bind_text64(q->statement, parameter, non_null_bytes(text), text.len, SQLITE_STATIC, SQLITE_UTF8);
}

void db_bind_blob(db_query *q, int parameter, slice bytes) {
    if (q->status != SQLITE_OK) return;
    q->status = sqlite3_bind_blob64(q->statement, parameter, non_null_bytes(bytes), bytes.len, SQLITE_STATIC);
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
    bool has_failed = q->status != SQLITE_OK && q->status != SQLITE_ROW && q->status != SQLITE_DONE;
    if (ok && has_failed) ok = db_fail(q->db, err);
    sqlite3_reset(q->statement);
    return ok;
}

bool db_run(db_query q, error *err) {
    while (db_next(&q)) {
    }
    return db_end(&q, true, err);
}

bool db_number(db *d, const char *sql, int64_t *out, error *err) {
    db_query q = db_query_start(d, sql);
    *out = db_next(&q) ? db_int(&q, 0) : 0;
    return db_end(&q, true, err);
}
