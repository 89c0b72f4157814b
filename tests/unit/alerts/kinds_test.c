#include "alerts/settings/rule_json.h"
#include "unit.h"

/* The journal stores a hash of a kind's number. If one changed, an upgrade would resolve the alerts of its rules. */
static void each_kind_keeps_its_number_and_is_complete(void **state) {
    (void)state;
    static const struct {
        const char *name;
        uint32_t number;
    } cases[] = {
        {"new_issue", 0},    {"error_rate", 1}, {"p95", 2},    {"apdex", 3},   {"traffic_drop", 4}, {"task_failed", 5},
        {"task_overdue", 6}, {"log_count", 7},  {"metric", 8}, {"no_data", 9}, {"disk", 10},        {"refusals", 11},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *name = cases[i].name;
        json_t *object = json_pack("{ss}", "kind", name);
        const rule_kind *kind;
        error err;
        check_ok(rule_read_kind(object, &kind, &err), &err);
        json_decref(object);
        check(kind->number == cases[i].number, "%s has another number", name);
        int ways = (kind->measure_rows != NULL) + (kind->measure_server != NULL) + (kind->evaluate != NULL);
        check(ways == 1, "%s has %d ways to be evaluated", name, ways);
        check((kind->source == RULE_ON_SERVER) == (kind->measure_server != NULL), "%s has the wrong one", name);
        check(kind->describe_finding || kind->describe_whole, "%s cannot describe an alert", name);
        check(kind->defaults.by && kind->page, "%s lacks a text", name);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_keeps_its_number_and_is_complete),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
