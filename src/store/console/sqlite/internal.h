/* internal.h: what the files of the worker for SQLite share. For this folder only. */
#pragma once

#include <sqlite3.h>

#include "store/console/worker.h"

/* ---- answer.c ---- */

/* Fails with what SQLite last reported about the user's query, and says where the mistake is. */
bool sqlite_worker_fail(const worker *w, error *err);

/* ---- functions.c ---- */

/* Creates the functions `attr` and `attr_number`. If it fails, the connection says why. */
bool sqlite_worker_create_functions(sqlite3 *connection);

/* ---- tables.c ---- */

/* Creates the views `spans`, `logs` and `metrics`, as virtual tables. If it fails, the connection says why. */
bool sqlite_worker_create_views(worker *w);
/* Returns the type with which a view's column is declared. A column of the result tells its type by the same name. */
const char *sqlite_worker_type_name(sql_type type);

/* ---- result.c ---- */

/* Runs the user's statement, and sends its columns and rows. */
bool sqlite_worker_send_result(worker *w, sqlite3_stmt *statement, bool *cut, error *err);
