/* Slices must cover their range exactly, whatever the counts say, or a scan would lose rows or count them twice. */
#include "unit.h"

#include "store/clickhouse/read/time_slices.h"

#define FULL CH_SLICE_ROWS

static void cover_the_range_once(void **state) {
    (void)state;
    static const struct {
        const char *name;
        int64_t from_ns, to_ns;
        ch_time_slice counts[3];
        size_t slices;
        uint64_t rows;
    } cases[] = {
        {"no counts", 5, 900, {{0}}, 1, 0},
        {"an empty range", 900, 5, {{10, 20, 7}}, 0, 0},
        {"few rows", 0, INT64_MAX, {{60, 120, 9}, {0, 60, 4}}, 1, 13},
        {"steady rows", 0, 3000, {{2000, 3000, FULL}, {1000, 2000, FULL}, {0, 1000, FULL}}, 3, 3 * FULL},
        {"a burst", 0, INT64_MAX, {{9000, 9999, 3}, {1000, 9000, 10 * FULL}}, 11, 10 * FULL + 3},
        {"a burst at one time", 0, 100, {{50, 51, 5 * FULL}, {10, 20, 10}}, 2, 5 * FULL + 10},
        {"counts across both edges", 1000, 2000, {{1500, 2500, 2 * FULL}, {0, 1500, 3 * FULL}}, 2, 2 * FULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        error err;
        ch_time_slices s = ch_time_slices_begin(cases[i].from_ns, cases[i].to_ns, NULL);
        for (size_t count = 0; count < COUNT(cases[i].counts); count++)
            ch_time_slices_count(&s, cases[i].counts[count]);
        check_ok(ch_time_slices_end(&s, &err), &err);
        size_t count = BUFFER_COUNT(&s.slices, ch_time_slice);
        check(count == cases[i].slices && s.extent.rows == cases[i].rows, "%s: %zu slices", cases[i].name, count);
        int64_t end_ns = cases[i].to_ns;
        uint64_t rows = 0;
        for (size_t at = 0; at < count; at++) {
            ch_time_slice one = BUFFER_ITEMS(&s.slices, ch_time_slice)[at];
            check(one.to_ns == end_ns && one.from_ns < one.to_ns, "%s: slice %zu is out of place", cases[i].name, at);
            end_ns = one.from_ns;
            rows += one.rows;
        }
        check(rows == cases[i].rows && (count == 0 || end_ns == cases[i].from_ns), "%s: some is left", cases[i].name);
        buffer_free(&s.slices);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(cover_the_range_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
