/* The filter for one test of a column. Each function here says where the two languages differ for its kind of column.
 */
#include <math.h>

#include "base/clock.h"
#include "base/utf8.h"
#include "model/filter/key.h"
#include "store/console/pruning.h"

/* A longer key or constant prunes nothing, and each so many bytes of a shorter one weigh as much as a term. */
#define TEXT_MAX_BYTES KIB
#define BYTES_PER_WEIGHT 64
/* Below this, every integer is a double too. */
#define EXACT_INTEGERS 0x1p53

static pruning by_filter(const filter_node *matching, size_t terms) {
    return (pruning){.to_ns = INT64_MAX, .filter = matching, .weight = terms};
}

static pruning by_presence(filter_builder *b, filter_key key) { return by_filter(filter_build_exists(b, key), 1); }

static bool is_pattern(const condition_test *t) { return t->operation == SQL_LIKE || t->operation == SQL_ILIKE; }
static bool has_text(const condition_test *t) { return t->constant.type == VALUE_STRING && t->constant.size > 0; }

/* ---- Numbers ---- */

/* Both ends are included. */
typedef struct {
    int64_t low, high;
} bounds;

static int64_t saturate(long double number) {
    if (number >= (long double)INT64_MAX) return INT64_MAX;
    return number <= (long double)INT64_MIN ? INT64_MIN : (int64_t)number;
}

/* Returns bounds on an integer, if the test is of that integer divided by `unit`. Where that division or the
 * comparison is of doubles, they allow for the rounding. */
static bounds bounds_of(const condition_test *t, int64_t unit) {
    bounds all = {.low = INT64_MIN, .high = INT64_MAX}, equal = all;
    bool is_exact = t->constant.type == VALUE_INT && unit == 1;
    if (is_exact) {
        equal = (bounds){.low = t->constant.integer, .high = t->constant.integer};
    } else if (t->constant.type == VALUE_INT || (t->constant.type == VALUE_DOUBLE && isfinite(t->constant.real))) {
        double number = t->constant.type == VALUE_INT ? (double)t->constant.integer : t->constant.real;
        long double scaled = (long double)number * unit, slack = fabsl(scaled) * 0x1p-50L + 1;
        equal = (bounds){.low = saturate(scaled - slack), .high = saturate(scaled + slack)};
    }
    if (t->operation == SQL_EQUAL) return equal;
    if (t->operation == SQL_LESS || t->operation == SQL_AT_MOST) all.high = equal.high;
    if (t->operation == SQL_GREATER || t->operation == SQL_AT_LEAST) all.low = equal.low;
    if (is_exact && t->operation == SQL_LESS && all.high > INT64_MIN) all.high--;
    if (is_exact && t->operation == SQL_GREATER && all.low < INT64_MAX) all.low++;
    return all;
}

static pruning by_time(const condition_test *t, int64_t unit_ns) {
    bounds units = bounds_of(t, 1);
    return (pruning){.from_ns = saturate((long double)MAX(units.low, 0) * unit_ns),
                     .to_ns = saturate(((long double)units.high + 1) * unit_ns)};
}

/* The field's numbers are from 0 to `most`. */
static pruning by_range(filter_builder *b, term_field field, bounds range, int64_t most) {
    if (range.high < 0 || range.low > most) return PRUNE_EVERYTHING;
    const filter_node *low = NULL, *high = NULL;
    if (range.low > 0) low = filter_build_compare(b, field, TEST_AT_LEAST, range.low);
    if (range.high < most) high = filter_build_compare(b, field, TEST_AT_MOST, range.high);
    return by_filter(filter_build_and(b, low, high), 2);
}

/* ---- Columns that have one of a few names ---- */

static bool is_name(const condition_test *t, const char *name) {
    return slice_equal(value_data(t->constant), slice_of(name));
}

/* Returns the numbers for which the constant stands. They are an empty range if it is no such name. */
static bounds numbers_of_name(const condition_test *t, term_field field) {
    for (span_kind kind = KIND_INTERNAL; field == TERM_KIND && kind <= KIND_CONSUMER; kind++) {
        if (is_name(t, span_kind_name(kind))) return (bounds){.low = kind, .high = kind};
    }
    for (span_status status = STATUS_UNSET; field == TERM_STATUS && status <= STATUS_ERROR; status++) {
        if (is_name(t, span_status_name(status))) return (bounds){.low = status, .high = status};
    }
    for (unsigned level = 0; field == TERM_SEVERITY && level < SEVERITY_LEVELS; level++) {
        if (is_name(t, severity_level_name(level))) return (bounds){.low = level * 4LL - 3, .high = level * 4LL};
    }
    return (bounds){.high = -1};
}

