#include "base/clock.h"
#include "base/random.h"
#include "ingest/gate.h"
#include "unit.h"

#define LIMIT 1000

typedef struct {
    gate_ticket ticket;
    error_kind failure;
} body;

typedef struct {
    uv_loop_t loop;
    gate gate;
    body bodies[40];
} scene;

static void on_decided(gate_ticket *ticket, const error *failure) {
    if (failure) CONTAINER_OF(ticket, body, ticket)->failure = failure->kind;
}

static void open_scene(scene *s, int64_t max_wait_ns) {
    *s = (scene){0};
    uv_loop_init(&s->loop);
    gate_open(&s->gate, &s->loop, LIMIT, max_wait_ns);
    for (size_t i = 0; i < COUNT(s->bodies); i++) gate_enter(&s->gate, &s->bodies[i].ticket, on_decided);
}

static void close_scene(scene *s) {
    for (size_t i = 0; i < COUNT(s->bodies); i++) gate_leave(&s->gate, &s->bodies[i].ticket);
    assert_int_equal(s->gate.partial_bytes, 0);
    gate_close(&s->gate);
    uv_run(&s->loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&s->loop), 0);
}

/* Whether it was admitted at once. */
static bool ask(scene *s, size_t i, size_t capacity, bool whole) {
    gate_ask(&s->gate, &s->bodies[i].ticket, capacity, whole);
    return s->bodies[i].ticket.body.capacity == capacity;
}

static void leave(scene *s, size_t i) { gate_leave(&s->gate, &s->bodies[i].ticket); }
static size_t capacity_of(const scene *s, size_t i) { return s->bodies[i].ticket.body.capacity; }

static void admits_in_order_of_arrival(void **state) {
    (void)state;
    scene s;
    open_scene(&s, HOUR_NS);
    assert_true(ask(&s, 0, 900, true));
    assert_false(ask(&s, 2, 600, true));
    assert_false(ask(&s, 3, 10, true)); /* It would fit, but must not starve the one before it. */
    assert_false(ask(&s, 1, 500, true));
    leave(&s, 0);
    assert_int_equal(capacity_of(&s, 1), 500);
    assert_int_equal(capacity_of(&s, 2) + capacity_of(&s, 3), 0);
    leave(&s, 2); /* While it waits. */
    assert_int_equal(capacity_of(&s, 3), 10);
    close_scene(&s);
}

static void refuses_what_can_never_fit(void **state) {
    (void)state;
    scene s;
    open_scene(&s, HOUR_NS);
    assert_false(ask(&s, 0, LIMIT + 1, true));
    assert_int_equal(s.bodies[0].failure, ERR_LIMIT);
    assert_true(ask(&s, 1, LIMIT, true));
    close_scene(&s);
}

static void the_wait_runs_out_and_is_not_renewed(void **state) {
    (void)state;
    scene s;
    open_scene(&s, 10 * MILLISECOND_NS);
    assert_true(ask(&s, 0, LIMIT, true));
    assert_false(ask(&s, 1, 1, true));
    uv_run(&s.loop, UV_RUN_DEFAULT);
    assert_int_equal(s.bodies[1].failure, ERR_BUSY);
    assert_false(ask(&s, 1, 1, true));
    assert_false(s.bodies[1].ticket.waiting);
    close_scene(&s);
}

static void what_fits_is_admitted_without_a_wait(void **state) {
    (void)state;
    scene s;
    open_scene(&s, 0);
    assert_true(ask(&s, 0, 600, true));
    assert_false(ask(&s, 1, 600, true));
    assert_int_equal(s.bodies[1].failure, ERR_BUSY);
    close_scene(&s);
}

static void a_stalled_leader_does_not_hold_up_small_bodies(void **state) {
    (void)state;
    scene s;
    open_scene(&s, HOUR_NS);
    assert_true(ask(&s, 0, 400, false));
    assert_true(ask(&s, 1, 200, false));
    assert_false(ask(&s, 2, 200, false));
    assert_true(ask(&s, 3, 300, true));
    gate_complete(&s.gate, &s.bodies[1].ticket);
    leave(&s, 3);
    assert_int_equal(capacity_of(&s, 2), 200);
    close_scene(&s);
}

static void growing_bodies_never_all_wait_for_each_other(void **state) {
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        rng random = {seed};
        scene s;
        open_scene(&s, HOUR_NS);
        size_t sizes[COUNT(s.bodies)], left = COUNT(sizes);
        for (size_t i = 0; i < COUNT(sizes); i++) sizes[i] = 1 + rng_below(&random, LIMIT / 2);
        while (left) {
            size_t i = rng_below(&random, COUNT(sizes)), tries = 0;
            for (; sizes[i] == 0 || s.bodies[i].ticket.waiting; i = (i + 1) % COUNT(sizes))
                check(++tries <= COUNT(sizes), "seed %d: every body waits", (int)seed);
            size_t next = MIN(2 * capacity_of(&s, i) + 20, sizes[i]);
            if (capacity_of(&s, i) < sizes[i]) {
                ask(&s, i, next, next == sizes[i]);
            } else {
                leave(&s, i);
                sizes[i] = 0;
                left--;
            }
            assert_int_equal(s.bodies[i].failure, 0);
        }
        close_scene(&s);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(admits_in_order_of_arrival),
        cmocka_unit_test(refuses_what_can_never_fit),
        cmocka_unit_test(the_wait_runs_out_and_is_not_renewed),
        cmocka_unit_test(what_fits_is_admitted_without_a_wait),
        cmocka_unit_test(a_stalled_leader_does_not_hold_up_small_bodies),
        cmocka_unit_test(growing_bodies_never_all_wait_for_each_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
