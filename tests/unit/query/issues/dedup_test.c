/* The reports of one error in one trace, and how often it was really thrown. */
#include "unit.h"

#include "base/clock.h"
#include "base/random.h"
#include "query/issues/dedup.h"

#define REPORTS_MAX 8
#define TRACES 2000

/* Times are in microseconds. A span's name is its number unless it is given. Errors have numbers, and a report may name
 * another as its root `cause`. */
typedef struct {
    int at, span, parent, start, end, name, reporter, fault, error, cause;
    bool is_log, is_call, lacks_stack;
} report;

#define EVENT(time, own, above, from, to, ...)                                                                         \
    { .at = time, .span = own, .parent = above, .start = from, .end = to, __VA_ARGS__ }
#define LOG(time, own, ...)                                                                                            \
    { .at = time, .span = own, .is_log = true, __VA_ARGS__ }

static const struct {
    const char *name;
    size_t throws;
    report reports[REPORTS_MAX];
} stories[] = {
    {"it passes up",
     1,
     {EVENT(50000, 3, 2, 20000, 50000), EVENT(51000, 2, 1, 10000, 51000), EVENT(52000, 1, 0, 0, 52000)}},
    {"the parent's clock is behind", 1, {EVENT(50000, 2, 1, 10000, 50000), EVENT(49300, 1, 0, 10000, 49300)}},
    {"a span between records nothing", 1, {EVENT(50000, 3, 2, 20000, 50000), EVENT(90000, 1, 0, 0, 90000)}},
    {"in spans of several minutes", 1, {EVENT(200000000, 3, 2, 1000, 200000000), EVENT(300000000, 1, 0, 0, 400000000)}},
    {"it is sent twice", 1, {EVENT(5000, 1, 0, 0, 90000), EVENT(5000, 1, 0, 0, 90000), LOG(6000, 1), LOG(6000, 1)}},
    {"its span is sent again with other times", 1, {EVENT(5000, 1, 0, 0, 9000), EVENT(65000, 1, 0, 60000, 69000)}},
    {"the code records it, and then the SDK", 1, {EVENT(49900, 1, 0, 0, 50000), EVENT(50000, 1, 0, 0, 50000)}},
    {"the same, with a longer traceback",
     1,
     {EVENT(10000, 1, 0, 0, 50000), EVENT(50000, 1, 0, 0, 50000, .reporter = 1)}},
    {"it is logged further out", 1, {EVENT(50000, 2, 1, 10000, 50000), LOG(51000, 1)}},
    {"it is logged further in", 1, {LOG(20000, 2), EVENT(50000, 1, 0, 0, 50000)}},
    {"it is logged at two levels", 1, {LOG(20000, 2), LOG(21000, 1, .reporter = 1)}},
    {"each level logs and records it",
     1,
     {LOG(49000, 2), EVENT(50000, 2, 1, 10000, 50000), LOG(51000, 1), EVENT(52000, 1, 0, 0, 52000)}},
    {"one report lacks the stack", 1, {EVENT(50000, 1, 0, 0, 50000), LOG(49000, 1, .fault = 1, .lacks_stack = true)}},
    {"it is wrapped, and the wrapper is logged without its cause",
     1,
     {EVENT(50000, 2, 1, 10000, 50000, .error = 1), EVENT(52000, 1, 0, 0, 52000, .cause = 1, .fault = 1),
      LOG(51000, 1, .fault = 2, .lacks_stack = true)}},
    {"only the log names the cause", 1, {EVENT(50000, 1, 0, 0, 50000), LOG(49000, 1, .cause = 1, .fault = 1)}},

    {"attempts with two causes, each logged without it",
     2,
     {LOG(19000, 2, .lacks_stack = true), EVENT(20000, 2, 1, 10000, 20000, .cause = 1),
      EVENT(40000, 3, 1, 30000, 40000, .cause = 2), LOG(41000, 3, .lacks_stack = true)}},
    {"a loop in one span", 3, {EVENT(100, 1, 0, 0, 400), EVENT(200, 1, 0, 0, 400), EVENT(300, 1, 0, 0, 400)}},
    {"a retry in one span", 2, {EVENT(10000, 1, 0, 0, 50000), EVENT(50000, 1, 0, 0, 50000)}},
    {"a retry that is logged", 2, {LOG(10000, 1), LOG(20000, 1), EVENT(21000, 1, 0, 0, 21000)}},
    {"attempts, of which the last fails the request",
     2,
     {EVENT(20000, 2, 1, 10000, 20000), EVENT(40000, 3, 1, 30000, 40000), EVENT(41000, 1, 0, 0, 41000)}},
    {"siblings side by side", 2, {EVENT(40000, 2, 1, 20000, 40000), EVENT(50000, 3, 1, 10000, 50000)}},
    {"cousins of one name",
     2,
     {EVENT(40000, 4, 2, 20000, 40000, .name = 9), EVENT(50000, 5, 3, 10000, 50000, .name = 9)}},
    {"cousins that are calls",
     2,
     {EVENT(40000, 4, 2, 20000, 40000), EVENT(50000, 5, 3, 10000, 50000, .is_call = true)}},
    {"two requests in turn", 2, {EVENT(20000, 4, 2, 10000, 20000), EVENT(50000, 5, 3, 30000, 50000)}},
    {"siblings that each log it", 2, {LOG(10000, 2), LOG(20000, 3)}},
    {"a log from before the span began", 2, {LOG(10000, 2), EVENT(50000, 3, 1, 30000, 50000)}},
    {"two faults with one message", 2, {EVENT(50000, 2, 1, 10000, 50000), EVENT(51000, 1, 0, 0, 51000, .fault = 1)}},
};

