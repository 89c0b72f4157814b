/* A query whose later scan passes the deadline must not say that it has read none of its range. */
#include "list_engine.h"
#include "query/pages/longest.h"
#include "query/traces/breakdown.h"
#include "query/traces/service_map.h"
#include "unit.h"

static bool ask_breakdown(query *q, error *err) { return query_breakdown(q, ROLE_TASK, 10, &(breakdown){0}, err); }

static bool ask_map(query *q, error *err) { return query_service_map(q, &(service_map){0}, err); }

static bool ask_longest(query *q, error *err) {
    span_rank start = {.duration_ns = INT64_MAX, .position = POSITION_LAST};
    return query_longest_spans(q, &start, 10, &(record_list){0}, err);
}

static void test_a_later_scan_times_out(void **state) {
    (void)state;
    static const slice run = SLICE_INIT("run");
    static const struct {
        bool (*ask)(query *q, error *err);
        size_t scans_of_range;
        const char *message;
    } cases[] = {
        {.ask = ask_breakdown, .scans_of_range = 1, .message = "read its range once, while it followed"},
        {.ask = ask_map, .scans_of_range = 1, .message = "read its range once, while it looked for the parents"},
        {.ask = ask_longest, .scans_of_range = 4, .message = "read its range once, while it read the longest"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        list_engine l;
        list_engine_init(&l, 1, 64 * MIB);
        record sender = list_engine_trace(0);
        list_engine_add(&l, &sender, WEB, KIND_CONSUMER, SIZE_MAX)->entry = &run;
        l.scans_in_time = cases[i].scans_of_range;
        error err;
        check(!cases[i].ask(&l.query, &err), "case %zu passed", i);
        check(err.kind == ERR_TIMEOUT && strstr(err.message, cases[i].message), "case %zu: %s", i, err.message);
        list_engine_free(&l);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_a_later_scan_times_out)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
