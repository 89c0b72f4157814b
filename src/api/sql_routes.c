#include "api/sql_routes.h"

#include "api/sql_hints.h"
#include "base/units.h"
#include "query/query.h"

#define BODY_MAX_BYTES (256 * KIB)
#define ROWS_DEFAULT 10000
#define ROWS_MAX 1000000
/* At most this many SQL queries run or wait at once, since each holds one of the threads that all queries share. */
#define CALLS_MAX 12
#define CANCEL_POLL_NS (20 * MILLISECOND_NS)

#define SHOWN(text) SLICE_ARGS(slice_head(text, 80))

typedef enum { GIVEN_SQL, GIVEN_FROM, GIVEN_TO, GIVEN_Q, GIVEN_LIMIT, GIVEN_COUNT } given_name;
static const char *const names[GIVEN_COUNT] = {"sql", "from", "to", "q", "limit"};

static bool read_member(route_call *call, const char *name, const json_t *member, slice *given, error *err) {
    given_name which = 0;
    while (which < GIVEN_COUNT && strcmp(name, names[which]) != 0) which++;
    if (which == GIVEN_COUNT) {
        return error_fail(err, ERR_INVALID,
                          "the body has '%.80s', but may have only sql, from, to, q and limit; project goes in the URL",
                          name);
    }
    if (json_is_string(member)) {
        given[which] = (slice){json_string_value(member), json_string_length(member)};
    } else if (json_is_number(member) && which != GIVEN_SQL) {
        char digits[TEXT_NUMBER_MAX];
        given[which] = text_from_double(digits, json_number_value(member));
        if (!arena_keep(&call->scratch, &given[which])) return account_fail(call->memory, err);
    } else if (!json_is_null(member)) {
        return error_fail(err, ERR_INVALID, "%s: must be a string", name);
    }
    return true;
}

/* Reads the request's inputs from its body. All but the SQL may also be in the URL, as for the other read routes. */
static bool read_given(route_call *call, slice given[static GIVEN_COUNT], error *err) {
    json_t *body, *member;
    const char *name;
    for (given_name i = GIVEN_FROM; i < GIVEN_COUNT; i++) {
        if (!route_param(call, names[i], &given[i], err)) return false;
    }
    if (!route_body_json(call, &body, err)) return false;
    json_object_foreach(body, name, member) {
        if (!read_member(call, name, member, given, err)) return false;
    }
    slice text = given[GIVEN_SQL];
    if (slice_trim(text).len == 0)
        return error_fail(err, ERR_INVALID, "sql: give a query, as in {\"sql\": \"SELECT 1\"}");
    if (memchr(text.ptr, '\0', text.len)) return error_fail(err, ERR_INVALID, "sql: it has a NUL character");
    return true;
}

static bool read_time(const slice *given, given_name which, int64_t now_ns, int64_t *time_ns, error *err) {
    if (given[which].len == 0) return true;
    if (!units_parse_time(given[which], now_ns, time_ns, err)) return error_wrap(err, "%s", names[which]);
    return true;
}

static bool read_query(route_call *call, query *q, sql_query *asked, error *err) {
    static const filter_subject subjects[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = FILTER_SPANS, [SIGNAL_LOGS] = FILTER_LOGS, [SIGNAL_METRICS] = FILTER_SERIES};
    slice given[GIVEN_COUNT] = {0};
    if (!read_given(call, given, err) || !read_time(given, GIVEN_FROM, call->now_ns, &q->from_ns, err) ||
        !read_time(given, GIVEN_TO, call->now_ns, &q->to_ns, err))
        return false;
    if (q->from_ns > q->to_ns)
        return error_fail(err, ERR_INVALID, "from: '%.*s' is after to", SHOWN(given[GIVEN_FROM]));
    uint64_t limit = ROWS_DEFAULT;
    if (given[GIVEN_LIMIT].len && (!text_to_u64(given[GIVEN_LIMIT], &limit) || limit < 1 || limit > ROWS_MAX)) {
        return error_fail(err, ERR_INVALID, "limit: '%.*s' is not a number from 1 to %d", SHOWN(given[GIVEN_LIMIT]),
                          ROWS_MAX);
    }
    asked->text = given[GIVEN_SQL];
    asked->row_limit = limit;
    q->filter = given[GIVEN_Q];
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!query_scan(q, signal, subjects[signal], &asked->views[signal], err)) return false;
    }
    return true;
}

/* Writes the reply up to its last row. */
typedef struct {
    sql_sink sink;
    json_writer *json;
    buffer types;
    bool in_rows;
} reply;

