#include "scans/questions.h"

static uint64_t by_address(const sent_row *r) { return r->address ? r->address : NO_GROUP; }
static uint64_t by_path(const sent_row *r) {
    return r->item->is_endpoint ? r->row->tag << 16 | r->row->item : NO_GROUP;
}
static uint64_t by_statement(const sent_row *r) { return r->item->is_query ? r->row->item : NO_GROUP; }
static uint64_t by_status_code(const sent_row *r) { return r->item->is_endpoint ? r->row->code : NO_GROUP; }
static uint64_t by_thread(const sent_row *r) { return r->row->code; }

const question_key KEY_ADDRESS = {"client.address", by_address};
static const question_key KEY_PATH = {"url.path", by_path};
static const question_key KEY_STATEMENT = {"db.query.text", by_statement};
static const question_key KEY_STATUS_CODE = {"http.response.status_code", by_status_code};
static const question_key KEY_THREAD = {"thread.id", by_thread};

static bool is_from_address(const sent_row *r) { return r->address == SENT_ADDRESS(10, 0, 7, 77); }
static bool is_not_from_address(const sent_row *r) { return !is_from_address(r); }
static bool is_from_network(const sent_row *r) { return (r->address & ~0xFFU) == SENT_ADDRESS(10, 0, 7, 0); }
static bool is_over_1_ms(const sent_row *r) { return r->row->duration_ns > MILLISECOND_NS; }
static bool is_over_100_ms(const sent_row *r) { return r->row->duration_ns > 100 * MILLISECOND_NS; }
static bool is_on_thread_2(const sent_row *r) { return r->row->code == 2; }

/* A path is its route with the tag in place of "{id}". */
static bool is_order_ending_in_7(const sent_row *r) {
    return r->item->is_endpoint && r->row->tag % 10 == 7 && strstr(r->item->name, "/orders/");
}

/* A fleet's bodies are in lower case, and hold these two words only as whole words. */
static bool has_request(const sent_row *r) { return slice_contains(r->body, SLICE("request")); }
static bool has_timeout(const sent_row *r) { return slice_contains(r->body, SLICE("timeout")); }
static bool has_efres(const sent_row *r) { return slice_contains(r->body, SLICE("efres")); }

static bool has_wait_of_a_second(const sent_row *r) {
    for (size_t at = 0; (at = slice_find(r->body, at, SLICE(" ms"))) != SLICE_NOT_FOUND; at++) {
        size_t digits = 0;
        while (digits < at && ascii_is_digit(r->body.ptr[at - digits - 1])) digits++;
        if (digits != 4) continue;
        slice before = slice_head(r->body, at - 3);
        if (slice_ends_with(before, SLICE("took 1")) || slice_ends_with(before, SLICE("after 1"))) return true;
    }
    return false;
}

static bool has_ten_digits(const sent_row *r) {
    size_t run = 0;
    for (size_t i = 0; i < r->body.len && run < 10; i++) run = (run + 1) * ascii_is_digit(r->body.ptr[i]);
    return run == 10;
}

/* An attribute is a typed column in the files, and a call of attr in Pintail's SQL. */
#define COLUMN(key) "\"str." key "\""
#define ATTR(key) "attr(attributes, '" key "')"
#define COUNT_SPANS(condition) "SELECT count(*) FROM spans WHERE " condition
#define TOP(value)                                                                                                     \
    "SELECT " value " AS value, count(*) FROM spans WHERE value IS NOT NULL GROUP BY 1 ORDER BY 2 DESC LIMIT 10"
#define P95(value, ms, condition)                                                                                      \
    "SELECT " value " AS value, " ms " FROM spans WHERE value IS NOT NULL" condition " GROUP BY 1 ORDER BY 2 DESC"
#define P95_OF_COLUMN "quantile_disc(duration_ns, 0.95) / 1e6"
#define SEARCH(condition)                                                                                              \
    .searches_bodies = true, .duckdb = "SELECT count(*) FROM logs WHERE " condition,                                   \
    .sql = "SELECT count(*) FROM logs WHERE " condition