static pruning by_name(filter_builder *b, const condition_test *t, term_field field) {
    if (!has_text(t) || (t->operation != SQL_EQUAL && t->operation != SQL_NOT_EQUAL)) return PRUNE_NOTHING;
    bounds numbers = numbers_of_name(t, field);
    if (numbers.high < 0) return t->operation == SQL_EQUAL ? PRUNE_EVERYTHING : PRUNE_NOTHING;
    pruning named = field == TERM_SEVERITY ? by_range(b, field, numbers, SEVERITY_MAX)
                                           : by_filter(filter_build_compare(b, field, TEST_EQUAL, numbers.low), 1);
    if (t->operation == SQL_NOT_EQUAL) named.filter = filter_build_not(b, named.filter);
    return named;
}

/* ---- Ids ---- */

static pruning by_id(filter_builder *b, const condition_test *t, term_field field) {
    filter_key key = filter_field(field);
    if (t->operation == SQL_IS_NULL) return by_filter(filter_build_not(b, filter_build_exists(b, key)), 1);
    if (t->operation != SQL_EQUAL || t->constant.type != VALUE_STRING) return by_presence(b, key);
    trace_id id;
    if (!text_from_hex(value_data(t->constant), &id, field == TERM_TRACE_ID ? sizeof(trace_id) : sizeof(span_id)))
        return PRUNE_EVERYTHING;
    return by_filter(filter_build_equal(b, key, value_data(t->constant)), 1);
}

/* ---- Texts ---- */

/* The databases may pair the cases of a character beyond ASCII otherwise than we do. DuckDB's ILIKE takes a NUL
 * for an escape. */
static bool is_wildcard(const condition_test *t, char c) {
    return c == '%' || c == '_' || c == '*' || c == '\0' || (t->operation == SQL_ILIKE && (uint8_t)c >= 0x80);
}

/* The filter's pattern ignores case, and has a star for one character too. Without any star it would be no pattern. */
static pruning by_pattern(filter_builder *b, const condition_test *t, filter_key key) {
    char pattern[TEXT_MAX_BYTES + 1];
    size_t size = 0;
    for (size_t i = 0; i < t->constant.size; i++) {
        if (!is_wildcard(t, t->constant.data[i])) {
            pattern[size++] = t->constant.data[i];
        } else if (size == 0 || pattern[size - 1] != '*') {
            pattern[size++] = '*';
        }
    }
    if (!memchr(pattern, '*', size)) pattern[size++] = '*';
    if (size == 1) return PRUNE_NOTHING;
    return by_filter(filter_build_pattern(b, key, (slice){pattern, size}), 1);
}

static pruning by_text(filter_builder *b, const condition_test *t, term_field field) {
    if (!has_text(t)) return PRUNE_NOTHING;
    slice text = value_data(t->constant);
    if (is_pattern(t)) return by_pattern(b, t, filter_field(field));
    if (t->operation == SQL_EQUAL) return by_filter(filter_build_equal(b, filter_field(field), text), 1);
    bool may_be_qualified = field == TERM_SERVICE && slice_contains(text, SLICE("/")); /* As in NAMESPACE/NAME. */
    if (t->operation != SQL_NOT_EQUAL || may_be_qualified) return PRUNE_NOTHING;
    return by_filter(filter_build_not(b, filter_build_equal(b, filter_field(field), text)), 1);
}

/* The filter has one field for both endpoints and tasks. */
static pruning by_entry(filter_builder *b, const condition_test *t, span_role role) {
    if (t->operation == SQL_IS_NULL) return PRUNE_NOTHING;
    pruning named = by_text(b, t, TERM_ENDPOINT);
    if (!named.filter) named = by_presence(b, filter_field(TERM_ENDPOINT));
    const filter_node *is_server = filter_build_compare(b, TERM_KIND, TEST_EQUAL, KIND_SERVER);
    const filter_node *has_role = role == ROLE_ENDPOINT ? is_server : filter_build_not(b, is_server);
    return by_filter(filter_build_and(b, has_role, named.filter), 2);
}

/* ---- Attributes. To SQL an array or a map is its JSON, and a double may be spelt otherwise than to a filter. ---- */

static bool may_start_json(slice text) { return text.ptr[0] == '[' || text.ptr[0] == '{'; }

static bool may_start_number(slice text) {
    size_t dots = 0;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.ptr[i];
        dots += c == '.';
        if (!ascii_is_digit(c) && c != '-' && (i == 0 || (c != '.' && c != '+' && ascii_lower(c) != 'e'))) return false;
    }
    return dots <= 1;
}

static pruning by_attribute_pattern(filter_builder *b, const condition_test *t, filter_key key) {
    slice start = {t->constant.data, 0};
    while (start.len < t->constant.size && !is_wildcard(t, start.ptr[start.len])) start.len++;
    if (start.len == 0 || may_start_json(start) || may_start_number(start)) return by_presence(b, key);
    return by_pattern(b, t, key);
}

