/* internal.h: what the files of the worker for SQLite share. For this folder only. */
#pragma once

#include <sqlite3.h>

#include "base/table.h"
#include "base/units.h"
#include "store/console/worker.h"

/* ---- answer.c ---- */

/* Fails with what SQLite last reported about the user's query, and says where the mistake is. */
bool sqlite_worker_fail(const worker *w, error *err);

/* ---- functions.c ---- */

/* Creates the functions `attr` and `attr_number`. If it fails, the connection says why. */
bool sqlite_worker_create_functions(sqlite3 *connection);

/* ---- constraints.c ---- */

/* A term of WHERE or of a join that tests one column. SQLite gives its value when a scan starts. */
typedef struct {
    size_t column;
    sql_operator operation;
    bool is_list;     /* It is an IN. */
    bool is_constant; /* Its value is known to be the same in every scan. */
} scan_constraint;

/* For an IN, and for an OR that it has made into one, SQLite reports the column's collation even if the values have
 * another. The views have none, so that takes a COLLATE in the query. */
typedef struct {
    bool of_lists;
    bool of_variables; /* The query may have `(a, b) IN`, whose constraints look like those of a join. */
} collation_doubts;

/* Goes by the query's text alone, so it may doubt more than it needs to. */
collation_doubts sqlite_worker_find_doubts(slice sql);

/* Returns false unless the constraint with this index is one that can prune a scan. */
bool sqlite_worker_take_constraint(sqlite3_index_info *info, int index, collation_doubts doubts, scan_constraint *out);
/* Appends one condition, which holds for every row that the constraint does. */
void sqlite_worker_put_constraint(buffer *out, const sql_view *view, const scan_constraint *c, sqlite3_value *given);

/* Writes a time in the form that SQLite's functions of dates give and take, so that the two compare. */
slice sqlite_worker_format_time(char text[static UNITS_TEXT_MAX], int64_t microseconds);

/* ---- lookup.c ---- */

typedef struct indexed_row {
    struct indexed_row *next; /* The next row that has the same key. */
    value cells[];
} indexed_row;

/* Gives a cell for each of the stream's columns, in their order. One that is no text has its bytes in `integer`. */
void sqlite_worker_read_row(const worker_stream *s, size_t row, value *cells);
/* Reads all the rows of an open stream into a table that maps the text of one of their cells to the first indexed_row
 * with it. It leaves out the rows in which that is NULL. */
bool sqlite_worker_build_index(worker *w, worker_stream *s, size_t key_cell, table *by_key, error *err);

/* ---- tables.c ---- */

/* Creates the views `spans`, `logs` and `metrics`, as virtual tables. If it fails, the connection says why. */
bool sqlite_worker_create_views(worker *w);
/* Returns the type with which a view's column is declared. A column of the result tells its type by the same name. */
const char *sqlite_worker_type_name(sql_type type);

/* ---- result.c ---- */

/* Runs the user's statement, and sends its columns and rows. */
bool sqlite_worker_send_result(worker *w, sqlite3_stmt *statement, bool *cut, error *err);
