/* Writes the constraints that SQLite has for a scan as a condition (store/console/condition.h). */
#include "base/units.h"
#include "store/console/sqlite/internal.h"

static const struct {
    unsigned char code;
    sql_operator operation;
} operators[] = {
    {SQLITE_INDEX_CONSTRAINT_EQ, SQL_EQUAL},       {SQLITE_INDEX_CONSTRAINT_NE, SQL_NOT_EQUAL},
    {SQLITE_INDEX_CONSTRAINT_LT, SQL_LESS},        {SQLITE_INDEX_CONSTRAINT_LE, SQL_AT_MOST},
    {SQLITE_INDEX_CONSTRAINT_GE, SQL_AT_LEAST},    {SQLITE_INDEX_CONSTRAINT_GT, SQL_GREATER},
    {SQLITE_INDEX_CONSTRAINT_ISNULL, SQL_IS_NULL}, {SQLITE_INDEX_CONSTRAINT_ISNOTNULL, SQL_IS_NOT_NULL},
    {SQLITE_INDEX_CONSTRAINT_LIKE, SQL_ILIKE},
};

/* SQLite can give the values of an IN all at once only for so many of the first constraints. */
#define LISTS_MAX 32

static bool starts_with_word(slice text, slice word) {
    return slice_equal_nocase(slice_head(text, word.len), word) &&
           (text.len == word.len || !ascii_is_letter(text.ptr[word.len]));
}

static bool may_start_in(slice text) {
    return starts_with_word(text, SLICE("IN")) || slice_starts_with(text, SLICE("--")) ||
           slice_starts_with(text, SLICE("/*"));
}

collation_doubts sqlite_worker_find_doubts(slice sql) {
    bool collates = false, may_have_row_in = false;
    for (slice rest = sql; rest.len; rest = slice_tail(rest, 1)) {
        collates |= starts_with_word(rest, SLICE("COLLATE"));
        may_have_row_in |= rest.ptr[0] == ')' && may_start_in(slice_trim(slice_tail(rest, 1)));
    }
    return (collation_doubts){.of_lists = collates, .of_variables = collates && may_have_row_in};
}

bool sqlite_worker_take_constraint(sqlite3_index_info *info, int index, collation_doubts doubts, scan_constraint *out) {
    const struct sqlite3_index_constraint *c = &info->aConstraint[index];
    size_t which = 0;
    while (which < COUNT(operators) && operators[which].code != c->op) which++;
    if (!c->usable || c->iColumn < 0 || which == COUNT(operators) || index >= LISTS_MAX) return false;
    if (sqlite3_stricmp(sqlite3_vtab_collation(info, index), "BINARY") != 0) return false;
    bool is_constant = sqlite3_vtab_rhs_value(info, index, &(sqlite3_value *){NULL}) == SQLITE_OK;
    if ((doubts.of_lists && sqlite3_vtab_in(info, index, -1)) || (doubts.of_variables && !is_constant)) return false;
    *out = (scan_constraint){
        .column = (size_t)c->iColumn,
        .operation = operators[which].operation,
        .is_list = sqlite3_vtab_in(info, index, 1),
        .is_constant = is_constant,
    };
    return true;
}

slice sqlite_worker_format_time(char text[static UNITS_TEXT_MAX], int64_t microseconds) {
    units_format_time(text, microseconds * MICROSECOND_NS);
    text[sizeof "2000-01-01" - 1] = ' ';
    return (slice){text, strlen(text) - 1};
}

/* Times are compared as texts, which sort as the times do. So whatever form a text has, bisection finds the first time
 * that is not below it. */
static int64_t first_time_from(slice text) {
    int64_t low = 0, high = INT64_MAX / MICROSECOND_NS;
    while (low < high) {
        char written[UNITS_TEXT_MAX];
        int64_t middle = low + (high - low) / 2;
        if (slice_compare(sqlite_worker_format_time(written, middle), text) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static bool read_time(slice text, condition_test *test) {
    if (test->operation == SQL_ILIKE || test->operation == SQL_NOT_EQUAL) return false;
    if (test->operation == SQL_LESS) test->operation = SQL_AT_MOST;
    if (test->operation == SQL_GREATER) test->operation = SQL_AT_LEAST;
    test->constant = value_of_int(first_time_from(text));
    return true;
}

/* SQLite's LIKE sees a text, and its pattern too, only up to the first NUL. */
static bool read_pattern(slice text, buffer *pattern, condition_test *test) {
    buffer_append(pattern, slice_head(text, slice_find(text, 0, SLICE("\0"))));
    buffer_byte(pattern, '%');
    test->constant = value_of_string(buffer_slice(pattern));
    return !pattern->failed;
}

/* It fails for a value of another type than the column's, which SQLite would convert by rules of its own. */
static bool read_constant(sql_type type, sqlite3_value *given, buffer *pattern, condition_test *test) {
    if (test->operation == SQL_IS_NULL || test->operation == SQL_IS_NOT_NULL) return true;
    int its_type = sqlite3_value_type(given);
    if ((type == SQL_INTEGER || type == SQL_REAL) && (its_type == SQLITE_INTEGER || its_type == SQLITE_FLOAT)) {
        bool is_integer = its_type == SQLITE_INTEGER;
        test->constant =
            is_integer ? value_of_int(sqlite3_value_int64(given)) : value_of_double(sqlite3_value_double(given));
        return true;
    }
    if ((type != SQL_TEXT && type != SQL_TIMESTAMP) || its_type != SQLITE_TEXT) return false;
    const char *bytes = (const char *)sqlite3_value_text(given);
    if (!bytes) return false;
    slice text = {bytes, (size_t)sqlite3_value_bytes(given)};
    if (type == SQL_TIMESTAMP) return read_time(text, test);
    if (test->operation == SQL_ILIKE) return read_pattern(text, pattern, test);
    test->constant = value_of_string(text);
    return true;
}

static void put_test(buffer *out, const sql_view *view, const scan_constraint *c, sqlite3_value *given) {
    condition_test test = {.column = c->column, .operation = c->operation};
    buffer pattern = {0};
    if (read_constant(view->columns[c->column].type, given, &pattern, &test)) {
        condition_put_test(out, &test);
    } else {
        condition_put(out, CONDITION_ANY);
    }
    buffer_free(&pattern);
}

static void put_list(buffer *out, const sql_view *view, const scan_constraint *c, sqlite3_value *list) {
    condition_put(out, CONDITION_OR);
    sqlite3_value *item;
    int status = sqlite3_vtab_in_first(list, &item);
    for (size_t count = 0; status == SQLITE_OK && count < FILTER_MAX_TERMS; count++) {
        put_test(out, view, c, item);
        status = sqlite3_vtab_in_next(list, &item);
    }
    if (status != SQLITE_DONE) condition_put(out, CONDITION_ANY); /* No filter has room for more. */
    condition_put(out, CONDITION_END);
}

void sqlite_worker_put_constraint(buffer *out, const sql_view *view, const scan_constraint *c, sqlite3_value *given) {
    if (c->is_list) {
        put_list(out, view, c, given);
    } else {
        put_test(out, view, c, given);
    }
}
