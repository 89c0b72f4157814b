#include "alerts/state/outbox.h"
#include "unit.h"

#define START_NS (1000 * DAY_NS)

static const error down = {ERR_IO, "down"};

static void add(outbox *o, uint64_t id, const char *rule, const char *channel) {
    notice n = {id, START_NS, .rule = slice_of(rule)};
    outbox_entry *entry = outbox_entry_create(&n, 0, false, (word_list){(slice[]){slice_of(channel)}, channel[0] != 0});
    check(entry, "out of memory");
    outbox_add(o, entry);
}

/* Makes the next attempt as soon as it is due, and returns its notice's id. */
static uint64_t attempt(outbox *o, int64_t *now_ns, const error *failure, retry_advice advice) {
    outbox_entry *entry;
    int64_t next_ns;
    if (!outbox_next(o, (word_list){0}, *now_ns, &entry, &next_ns)) *now_ns = next_ns;
    if (next_ns == NEVER_NS) return 0;
    delivery *d = outbox_next(o, (word_list){0}, *now_ns, &entry, &next_ns);
    check(d, "nothing is due at the time that was named");
    outbox_note_attempt(o, entry, d, failure, advice, *now_ns, 0);
    return entry->id;
}

static void retries_slow_down_and_end_after_three_days(void **state) {
    (void)state;
    outbox o = {0};
    add(&o, 1, "r", "c");
    int64_t now_ns = START_NS, last_ns = START_NS;
    for (int i = 0; attempt(&o, &now_ns, &down, (retry_advice){0}); i++, last_ns = now_ns) {
        int64_t want_ns = i == 0 ? 0 : i < 10 ? SECOND_NS << (i - 1) : 5 * MINUTE_NS;
        check(now_ns - last_ns == want_ns, "attempt %d came after %g s", i, (double)(now_ns - last_ns) / SECOND_NS);
        check(outbox_is_stuck(&o, START_NS + 1) == (now_ns <= START_NS + 3 * DAY_NS), "stuck, at attempt %d", i);
    }
    check(outbox_at(&o, 0)->deliveries[0].state == DELIVERY_FAILED && last_ns > START_NS + 3 * DAY_NS,
          "it ended early");
    outbox_free(&o);
}

static void a_rules_notices_keep_their_order_and_hold_up_no_others(void **state) {
    (void)state;
    outbox o = {0};
    add(&o, 1, "a", "c");
    add(&o, 2, "a", "c");
    add(&o, 3, "b", "c");
    add(&o, 4, "a", "other");
    int64_t now_ns = START_NS;
    assert_int_equal(attempt(&o, &now_ns, &down, (retry_advice){.retry_after_ns = MINUTE_NS}), 1);
    assert_int_equal(attempt(&o, &now_ns, NULL, (retry_advice){0}), 4);
    assert_int_equal(now_ns, START_NS);
    assert_int_equal(attempt(&o, &now_ns, NULL, (retry_advice){0}), 3);
    assert_int_equal(now_ns, START_NS + MINUTE_NS);
    assert_int_equal(attempt(&o, &now_ns, &down, (retry_advice){.refused = true}), 1);
    assert_int_equal(attempt(&o, &now_ns, NULL, (retry_advice){0}), 2);
    assert_int_equal(attempt(&o, &now_ns, NULL, (retry_advice){0}), 0);
    outbox_free(&o);
}

static void a_full_history_drops_what_is_done_before_what_is_owed(void **state) {
    (void)state;
    outbox o = {0};
    add(&o, 1, "r", "c");
    for (uint64_t id = 2; id <= OUTBOX_ENTRIES_MAX + 10; id++) add(&o, id, "r", "");
    check(outbox_count(&o) == OUTBOX_ENTRIES_MAX && outbox_find(&o, 1) && !outbox_find(&o, 11) && outbox_find(&o, 12),
          "the wrong ones were dropped");
    outbox_free(&o);
}

/* A notice of one rule for one channel, with an alert for each letter. A '+' stands for one that is not listed. */
static delivery *add_about(outbox *o, notice_status status, const char *letters) {
    notice_item items[NOTICE_ITEMS_MAX] = {0};
    notice n = {.id = outbox_count(o) + 1, .status = status, .rule = SLICE("r"), .count = strlen(letters)};
    n.alerts.items = items;
    for (const char *letter = letters; ascii_is_letter(*letter); letter++)
        items[n.alerts.count++].id = (uint8_t)*letter;
    outbox_entry *entry = outbox_entry_create(&n, 0, false, (word_list){(slice[]){SLICE("c")}, 1});
    check(entry, "out of memory");
    outbox_add(o, entry);
    return &entry->deliveries[0];
}

static void a_failed_notice_loses_what_a_later_one_contradicts(void **state) {
    (void)state;
    static const struct {
        const char *name;
        notice_status first, second;
        const char *second_alerts;
        notice_item_set superseded;
        delivery_state state;
    } cases[] = {
        {"all have ended", NOTICE_FIRING, NOTICE_RESOLVED, "ba", 3, DELIVERY_CANCELLED},
        {"all fire again", NOTICE_RESOLVED, NOTICE_FIRING, "abc", 3, DELIVERY_CANCELLED},
        {"one has ended", NOTICE_FIRING, NOTICE_RESOLVED, "b", 2, DELIVERY_FAILED},
        {"another has ended", NOTICE_FIRING, NOTICE_RESOLVED, "c", 0, DELIVERY_FAILED},
        {"any may have ended", NOTICE_FIRING, NOTICE_RESOLVED, "c+", 3, DELIVERY_CANCELLED},
        {"events repeat", NOTICE_FIRING, NOTICE_FIRING, "ab", 0, DELIVERY_FAILED},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        outbox o = {0};
        delivery *first = add_about(&o, cases[i].first, "ab");
        first->state = DELIVERY_FAILED;
        add_about(&o, cases[i].second, cases[i].second_alerts)->attempts = 1;
        outbox_restore_superseded(&o);
        check(first->superseded == cases[i].superseded && first->state == cases[i].state, "%s", cases[i].name);
        outbox_free(&o);
    }
}

static void a_restore_sends_only_the_end_of_what_was_told(void **state) {
    (void)state;
    outbox o = {0};
    add_about(&o, NOTICE_FIRING, "a")->state = DELIVERY_DELIVERED;
    const delivery *told_end = add_about(&o, NOTICE_RESOLVED, "a");
    const delivery *over = add_about(&o, NOTICE_FIRING, "a");
    const delivery *untold_end = add_about(&o, NOTICE_RESOLVED, "a");
    const delivery *going_on = add_about(&o, NOTICE_FIRING, "b");
    outbox_hold_back(&o);
    outbox_restore_superseded(&o);
    assert_int_equal(told_end->state, DELIVERY_PENDING);
    assert_int_equal(over->state, DELIVERY_CANCELLED);
    assert_int_equal(untold_end->state, DELIVERY_FAILED);
    assert_int_equal(going_on->state, DELIVERY_FAILED);
    outbox_free(&o);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(retries_slow_down_and_end_after_three_days),
        cmocka_unit_test(a_rules_notices_keep_their_order_and_hold_up_no_others),
        cmocka_unit_test(a_full_history_drops_what_is_done_before_what_is_owed),
        cmocka_unit_test(a_failed_notice_loses_what_a_later_one_contradicts),
        cmocka_unit_test(a_restore_sends_only_the_end_of_what_was_told),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
