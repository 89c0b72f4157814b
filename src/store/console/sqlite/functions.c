/* Gives SQLite the two functions that docs/sql.md promises, `attr` and `attr_number`. They use our own parser, since
 * SQLite's JSON paths cannot name every key. */
#include <math.h>

#include "base/text.h"
#include "store/console/json_member.h"
#include "store/console/sqlite/internal.h"

static slice text_of(sqlite3_value *v) {
    const char *text = (const char *)sqlite3_value_text(v);
    return text ? (slice){text, (size_t)sqlite3_value_bytes(v)} : SLICE("");
}

static bool find_member(sqlite3_value **arguments, buffer *scratch, slice *out) {
    if (sqlite3_value_type(arguments[1]) == SQLITE_NULL) return false;
    return json_member_find(text_of(arguments[0]), text_of(arguments[1]), scratch, out);
}

static void attr(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    buffer scratch = {0};
    slice text;
    if (find_member(arguments, &scratch, &text))
        sqlite3_result_text64(context, text.len ? text.ptr : "", text.len, SQLITE_TRANSIENT, SQLITE_UTF8);
    if (scratch.failed) sqlite3_result_error_nomem(context);
    buffer_free(&scratch);
}

static void attr_number(sqlite3_context *context, int count, sqlite3_value **arguments) {
    (void)count;
    buffer scratch = {0};
    slice text;
    double number;
    if (find_member(arguments, &scratch, &text)) {
        if (text_to_double(slice_trim(text), &number)) sqlite3_result_double(context, number);
        if (slice_equal(text, SLICE("Infinity"))) sqlite3_result_double(context, INFINITY);
        if (slice_equal(text, SLICE("-Infinity"))) sqlite3_result_double(context, -INFINITY);
    }
    if (scratch.failed) sqlite3_result_error_nomem(context);
    buffer_free(&scratch);
}

bool sqlite_worker_create_functions(sqlite3 *connection) {
    int traits = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
    return sqlite3_create_function(connection, "attr", 2, traits, NULL, attr, NULL, NULL) == SQLITE_OK &&
           sqlite3_create_function(connection, "attr_number", 2, traits, NULL, attr_number, NULL, NULL) == SQLITE_OK;
}
