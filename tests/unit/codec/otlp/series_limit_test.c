#include "unit.h"

#include "codec/otlp/otlp.h"
#include "wire.h"

#define START_NS (20000 * DAY_NS)

typedef struct {
    budget memory;
    series_limit *limit;
    otlp_cache cache;
    otlp_result result;
} stage;

static void stage_open(stage *s, size_t memory_bytes, series_bounds bounds) {
    *s = (stage){0};
    budget_init(&s->memory, "rows", memory_bytes);
    s->limit = series_limit_create(bounds, &s->memory);
}

static void stage_close(stage *s) {
    otlp_cache_clear(&s->cache);
    series_limit_destroy(s->limit);
    assert_int_equal(budget_used(&s->memory), 0);
    budget_destroy(&s->memory);
}

/* Sends a point for each of `count` series of a metric, and returns how many were kept. */
static size_t offer(stage *s, project_id owner, int64_t after_ns, const char *name, int first, int count) {
    buffer points = {0}, request = {0};
    for (int i = first; i < first + count; i++) buffer_printf(&points, "1{3q5 4d1 7{1'k' 2{3v%d}}} ", i);
    wire_put(&request, "1{2{2{1'%s' 5{%s}}}}", name, buffer_c_string(&points));
    otlp_payload payload = {
        .signal = SIGNAL_METRICS, .project = owner, .received_ns = START_NS + after_ns, .body = buffer_slice(&request)};
    otlp_options options = {.max_inflated_bytes = GIB,
                            .newest_ns = INT64_MAX,
                            .row_memory = &s->memory,
                            .cache = &s->cache,
                            .series_limit = s->limit};
    error err;
    check_ok(otlp_decode(&payload, &options, &s->result, &err), &err);
    size_t kept = s->result.rows->count;
    assert_int_equal(s->result.refused[OTLP_TOO_MANY_SERIES], (size_t)count - kept);
    batch_release(s->result.rows);
    buffer_free(&points);
    buffer_free(&request);
    return kept;
}

static void silent_series_make_room_and_active_ones_stay(void **state) {
    (void)state;
    stage s;
    stage_open(&s, 64 * MIB, (series_bounds){1000, 600});
    assert_int_equal(offer(&s, 0, 0, "steady", 0, 400), 400);
    assert_int_equal(offer(&s, 0, 0, "burst", 0, 700), 600);
    for (int64_t after_ns = 0; after_ns <= SERIES_SILENCE_NS; after_ns += MINUTE_NS) {
        assert_int_equal(offer(&s, 0, after_ns, "burst", 1000, 1), 0);
        assert_int_equal(offer(&s, 0, after_ns, "steady", 0, 401), 400);
    }
    int64_t later_ns = SERIES_SILENCE_NS + SERIES_PERIOD_NS;
    assert_int_equal(offer(&s, 0, later_ns, "burst", 1000, 700), 600);
    assert_int_equal(offer(&s, 0, later_ns, "burst", 0, 600), 0);
    assert_int_equal(offer(&s, 0, later_ns, "steady", 0, 400), 400);
    stage_close(&s);
}

static void each_project_has_its_own(void **state) {
    (void)state;
    stage s;
    stage_open(&s, 64 * MIB, (series_bounds){10, SIZE_MAX});
    assert_int_equal(offer(&s, 1, 0, "m", 0, 10), 10);
    assert_int_equal(offer(&s, 2, 0, "m", 100, 10), 10);
    assert_int_equal(offer(&s, 2, 0, "m", 0, 10), 0); /* Though the decoder's dictionary has them as admitted. */
    assert_int_equal(offer(&s, 1, 0, "m", 0, 10), 10);
    stage_close(&s);
}

static void memory_bounds_all_projects_together(void **state) {
    (void)state;
    stage s;
    stage_open(&s, 4 * MIB, (series_bounds){SIZE_MAX, SIZE_MAX});
    size_t kept = 0;
    for (int i = 0; i < 30; i++) kept += offer(&s, i % 3, 0, "m", i * 1000, 1000);
    assert_in_range(kept, 20000, 22000);
    check(strstr(s.result.message, "--memory-limit"), "%s", s.result.message);
    otlp_cache_clear(&s.cache);
    assert_in_range(budget_used(&s.memory), kept, 4 * MIB / 8);
    assert_int_equal(offer(&s, 7, 2 * SERIES_SILENCE_NS, "m", 0, 1000), 1000);
    otlp_cache_clear(&s.cache);
    assert_in_range(budget_used(&s.memory), 1000, 64 * KIB);
    stage_close(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(silent_series_make_room_and_active_ones_stay),
        cmocka_unit_test(each_project_has_its_own),
        cmocka_unit_test(memory_bounds_all_projects_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
