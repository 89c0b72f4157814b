/* db.h: a connection to the database, for one thread at a time.
 *
 *     db_query q = DB_QUERY(connection, "SELECT rows FROM totals WHERE project = ?", project);
 *     while (db_next(&q)) rows += db_int(&q, 0);
 *     return db_end(&q, true, err); */
#pragma once

#include <sqlite3.h>
#include <zstd.h>

#include "base/buffer.h"

#define DB_STATEMENTS_MAX 48

typedef struct {
    sqlite3 *handle;
    ZSTD_DCtx *decompressor; /* Made when first needed. */
    size_t statement_count;
    struct {
        const char *sql;
        sqlite3_stmt *prepared;
    } statements[DB_STATEMENTS_MAX];
} db;

/* The file exists. */
bool db_open(const char *path, bool writes, db **out, error *err);
void db_close(db *d); /* Takes NULL. */

/* Says why the last call failed. Always false. */
bool db_fail(db *d, error *err);
/* Any number of statements that run just once. */
bool db_script(db *d, const char *sql, error *err);
/* Ends the transaction, if there is one. */
void db_rollback(db *d);

typedef struct {
    db *db;
    sqlite3_stmt *statement;
    int status;
} db_query;

/* `sql` is a constant, by whose address the statement is kept; so it may run only once at a time. The numbers are its
 * first parameters. A failure shows in db_end. */
db_query db_query_start(db *d, const char *sql, const int64_t *numbers, size_t count);
#define DB_NUMBERS(...) (const int64_t[]){__VA_ARGS__}, COUNT(((const int64_t[]){__VA_ARGS__}))
#define DB_QUERY(d, sql, ...) db_query_start(d, sql, DB_NUMBERS(__VA_ARGS__))

/* Parameters count from 1. Bytes are borrowed until db_end. */
void db_bind_int(db_query *q, int parameter, int64_t number);
void db_bind_text(db_query *q, int parameter, slice text);
void db_bind_blob(db_query *q, int parameter, slice bytes);

bool db_next(db_query *q);
static inline int64_t db_int(const db_query *q, int column) { return sqlite3_column_int64(q->statement, column); }
slice db_text(const db_query *q, int column); /* Lasts until the next row. */

/* Returns `ok`, unless the statement failed. */
bool db_end(db_query *q, bool ok, error *err);
/* Runs the statement to its end. */
bool db_run(db_query q, error *err);
/* For a statement that gives one number. */
bool db_number(db *d, const char *sql, int64_t *out, error *err);
