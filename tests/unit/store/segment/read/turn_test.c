/* Who must wait for a turn. A wait ends at the query's deadline, so one that has failed was a wait. */
#include "unit.h"

#include "store/segment/read/turn.h"

#define LIMIT_BYTES 100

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

static void two_may_always_read_and_a_long_turn_stops_counting(void **state) {
    (void)state;
    reading_turn turns[3] = {{0}};
    hold(&turns[0], LIMIT_BYTES);
    hold(&turns[1], LIMIT_BYTES);
    check_waits(1);
    turns[0].counts_until_ns = clock_steady_ns();
    hold(&turns[2], LIMIT_BYTES);
    for (size_t i = 0; i < COUNT(turns); i++) reading_turn_end(&turns[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(turns_share_half_of_the_budget),
                                       cmocka_unit_test(two_may_always_read_and_a_long_turn_stops_counting)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
