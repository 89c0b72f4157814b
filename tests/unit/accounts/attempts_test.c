#include <stdio.h>

#include "accounts/attempts.h"
#include "unit.h"

static attempts counters;

static int start(void **state) {
    (void)state;
    attempts_init(&counters, 1);
    return 0;
}

static int stop(void **state) {
    (void)state;
    attempts_destroy(&counters);
    return 0;
}

static bool is_limited(const char *user, const char *address, int64_t now_ns) {
    return attempts_wait_ns(&counters, (attempt){user, address}, now_ns) > 0;
}

static void guess(const char *user, const char *address, unsigned times) {
    for (unsigned i = 0; i < times; i++) {
        check(!is_limited(user, address, 0), "%s from %s is limited too soon", user, address);
        attempts_note(&counters, (attempt){user, address}, false, 0);
    }
}

static const char *numbered(char text[static 64], const char *prefix, unsigned number) {
    snprintf(text, 64, "%s%u", prefix, number);
    return text;
}

static void one_guesser_is_stopped_for_a_while(void **state) {
    (void)state;
    guess("a", "192.0.2.1", ATTEMPTS_PER_PAIR);
    assert_int_equal(attempts_wait_ns(&counters, (attempt){"a", "::ffff:192.0.2.1"}, 1), ATTEMPTS_WINDOW_NS - 1);
    assert_false(is_limited("a", "192.0.2.1", ATTEMPTS_WINDOW_NS));
    assert_false(is_limited("a", "192.0.2.2", 0));
    assert_false(is_limited("b", "192.0.2.1", 0));
}

static void a_login_does_not_clear_its_address(void **state) {
    (void)state;
    char address[64];
    for (unsigned i = 0; i < ATTEMPTS_PER_ADDRESS; i++) {
        guess("a", numbered(address, "2001:db8::", i), 1);
        attempts_note(&counters, (attempt){"a", address}, true, 0);
    }
    assert_true(is_limited("b", "2001:db8::ffff:1", 0));
    assert_false(is_limited("b", "2001:db8:0:1::1", 0));
}

static void many_addresses_do_not_help_for_long(void **state) {
    (void)state;
    char address[64];
    for (unsigned i = 0; i < ATTEMPTS_PER_ACCOUNT; i++) guess("a", numbered(address, "192.0.2.", i), 1);
    assert_true(is_limited("a", "198.51.100.1", 0));
    attempts_forget(&counters, "a");
    assert_false(is_limited("a", "198.51.100.1", 0));
}

static void a_flood_does_not_push_a_limit_out(void **state) {
    (void)state;
    char user[64];
    guess("a", "192.0.2.1", ATTEMPTS_PER_PAIR);
    for (unsigned i = 0; i < ATTEMPTS_COUNTERS / 2; i++) guess(numbered(user, "user", i), user, 1);
    assert_true(is_limited("a", "192.0.2.1", 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(one_guesser_is_stopped_for_a_while, start, stop),
        cmocka_unit_test_setup_teardown(a_login_does_not_clear_its_address, start, stop),
        cmocka_unit_test_setup_teardown(many_addresses_do_not_help_for_long, start, stop),
        cmocka_unit_test_setup_teardown(a_flood_does_not_push_a_limit_out, start, stop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
