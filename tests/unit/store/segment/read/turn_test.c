/* Who must wait for a turn. A wait ends at the query's deadline, so one that has failed was a wait. */
#include "unit.h"

#include "store/segment/read/turn.h"

#define LIMIT_BYTES 100
#define LARGEST_FITTING_BYTES (LIMIT_BYTES / 5)

static const budget queries = {.limit = LIMIT_BYTES};
static const cancel never = {NEVER_NS};

/* Takes a turn that counts however long the test takes. */
static void hold(reading_turn *turn, size_t bytes) {
    error err;
    check_ok(reading_turn_take(turn, &queries, bytes, &never, &err), &err);
    turn->counts_until_ns = NEVER_NS;
}

static void check_waits(size_t bytes) {
    reading_turn turn = {0};
    error err;
    assert_false(reading_turn_take(&turn, &queries, bytes, &(cancel){clock_steady_ns() + 30 * MILLISECOND_NS}, &err));
    assert_int_equal(err.kind, ERR_TIMEOUT);
    reading_turn_end(&turn);
}

static void turns_share_half_of_the_budget(void **state) {
    (void)state;
    reading_turn turns[5] = {{0}};
    for (size_t i = 0; i < COUNT(turns); i++) hold(&turns[i], LIMIT_BYTES / 2 / COUNT(turns));
    check_waits(1);
    hold(&turns[0], 1); /* That ends its turn before. */
    for (size_t i = 0; i < COUNT(turns); i++) reading_turn_end(&turns[i]);
}

static void a_long_turn_stops_counting(void **state) {
    (void)state;
    reading_turn turns[3] = {{0}};
    hold(&turns[0], LARGEST_FITTING_BYTES);
    hold(&turns[1], LARGEST_FITTING_BYTES);
    check_waits(LARGEST_FITTING_BYTES);
    turns[0].counts_until_ns = clock_steady_ns();
    hold(&turns[2], LARGEST_FITTING_BYTES);
    for (size_t i = 0; i < COUNT(turns); i++) reading_turn_end(&turns[i]);
}

static void oversized_row_groups_go_one_at_a_time_beside_the_others(void **state) {
    (void)state;
    reading_turn turns[3] = {{0}};
    hold(&turns[0], LIMIT_BYTES);
    check_waits(LIMIT_BYTES);
    hold(&turns[1], LARGEST_FITTING_BYTES);
    assert_true(turns[0].is_oversized && !turns[1].is_oversized);

    /* A second may join one that lasts long, but never a third. */
    turns[0].counts_until_ns = clock_steady_ns();
    hold(&turns[2], LIMIT_BYTES);
    turns[2].counts_until_ns = clock_steady_ns();
    check_waits(LIMIT_BYTES);
    for (size_t i = 0; i < COUNT(turns); i++) reading_turn_end(&turns[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(turns_share_half_of_the_budget),
                                       cmocka_unit_test(a_long_turn_stops_counting),
                                       cmocka_unit_test(oversized_row_groups_go_one_at_a_time_beside_the_others)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
