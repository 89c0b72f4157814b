#include "query/scan/question.h"

#include "base/regex.h"
#include "base/utf8.h"

#define QUOTED(text) SLICE_ARGS(utf8_truncate(text, 64))

/* ---- Extract ---- */

static bool name_captures(group_question *asked, const regex *pattern, error *err) {
    arena *results = &asked->query->results;
    asked->capture_count = regex_group_count(pattern);
    asked->capture_names = ARENA_ARRAY(results, slice, asked->capture_count + 1);
    if (!asked->capture_names) return query_no_memory(asked->query, err);
    bool has_name = false;
    for (size_t i = 1; i <= asked->capture_count; i++) {
        asked->capture_names[i] = regex_group_name(pattern, i);
        has_name |= asked->capture_names[i].len > 0;
        if (!arena_keep(results, &asked->capture_names[i])) return query_no_memory(asked->query, err);
    }
    if (has_name) return true;
    return error_fail(err, ERR_INVALID, "extract: the pattern has no named group, such as (?<status>\\d+)");
}

bool question_start(group_question *out, query *q, signal_kind signal, span_role role, slice extract, error *err) {
    assert(signal == SIGNAL_SPANS || (signal == SIGNAL_LOGS && role == ROLE_NONE));
    *out = (group_question){.query = q, .signal = signal, .role = role, .extract = extract};
    if (extract.len == 0) return true;
    regex *pattern;
    if (!regex_compile(extract, q->memory, q->cancel, &pattern, err)) return error_wrap(err, "extract");
    bool ok = name_captures(out, pattern, err);
    regex_free(pattern);
    return ok;
}

/* ---- Keys ---- */

/* Returns the place of the column, which it adds if it is new. */
static size_t place_column(group_question *asked, const question_column *wanted) {
    for (size_t i = 0; i < asked->column_count; i++) {
        const question_column *known = &asked->columns[i];
        bool has_name = key_is_of_attribute(&known->key) || known->key.field == TERM_RESOURCE_ATTRIBUTE;
        if (known->capture == wanted->capture && known->key.field == wanted->key.field &&
            (!has_name || slice_equal(known->key.key, wanted->key.key)))
            return i;
    }
    assert(asked->column_count < COUNT(asked->columns));
    asked->columns[asked->column_count] = *wanted;
    return asked->column_count++;
}

/* `key` is what `written` means in a filter. */
static bool find_column(group_question *asked, const char *parameter, slice written, const filter_term *key,
                        size_t *out, error *err) {
    question_column wanted = {.key = *key};
    for (size_t i = 1; i <= asked->capture_count; i++) {
        if (slice_equal(asked->capture_names[i], written))
            wanted = (question_column){.key.field = TERM_TEXT, .capture = i};
    }
    term_field field = wanted.key.field;
    if (field == TERM_ISSUE)
        return error_fail(err, ERR_INVALID, "%s: @issue can only filter; the route 'issues' counts by it", parameter);
    if (field == TERM_ANY || field == TERM_WORDS)
        return error_fail(
            err, ERR_INVALID,
            "%s: '%.*s' searches every field, and has no value of its own; for an attribute, write attr.%.*s",
            parameter, QUOTED(written), QUOTED(written));
    *out = place_column(asked, &wanted);
    return true;
}

bool question_group_by(group_question *asked, slice list, error *err) {
    assert(asked->by_count == 0);
    if (slice_equal(slice_trim(list), BY_NONE)) return true;
    key_list keys;
    if (!keys_parse(asked->query, "by", list, query_subject_of(asked->signal), &keys, err)) return false;
    for (size_t i = 0; i < keys.count; i++) {
        asked->by[i].written = keys.written[i];
        if (asked->name_is_endpoint && keys.terms[i].field == TERM_TEXT) keys.terms[i].field = TERM_ENDPOINT;
        if (!find_column(asked, "by", keys.written[i], &keys.terms[i], &asked->by[i].column, err)) return false;
    }
    asked->by_count = keys.count;
    asked->has_namespace = keys.has_namespace;
    return true;
}

/* ---- Statistics ---- */

typedef enum { TAKES_NO_KEY, TAKES_NUMBERS, TAKES_ANY_KEY, TAKES_REQUESTS } statistic_input;

typedef struct {
    const char *name;
    statistic_kind kind;
    statistic_input takes;
    unsigned percent;
} statistic_function;

static const statistic_function functions[] = {
    {.name = "count", .kind = STATISTIC_COUNT, .takes = TAKES_NO_KEY},
    {.name = "errors", .kind = STATISTIC_ERRORS, .takes = TAKES_NO_KEY},
    {.name = "error_rate", .kind = STATISTIC_ERROR_RATE, .takes = TAKES_NO_KEY},
    {.name = "sum", .kind = STATISTIC_SUM, .takes = TAKES_NUMBERS},
    {.name = "mean", .kind = STATISTIC_MEAN, .takes = TAKES_NUMBERS},
    {.name = "min", .kind = STATISTIC_MIN, .takes = TAKES_NUMBERS},
    {.name = "max", .kind = STATISTIC_MAX, .takes = TAKES_NUMBERS},
    {.name = "p50", .kind = STATISTIC_PERCENTILE, .takes = TAKES_NUMBERS, .percent = 50},
    {.name = "p90", .kind = STATISTIC_PERCENTILE, .takes = TAKES_NUMBERS, .percent = 90},
    {.name = "p95", .kind = STATISTIC_PERCENTILE, .takes = TAKES_NUMBERS, .percent = 95},
    {.name = "p99", .kind = STATISTIC_PERCENTILE, .takes = TAKES_NUMBERS, .percent = 99},
    {.name = "distinct", .kind = STATISTIC_DISTINCT, .takes = TAKES_ANY_KEY},
    {.name = "total_time", .kind = STATISTIC_TOTAL_TIME, .takes = TAKES_REQUESTS},
    {.name = "apdex", .kind = STATISTIC_APDEX, .takes = TAKES_REQUESTS},
};