/* DuckDB gets the cheapest form that has the same answer on a fleet. It need not ignore case, nor find a word's ends.
 */
static const question QUESTIONS[] = {
    {"address", "spans", SIGNAL_SPANS, ASK_COUNT, "client.address:10.0.7.77", is_from_address, &KEY_ADDRESS,
     .duckdb = COUNT_SPANS(COLUMN("client.address") " = '10.0.7.77'"),
     .sql = COUNT_SPANS(ATTR("client.address") " = '10.0.7.77'")},
    {"slow", "spans", SIGNAL_SPANS, ASK_COUNT, "duration:>100ms", is_over_100_ms,
     .duckdb = COUNT_SPANS("duration_ns > 100000000"), .sql = COUNT_SPANS("duration_ms > 100")},
    {"negation", "spans", SIGNAL_SPANS, ASK_COUNT, "-client.address:10.0.7.77", is_not_from_address, &KEY_ADDRESS,
     .duckdb = COUNT_SPANS(COLUMN("client.address") " IS DISTINCT FROM '10.0.7.77'"),
     .sql = COUNT_SPANS(ATTR("client.address") " IS DISTINCT FROM '10.0.7.77'")},
    {"path-pattern", "spans", SIGNAL_SPANS, ASK_COUNT, "url.path:*/orders/*7", is_order_ending_in_7, &KEY_PATH,
     .duckdb = COUNT_SPANS(COLUMN("url.path") " LIKE '%/orders/%7'"),
     .sql = COUNT_SPANS(ATTR("url.path") " LIKE '%/orders/%7'")},
    {"top-addresses", "spans", SIGNAL_SPANS, ASK_TOP, "client.address:*", .key = &KEY_ADDRESS, .is_grouped = true,
     .duckdb = TOP(COLUMN("client.address")), .sql = TOP(ATTR("client.address"))},
    {"top-paths", "spans", SIGNAL_SPANS, ASK_TOP, "url.path:*", .key = &KEY_PATH, .is_grouped = true,
     .duckdb = TOP(COLUMN("url.path")), .sql = TOP(ATTR("url.path"))},
    {"p95", "spans", SIGNAL_SPANS, ASK_P95, "db.query.text:*", .key = &KEY_STATEMENT, .is_grouped = true,
     .duckdb = P95(COLUMN("db.query.text"), P95_OF_COLUMN, ""),
     .sql = P95(ATTR("db.query.text"), "quantile_disc(duration_ms, 0.95)", "")},
    /* A summary may know each statement's durations, but it cannot apply this filter. */
    {"p95-filtered", "filtered", SIGNAL_SPANS, ASK_P95, "db.query.text:* duration:>1ms", is_over_1_ms, &KEY_STATEMENT,
     .is_grouped = true, .duckdb = P95(COLUMN("db.query.text"), P95_OF_COLUMN, " AND duration_ns > 1000000")},

    {"common-word", "logs", SIGNAL_LOGS, ASK_COUNT, "request", has_request, SEARCH("contains(body, 'request')")},
    {"word", "logs", SIGNAL_LOGS, ASK_COUNT, "timeout", has_timeout, SEARCH("contains(body, 'timeout')")},
    {"substring", "logs", SIGNAL_LOGS, ASK_COUNT, "*efres*", has_efres, SEARCH("contains(body, 'efres')")},
    {"regex", "logs", SIGNAL_LOGS, ASK_COUNT, "@regex:\"(took|after) 1[0-9]{3} ms\"", has_wait_of_a_second,
     SEARCH("regexp_matches(body, '(took|after) 1[0-9]{3} ms')")},
    {"regex-no-literal", "logs", SIGNAL_LOGS, ASK_COUNT, "@regex:\"[0-9]{10}\"", has_ten_digits,
     SEARCH("regexp_matches(body, '[0-9]{10}')")},

    {"chart-filtered", "charts", SIGNAL_SPANS, ASK_CHART, "client.address:10.0.7.*", is_from_network, &KEY_ADDRESS},
    {"chart-grouped", "charts", SIGNAL_SPANS, ASK_CHART, .key = &KEY_STATUS_CODE, .is_grouped = true},
    {"log-chart-filtered", "charts", SIGNAL_LOGS, ASK_CHART, "thread.id:2", is_on_thread_2, &KEY_THREAD},
    {"log-chart-grouped", "charts", SIGNAL_LOGS, ASK_CHART, .key = &KEY_THREAD, .is_grouped = true},

    {"facets", "pages", SIGNAL_SPANS, ASK_FACETS},
    {"compare", "pages", SIGNAL_SPANS, ASK_COMPARE, "duration:>100ms", is_over_100_ms},
    {"heatmap", "pages", SIGNAL_SPANS, ASK_HEATMAP},
    {"slowest", "pages", SIGNAL_SPANS, ASK_SLOWEST, "client.address:10.0.7.*", is_from_network, &KEY_ADDRESS},
    {"map", "pages", SIGNAL_SPANS, ASK_MAP},
    {"log-facets", "pages", SIGNAL_LOGS, ASK_FACETS},
};
_Static_assert(2 * COUNT(QUESTIONS) <= QUESTIONS_MAX, "each question may be asked in two ways");