static compact_report keep(const report *r, uint64_t occurrence) {
    compact_report kept = {
        .occurrence = exception_root_occurrence(occurrence, (uint32_t)r->error),
        .root = r->cause ? (r->cause ^ r->error) & UINT8_MAX : 0,
        .time_ns = DAY_NS + r->at * INT64_C(1000),
        .origin = {.span = (uint32_t)r->span, .reporter = (uint16_t)r->reporter},
        .issue = (uint32_t)r->fault,
        .traits = (r->lacks_stack ? DETAIL_MESSAGE : DETAIL_FULL) | (r->is_call ? EXCEPTION_OF_CALL : 0) |
                  (r->cause ? EXCEPTION_DEPTH_UNIT : 0),
        .from_log = r->is_log,
    };
    if (r->is_log) return kept;
    kept.origin.parent = (uint32_t)r->parent;
    kept.origin.since_start_ms = (uint16_t)MIN((r->at - r->start) / 1000, UINT16_MAX);
    kept.origin.until_end_ms = (uint16_t)MIN((r->end - r->at) / 1000, UINT16_MAX);
    kept.origin.span_name = (uint16_t)(r->name ? r->name : r->span);
    return kept;
}

/* Each story is told in many traces, whose reports come in any order. */
static void each_throw_counts_once(void **state) {
    (void)state;
    static deduplicator dedup;
    dedup_init(&dedup, NULL);
    rng random = {1};
    size_t wrong = 0;
    for (size_t story = 0; story < COUNT(stories); story++) {
        size_t count = 0, kept = 0;
        while (stories[story].reports[count].at) count++;
        for (size_t turn = 0; turn < count; turn++) {
            rng traces = random;
            for (size_t trace = 0; trace < TRACES; trace++) {
                uint64_t occurrence = rng_next(&traces) | 1;
                compact_report *place = dedup_add(&dedup, occurrence);
                assert_non_null(place);
                *place = keep(&stories[story].reports[(trace + turn) % count], occurrence);
            }
        }
        for (size_t bin = 0; bin < DEDUP_BINS; bin++) {
            assert_true(dedup_process_bin(&dedup, bin));
            kept += BUFFER_COUNT(&dedup.kept, compact_report);
        }
        dedup_free(&dedup);
        if (kept == stories[story].throws * TRACES) continue;
        print_error("%s: %zu in %d traces\n", stories[story].name, kept, TRACES);
        wrong++;
    }
    assert_int_equal(wrong, 0);
}

static void the_report_that_tells_most_stands_for_a_throw(void **state) {
    (void)state;
    const report told[] = {EVENT(50000, 3, 2, 20000, 50000, .fault = 1, .lacks_stack = true), LOG(50500, 2),
                           EVENT(51000, 2, 1, 10000, 51000), EVENT(52000, 1, 0, 0, 52000)};
    compact_report reports[COUNT(told)];
    for (size_t i = 0; i < COUNT(told); i++) reports[i] = keep(&told[i], 1);
    buffer scratch = {0};
    assert_int_equal(correlate_reports(reports, COUNT(reports), &scratch), 1);
    assert_int_equal(reports[0].time_ns, keep(&told[2], 1).time_ns);
    buffer_free(&scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_throw_counts_once),
                                       cmocka_unit_test(the_report_that_tells_most_stands_for_a_throw)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