static const statistic_function *find_function(const group_question *asked, slice name) {
    for (const statistic_function *f = functions; f < functions + COUNT(functions); f++) {
        if (slice_equal(slice_of(f->name), name) && (f->takes != TAKES_REQUESTS || asked->role != ROLE_NONE)) return f;
    }
    return NULL;
}

static size_t place_duration(group_question *asked) {
    return place_column(asked, &(question_column){.key.field = TERM_DURATION});
}

/* `rest` is what follows the function's name, from the opening bracket on. */
static bool parse_argument(group_question *asked, const statistic_function *f, slice rest, statistic *out, error *err) {
    if (f->takes == TAKES_NO_KEY || f->takes == TAKES_REQUESTS) {
        if (rest.len) return error_fail(err, ERR_INVALID, "stat: %s takes no key, and no brackets", f->name);
        return true;
    }
    if (rest.len == 0 && f->takes == TAKES_NUMBERS && asked->role != ROLE_NONE) {
        out->column = place_duration(asked);
        return true;
    }
    slice written = slice_trim(slice_tail(slice_head(rest, rest.len - 1), 1));
    if (!slice_ends_with(rest, SLICE(")")) || written.len == 0) {
        return error_fail(err, ERR_INVALID, "stat: '%.*s' needs one key in brackets, as in %s(%s)",
                          QUOTED(out->written), f->name, f->takes == TAKES_NUMBERS ? "duration" : "user.id");
    }
    filter_term key;
    return keys_parse_one(asked->query, "stat", written, query_subject_of(asked->signal), &key, err) &&
           find_column(asked, "stat", written, &key, &out->column, err);
}

static bool parse_statistic(group_question *asked, slice written, statistic *out, error *err) {
    slice name = slice_head(written, slice_find(written, 0, SLICE("(")));
    const statistic_function *f = find_function(asked, slice_trim(name));
    if (!f) {
        return error_fail(err, ERR_INVALID,
                          "stat: '%.*s' is not one of count, errors, error_rate, %sor sum, mean, min, max, p50, p90, "
                          "p95, p99 or distinct of a key, as in p95(duration)",
                          QUOTED(written), asked->role == ROLE_NONE ? "" : "total_time, apdex, ");
    }
    *out = (statistic){.written = written, .kind = f->kind, .percent = f->percent};
    return parse_argument(asked, f, slice_tail(written, name.len), out, err);
}

static bool find_statistic(const group_question *asked, slice written, size_t *out) {
    for (*out = 0; *out < asked->statistic_count; ++*out) {
        if (slice_equal(asked->statistics[*out].written, written)) return true;
    }
    return false;
}

bool question_add_statistics(group_question *asked, slice list, error *err) {
    assert(asked->statistic_count == 0);
    for (slice written; keys_next(&list, &written);) {
        if (find_statistic(asked, written, &(size_t){0})) continue;
        if (asked->statistic_count == STATISTICS_ASKED_MAX)
            return error_fail(err, ERR_INVALID, "stat: more than %d statistics", STATISTICS_ASKED_MAX);
        if (!parse_statistic(asked, written, &asked->statistics[asked->statistic_count], err)) return false;
        asked->statistic_count++;
    }
    return true;
}

size_t question_add_own(group_question *asked, statistic own) {
    assert(asked->statistic_count < STATISTICS_MAX && asked->signal == SIGNAL_SPANS);
    own.column = place_duration(asked);
    asked->statistics[asked->statistic_count] = own;
    return asked->statistic_count++;
}

/* ---- Order ---- */

bool question_sort_by(group_question *asked, slice sort, error *err) {
    sort = slice_trim(sort);
    size_t index;
    if (find_statistic(asked, sort, &index)) {
        asked->order = (group_order){.kind = ORDER_BY_STATISTIC, .index = index};
        return true;
    }
    for (index = 0; index < asked->by_count; index++) {
        if (!slice_equal(asked->by[index].written, sort)) continue;
        asked->order = (group_order){.kind = ORDER_BY_KEY, .index = index, .ascending = true};
        return true;
    }
    return error_fail(err, ERR_INVALID, "sort: '%.*s' is not one of %sthe statistics in stat or the keys in by",
                      QUOTED(sort),
                      asked->role == ROLE_NONE
                          ? ""
                          : "count, errors, error_rate, mean, p50, p95, p99, max, total_time, apdex, impact, name, ");
}
