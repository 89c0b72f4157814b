/* internal.h: what the parts of SQLite's worker share. For this folder only. */
#pragma once

#include <sqlite3.h>

#include "store/console/worker.h"

/* How a column of this type is declared, which is also how a column of the result tells its type. */
const char *lite_type_name(sql_type type);

/* The views, as virtual tables. */
bool lite_tables_create(worker *w);
/* `attr` and `attr_number`. */
bool lite_functions_create(sqlite3 *connection);

/* Runs the statement, and sends its columns and rows. */
bool lite_result_send(worker *w, sqlite3_stmt *statement, bool *cut, error *err);
/* From what SQLite last said. Always false. */
bool lite_blame(const worker *w, error *err);