static bool put_column(sql_sink *self, slice name, sql_type type, error *err) {
    reply *r = CONTAINER_OF(self, reply, sink);
    jw_string(r->json, name);
    BUFFER_PUSH(&r->types, type);
    return buffer_ok(&r->types, err);
}

static void begin_rows(reply *r) {
    if (r->in_rows) return;
    r->in_rows = true;
    jw_array_end(r->json);
    jw_array(jw_key(r->json, "types"));
    for (size_t i = 0; i < BUFFER_COUNT(&r->types, sql_type); i++)
        jw_text(r->json, sql_type_name(BUFFER_ITEMS(&r->types, sql_type)[i]));
    jw_array_end(r->json);
    jw_array(jw_key(r->json, "rows"));
}

static bool put_row(sql_sink *self, slice json_array, error *err) {
    reply *r = CONTAINER_OF(self, reply, sink);
    begin_rows(r);
    jw_raw(r->json, json_array);
    return buffer_ok(r->json->out, err);
}

static bool put_result(route_call *call, const query *q, const sql_query *asked, error *err) {
    reply r = {.sink = {.column = put_column, .row = put_row}, .json = &call->json, .types.account = call->memory};
    buffer reasons = {.account = call->memory};
    jw_object(r.json);
    jw_array(jw_key(r.json, "columns"));
    bool ok = call->engine->ops->run_sql(call->engine, asked, &r.sink, err);
    begin_rows(&r);
    jw_array_end(r.json);
    query_explain_partial(q, &reasons);
    if (r.sink.cut) {
        buffer_printf(&reasons, "%sThere are more rows than the limit of %zu.", reasons.len ? " " : "",
                      asked->row_limit);
    }
    if (reasons.len) jw_string(jw_key(r.json, "partial"), buffer_slice(&reasons));
    jw_object_end(r.json);
    ok = ok && buffer_ok(&reasons, err);
    buffer_free(&reasons);
    buffer_free(&r.types);
    return ok;
}

static bool explain_wait(error *err) {
    if (err->kind != ERR_TIMEOUT) return false;
    return error_fail(err, ERR_TIMEOUT, "the query passed its deadline while it waited for other queries; try again");
}

/* Waits until the query's memory can be charged, and then runs it. This is how SQL queries take turns. */
static bool take_turn(route_call *call, const query *q, const sql_query *asked, error *err) {
    do {
        if (call->memory->too_large) return account_fail(call->memory, err);
        if (!cancel_check(call->cancel, err)) return explain_wait(err);
        call->memory->deadline_ns = clock_steady_ns() + CANCEL_POLL_NS;
    } while (!account_charge(call->memory, asked->memory_bytes));
    bool ok = put_result(call, q, asked, err);
    account_refund(call->memory, asked->memory_bytes);
    return ok;
}

static bool execute(route_call *call, const sql_console *console, error *err) {
    query q = {.engine = call->engine,
               .project = call->project.id,
               .to_ns = NEVER_NS,
               .filter_is_shared = true,
               .cancel = call->cancel,
               .memory = call->memory,
               .results.account = call->memory};
    sql_query asked = {.memory_bytes = console->memory_bytes};
    memcpy(asked.lenders, console->lenders, sizeof asked.lenders);
    bool is_read = read_query(call, &q, &asked, err);
    bool ok = is_read && take_turn(call, &q, &asked, err);
    if (is_read && !ok && err->kind == ERR_INVALID) sql_hints_add(&q, asked.text, err);
    arena_free(&q.results);
    return ok;
}

static bool answer_sql(route_call *call, error *err) {
    sql_console *console = call->state;
    call->cancel->deadline_ns = clock_steady_ns() + console->timeout_ns;
    bool ok = atomic_fetch_add(&console->calls, 1) < CALLS_MAX
                  ? execute(call, console, err)
                  : error_fail(err, ERR_BUSY, "%d SQL queries are running or waiting; try again", CALLS_MAX);
    atomic_fetch_sub(&console->calls, 1);
    if (!ok && err->kind == ERR_TIMEOUT) {
        char timeout[UNITS_TEXT_MAX];
        const error progress = *err;
        error_set(err, ERR_TIMEOUT, "%s; or raise --sql-timeout, which is %s", progress.message,
                  units_format_duration(timeout, console->timeout_ns));
    }
    return ok;
}

static const route routes[] = {
    {"POST", API_PREFIX "sql", ACCESS_VIEWER, SCOPE_PROJECT, answer_sql, .max_body_bytes = BODY_MAX_BYTES},
};

const route_table sql_routes = {routes, COUNT(routes)};
