#include "query/traces/breakdown.h"

#include <math.h>

#include "base/random.h"
#include "list_engine.h"
#include "unit.h"

static const slice run = SLICE_INIT("run"), step = SLICE_INIT("step"), rare = SLICE_INIT("rare");

static record *add_run(list_engine *l, uint64_t number, int64_t duration_ns) {
    record sender = list_engine_trace(number);
    record *span = list_engine_add(l, &sender, WEB, KIND_CONSUMER, SIZE_MAX);
    span->entry = &run;
    span->duration_ns = duration_ns;
    return span;
}

static void add_child(list_engine *l, const record *parent, const slice *name, int64_t after_ns, int64_t duration_ns) {
    record *span = list_engine_add(l, parent, WEB, KIND_INTERNAL, SIZE_MAX);
    span->text = name;
    span->time_ns += after_ns;
    span->duration_ns = duration_ns;
}

static breakdown break_down(list_engine *l) {
    breakdown found;
    error err;
    check_ok(query_breakdown(&l->query, ROLE_TASK, 10, &found, &err), &err);
    double sum_ns = 0;
    for (size_t i = 0; i < found.count; i++) sum_ns += found.parts[i].self_ns;
    check(fabs(sum_ns / found.mean_ns - 1) < 1e-12, "the parts add up to %f, not %f", sum_ns, found.mean_ns);
    return found;
}

/* A part that no drawn request had has no time, and the least of the margins. */
static breakdown_part part_named(const breakdown *found, slice name) {
    breakdown_part absent = {.margin_ns = INFINITY};
    for (size_t i = 0; i < found->count; i++) {
        if (slice_equal(found->parts[i].name, name)) return found->parts[i];
        absent.margin_ns = MIN(absent.margin_ns, found->parts[i].margin_ns);
    }
    return absent;
}

/* Durations have a long tail. One part takes nearly all of two requests in five, and another of one in a hundred. */
static void test_margins_cover_the_truth(void **state) {
    (void)state;
    enum { TRIALS = 60, REQUESTS = 1200 };
    const slice *const names[] = {&step, &rare};
    size_t covered[2] = {0};
    rng r = {1};
    for (uint64_t trial = 0; trial < TRIALS; trial++) {
        list_engine l;
        list_engine_init(&l, 2 * (size_t)REQUESTS, 64 * MIB);
        double truth_ns[2] = {0};
        for (uint64_t i = 0; i < REQUESTS; i++) {
            int64_t duration_ns = (int64_t)(1e6 / pow(1 - rng_unit(&r), 0.4));
            const record *request = add_run(&l, trial * REQUESTS + i, duration_ns);
            uint64_t percent = rng_below(&r, 100);
            if (percent > 40) continue;
            add_child(&l, request, names[percent == 40], 0, duration_ns - 1000);
            truth_ns[percent == 40] += (double)(duration_ns - 1000) / REQUESTS;
        }
        breakdown found = break_down(&l);
        for (size_t i = 0; i < COUNT(names); i++) {
            breakdown_part part = part_named(&found, *names[i]);
            covered[i] += fabs(part.self_ns - truth_ns[i]) <= part.margin_ns;
            check(part.margin_ns < 0.08 * found.mean_ns, "a margin of %f says too little", part.margin_ns);
        }
        list_engine_free(&l);
    }
    for (size_t i = 0; i < COUNT(names); i++) {
        check((double)covered[i] >= BREAKDOWN_CONFIDENCE * TRIALS, "%.*s: %zu of %d margins cover the truth",
              SLICE_ARGS(*names[i]), covered[i], TRIALS);
    }
}

/* With this memory about 5,000 spans can be kept at once. */
static void test_traces_that_do_not_fit(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t runs, steps;
        bool is_cut;
    } cases[] = {
        {.name = "each fits by itself", .runs = 6, .steps = 2000},
        {.name = "each is too large", .runs = 2, .steps = 8000, .is_cut = true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        int64_t steps = cases[i].steps;
        list_engine l;
        list_engine_init(&l, 20000, 2 * MIB);
        for (int64_t number = 0; number < cases[i].runs; number++) {
            const record *request = add_run(&l, (uint64_t)number, steps * MILLISECOND_NS);
            for (int64_t ms = steps - 1; ms >= 0; ms--)
                add_child(&l, request, ms ? &step : &rare, ms * MILLISECOND_NS, MILLISECOND_NS);
        }
        breakdown found = break_down(&l);
        double calls = part_named(&found, step).calls;
        check(l.query.traces_too_large == cases[i].is_cut, "%s: the reply does not say what happened", cases[i].name);
        check(part_named(&found, rare).calls == 1, "%s: the first span is missing", cases[i].name);
        check(cases[i].is_cut ? calls > 1000 : calls == (double)steps - 1, "%s: %f steps", cases[i].name, calls);
        list_engine_free(&l);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_margins_cover_the_truth),
                                       cmocka_unit_test(test_traces_that_do_not_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
