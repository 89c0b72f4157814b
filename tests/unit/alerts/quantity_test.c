#include "alerts/evaluation/quantity.h"
#include "unit.h"

static void a_value_has_the_unit_that_its_metric_and_aggregate_give_it(void **state) {
    (void)state;
    static const struct {
        const char *name, *unit;
        metric_agg agg;
        bool is_distribution;
        double number;
        const char *want;
    } cases[] = {
        {"system.memory.usage", "By", AGG_AVG, false, 68.8 * GIB, "68.8 GB"},
        {"just.under", "By", AGG_AVG, false, MIB - 1, "1 MB"},
        {"nothing", "By", AGG_AVG, false, 0, "0 B"},
        {"falling", "KiBy", AGG_INCREASE, false, -2048, "-2 MB"},
        {"node_network_receive_bytes_total", "", AGG_RATE, false, 1536, "1.5 KB/s"},
        {"throughput", "By/s", AGG_MAX, false, 2048, "2 KB/s"},
        {"http.server.request.duration", "s", AGG_P95, true, 0.25, "250 ms"},
        {"http.server.request.duration", "s", AGG_RATE, true, 12, "12/s"},
        {"http.server.request.duration", "s", AGG_COUNT, true, 1200, "1200"},
        {"job_duration_seconds", "", AGG_MAX, false, 90, "1.5 min"},
        {"process.cpu.time", "s", AGG_RATE, false, 0.5, "50%"},
        {"system.cpu.utilization", "1", AGG_AVG, false, 0.934, "93.4%"},
        {"cache_hit_ratio", "", AGG_AVG, false, 0.5, "50%"},
        {"load", "1", AGG_AVG, false, 0.5, "0.5"},
        {"battery", "%", AGG_MIN, false, 7, "7%"},
        {"heat", "Cel", AGG_AVG, false, 21.25, "21.2 \u00b0C"},
        {"queue", "{message}", AGG_LAST, false, 3, "3"},
        {"sales", "EUR", AGG_SUM, false, 1234.5, "1234 EUR"},
        {"odd", "a unit that is far too long for a message", AGG_AVG, false, 1, "1"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        metric_options asked = {.name = slice_of(cases[i].name),
                                .agg = cases[i].agg,
                                .is_distribution = cases[i].is_distribution,
                                .unit = slice_of(cases[i].unit)};
        buffer text = {0};
        quantity_put_value(&text, cases[i].number, quantity_unit_of(&asked), asked.agg == AGG_RATE);
        check_text(buffer_slice(&text), cases[i].want);
        buffer_free(&text);
    }
}

static void a_bound_keeps_its_digits(void **state) {
    (void)state;
    buffer text = {0};
    quantity_put_bound(&text, 0.9995, SLICE("ratio"), false);
    check_text(buffer_slice(&text), "99.95%");
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_has_the_unit_that_its_metric_and_aggregate_give_it),
        cmocka_unit_test(a_bound_keeps_its_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