/* SQL reads more texts as numbers than a filter does, such as " 5" and "inf", so all that are none to us are kept. */
static pruning by_attribute_number(filter_builder *b, const condition_test *t, filter_key key) {
    double number = t->constant.real;
    if (!(fabs(number) < EXACT_INTEGERS)) return by_presence(b, key);
    const filter_node *within = NULL;
    if (t->operation == SQL_LESS) within = filter_build_compare_key(b, key, TEST_LESS, number);
    if (t->operation == SQL_GREATER) within = filter_build_compare_key(b, key, TEST_GREATER, number);
    if (t->operation == SQL_AT_MOST || t->operation == SQL_EQUAL)
        within = filter_build_compare_key(b, key, TEST_AT_MOST, number);
    if (t->operation == SQL_AT_LEAST || t->operation == SQL_EQUAL)
        within = filter_build_and(b, within, filter_build_compare_key(b, key, TEST_AT_LEAST, number));
    if (!within) return by_presence(b, key);
    const filter_node *is_number = filter_build_or(b, filter_build_compare_key(b, key, TEST_AT_LEAST, 0),
                                                   filter_build_compare_key(b, key, TEST_LESS, 0));
    const filter_node *is_other = filter_build_and(b, filter_build_exists(b, key), filter_build_not(b, is_number));
    return by_filter(filter_build_or(b, within, is_other), 5);
}

static pruning by_attribute(filter_builder *b, const condition_test *t, term_field field) {
    if (t->operation == SQL_IS_NULL) return PRUNE_NOTHING; /* A key with an empty value is NULL, but is there. */
    filter_key key = {.field = field, .name = t->key};
    filter_term names = {.key = t->key};
    key_set_names(&names);
    if (names.former_key.len) return by_presence(b, key); /* A filter may take the value under the other name. */
    if (t->constant.type == VALUE_DOUBLE) return by_attribute_number(b, t, key);
    if (has_text(t) && is_pattern(t)) return by_attribute_pattern(b, t, key);
    if (!has_text(t) || t->operation != SQL_EQUAL || may_start_json(value_data(t->constant)))
        return by_presence(b, key);
    return by_filter(filter_build_equal(b, key, value_data(t->constant)), 1);
}

/* ---- Any column ---- */

static pruning by_column(filter_builder *b, const condition_test *t, cell_kind kind) {
    switch (kind) {
    case CELL_TIME: return by_time(t, MICROSECOND_NS);
    case CELL_TIME_NS: return by_time(t, 1);
    case CELL_DURATION_MS: return by_range(b, TERM_DURATION, bounds_of(t, MILLISECOND_NS), INT64_MAX);
    case CELL_DURATION_NS: return by_range(b, TERM_DURATION, bounds_of(t, 1), INT64_MAX);
    case CELL_SEVERITY_NUMBER: return by_range(b, TERM_SEVERITY, bounds_of(t, 1), SEVERITY_MAX);
    case CELL_SEVERITY: return by_name(b, t, TERM_SEVERITY);
    case CELL_KIND: return by_name(b, t, TERM_KIND);
    case CELL_STATUS: return by_name(b, t, TERM_STATUS);
    case CELL_TRACE_ID: return by_id(b, t, TERM_TRACE_ID);
    case CELL_SPAN_ID: return by_id(b, t, TERM_SPAN_ID);
    case CELL_PARENT_ID: return by_id(b, t, TERM_PARENT_ID);
    case CELL_SERVICE: return by_text(b, t, TERM_SERVICE);
    case CELL_SPAN_NAME:
    case CELL_BODY: return by_text(b, t, TERM_TEXT);
    case CELL_EVENT_NAME: return by_text(b, t, TERM_EVENT);
    case CELL_ENDPOINT: return by_entry(b, t, ROLE_ENDPOINT);
    case CELL_TASK: return by_entry(b, t, ROLE_TASK);
    default: return PRUNE_NOTHING; /* No filter can test the other columns. */
    }
}

static bool is_usable(slice text) { return text.len <= TEXT_MAX_BYTES && utf8_valid(text); }

pruning pruning_of_test(filter_builder *b, signal_kind signal, const condition_test *test) {
    cell_kind kind = sql_views[signal].columns[test->column].kind;
    slice text = value_string(test->constant);
    if (!is_usable(test->key) || !is_usable(text)) return PRUNE_NOTHING;
    pruning found = PRUNE_NOTHING;
    if (test->key.len == 0) {
        found = by_column(b, test, kind);
    } else if (cell_has_attributes(kind)) {
        found = by_attribute(b, test, kind == CELL_RESOURCE ? TERM_RESOURCE_ATTRIBUTE : TERM_RECORD_ATTRIBUTE);
    }
    if (found.filter) found.weight *= 1 + (test->key.len + text.len) / BYTES_PER_WEIGHT;
    return found;
}
