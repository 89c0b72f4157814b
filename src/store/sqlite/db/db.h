/* db.h: a connection to the database, with its prepared statements. One thread may use it at a time. Threads that share
 * one, so that they see the same moment of the database, take turns through db_lock.
 *
 *     db_query q = DB_QUERY(connection, "SELECT row_count FROM totals WHERE project = ?", project);
 *     while (db_next(&q)) rows += db_int(&q, 0);
 *     return db_end(&q, true, err); */
#pragma once

#include <sqlite3.h>
#include <zstd.h>

#include "base/buffer.h"

typedef struct db db;

typedef enum { DB_READ_ONLY, DB_READ_WRITE } db_access;

/* Opens a file that exists. */
bool db_open(const char *path, db_access access, db **out, error *err);
void db_close(db *d); /* Accepts NULL. */

/* Returns SQLite's own connection, for the calls that this module does not wrap. */
sqlite3 *db_handle(const db *d);
void db_lock(db *d);
void db_unlock(db *d);
/* Lends a context for decompressing what is read through this connection, or returns NULL if there is no memory for
 * one. Any thread may call these two, without the lock. */
ZSTD_DCtx *db_borrow_decompressor(db *d);
void db_return_decompressor(db *d, ZSTD_DCtx *decompressor);
/* Drops the pages that SQLite has cached. */
void db_release_memory(db *d);

/* Fills `err` with the reason why the last call to SQLite failed, and returns false. Damage is ERR_CORRUPT. */
bool db_fail(db *d, error *err);
/* Runs any number of statements, without keeping them prepared. */
bool db_script(db *d, const char *sql, error *err);

/* ---- Transactions ---- */

typedef enum { DB_NO_TRANSACTION, DB_READ_TRANSACTION, DB_WRITE_TRANSACTION } db_transaction;

/* No transaction may be open when one begins. A read transaction sees the database as it is at its first query. */
bool db_begin_read(db *d, error *err);
bool db_begin_write(db *d, error *err);
/* If this fails, call db_rollback. */
bool db_commit(db *d, error *err);
/* Ends the transaction, if there is one. It returns false if SQLite could not, and the connection is best closed. */
bool db_rollback(db *d);
/* Says which transaction has begun and has not been ended by the calls above. This is for assertions, so it takes no
 * account of one that SQLite has rolled back by itself after an error. */
db_transaction db_transaction_of(const db *d);

/* ---- Queries. Whatever fails in starting, binding or stepping one is reported by db_end. ---- */

typedef struct {
    db *db;
    sqlite3_stmt *statement;
    int status;
} db_query;

/* Starts one statement, which must be finished with db_end or db_run. `sql` must be a constant, because the prepared
 * statement is cached by its address. For the same reason, it cannot be started again until it has been finished. */
db_query db_query_start(db *d, const char *sql);
/* Starts a statement as db_query_start does, and binds integers to its first parameters. */
db_query db_query_start_with(db *d, const char *sql, const int64_t *numbers, size_t count);
#define DB_QUERY(d, sql, ...)                                                                                          \
    db_query_start_with(d, sql, (const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__})))

/* Parameters count from 1. Texts and blobs are borrowed until the query is finished. */
void db_bind_int(db_query *q, int parameter, int64_t number);
void db_bind_text(db_query *q, int parameter, slice text);
void db_bind_blob(db_query *q, int parameter, slice bytes);

/* Steps to the next row. Returns false at the end, and on a failure. */
bool db_next(db_query *q);
/* Columns count from 0. A text is valid until the next row. */
static inline int64_t db_int(const db_query *q, int column) { return sqlite3_column_int64(q->statement, column); }
slice db_text(const db_query *q, int column);

/* Finishes the query. If `ok` is false, it returns false and leaves the caller's error in `err`. Otherwise it returns
 * whether the statement has succeeded. */
bool db_end(db_query *q, bool ok, error *err);
/* Steps through all the rows, and finishes the query. */
bool db_run(db_query q, error *err);
/* Runs a statement that gives one integer. If it gives no row, or NULL, the result is 0. */
bool db_number(db *d, const char *sql, int64_t *out, error *err);