static void list_all(asking_list *out) {
    out->count = 0;
    for (int in_sql = 0; in_sql <= 1; in_sql++) {
        for (const question *q = QUESTIONS; q < QUESTIONS + COUNT(QUESTIONS); q++) {
            if (in_sql && !q->sql) continue;
            asking *a = &out->items[out->count++];
            *a = (asking){.question = q, .in_sql = in_sql};
            snprintf(a->name, sizeof a->name, "%s%s", in_sql ? "sql-" : "", q->name);
            snprintf(a->set, sizeof a->set, "%s%s", in_sql ? "sql-" : "", q->set);
        }
    }
}

static bool is_named(const asking *a, slice name) {
    return slice_equal(name, slice_of(a->name)) || slice_equal(name, slice_of(a->set));
}

static bool is_picked(const options *o, const asking *a) {
    if (!o->signals[a->question->signal]) return false;
    if (!o->questions) return true;
    for (slice rest = slice_of(o->questions), name; slice_next(&rest, ',', &name);) {
        if (is_named(a, name)) return true;
    }
    return false;
}

static bool fail_unknown(const asking_list *all, slice name, error *err) {
    buffer known = {0};
    for (const asking *a = all->items; a < all->items + all->count && !a->in_sql; a++) {
        if (a == all->items || strcmp(a->set, a[-1].set) != 0) {
            buffer_printf(&known, "%s%s (%s", a == all->items ? "" : "), ", a->set, a->name);
        } else {
            buffer_printf(&known, " %s", a->name);
        }
    }
    error_set(err, ERR_INVALID, "--questions: \"%.*s\" is not one of %.*s), or one of spans and logs after sql-",
              SLICE_ARGS(slice_head(name, 40)), SLICE_ARGS(buffer_slice(&known)));
    buffer_free(&known);
    return false;
}

bool questions_check_choice(const options *o, error *err) {
    if (!o->questions) return true;
    asking_list all;
    list_all(&all);
    for (slice rest = slice_of(o->questions), name; slice_next(&rest, ',', &name);) {
        size_t i = 0;
        while (i < all.count && !is_named(&all.items[i], name)) i++;
        if (i == all.count) return fail_unknown(&all, name, err);
    }
    for (size_t i = 0; i < all.count; i++) {
        if (is_picked(o, &all.items[i])) return true;
    }
    return error_fail(err, ERR_INVALID, "--questions picks none about the signal of --signal");
}

void questions_choose(const options *o, signal_kind signal, bool with_sql, asking_list *out) {
    asking_list all;
    list_all(&all);
    out->count = 0;
    for (const asking *a = all.items; a < all.items + all.count; a++) {
        if (a->question->signal != signal || (a->in_sql && !with_sql)) continue;
        if (is_picked(o, a)) out->items[out->count++] = *a;
    }
}
