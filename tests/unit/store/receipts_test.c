#include "store/receipts.h"

#include "unit.h"

#define NOON_NS (1000 * DAY_NS)

/* Few low halves, so that the chains are long. */
static hash128 request_of(uint64_t number) { return (hash128){.low = number % 97, .high = number}; }

static void add(receipt_set *set, uint64_t number, int64_t time_ns) {
    receipt added = {.request = request_of(number), .time_ns = time_ns, .refused_rows = (uint32_t)number};
    receipt_set_add(set, &added, time_ns);
}

static bool has(const receipt_set *set, uint64_t number, int64_t now_ns) {
    receipt found;
    if (!receipt_set_find(set, request_of(number), now_ns, &found)) return false;
    assert_int_equal(found.refused_rows, number);
    return true;
}

static void a_receipt_lasts_ten_minutes_whichever_way_the_clock_goes(void **state) {
    (void)state;
    budget memory;
    budget_init(&memory, "tests", MIB);
    receipt_set *set = receipt_set_create(&memory, MIB);
    assert_false(has(set, 1, NOON_NS));
    add(set, 1, NOON_NS);
    assert_true(has(set, 1, NOON_NS + 10 * MINUTE_NS - 1));
    assert_false(has(set, 1, NOON_NS + 10 * MINUTE_NS));
    assert_true(has(set, 1, NOON_NS - MINUTE_NS));
    assert_false(has(set, 1, NOON_NS - HOUR_NS));
    assert_false(has(set, 98, NOON_NS));
    add(set, 1, NOON_NS + HOUR_NS);
    assert_true(has(set, 1, NOON_NS + HOUR_NS));
    receipt_set_destroy(set);
    assert_int_equal(budget_used(&memory), 0);
    budget_destroy(&memory);
}

static void a_flood_keeps_to_its_memory_and_gives_it_back(void **state) {
    (void)state;
    enum { FLOOD = 20000, KEPT_AT_LEAST = 4000 };
    budget memory;
    budget_init(&memory, "tests", GIB);
    receipt_set *set = receipt_set_create(&memory, 256 * KIB);
    for (uint64_t i = 0; i < FLOOD; i++) add(set, i, NOON_NS);
    size_t at_peak = budget_used(&memory);
    assert_false(has(set, 0, NOON_NS));
    for (uint64_t i = FLOOD - KEPT_AT_LEAST; i < FLOOD; i++) assert_true(has(set, i, NOON_NS));
    assert_in_range(at_peak, 128 * KIB, 512 * KIB);

    for (uint64_t i = 0; i < 10; i++) add(set, i, NOON_NS + HOUR_NS);
    for (uint64_t i = 0; i < 10; i++) assert_true(has(set, i, NOON_NS + HOUR_NS));
    assert_true(budget_used(&memory) < at_peak);
    receipt_set_destroy(set);
    budget_destroy(&memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_receipt_lasts_ten_minutes_whichever_way_the_clock_goes),
        cmocka_unit_test(a_flood_keeps_to_its_memory_and_gives_it_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
