/* Rows come out as a comparison sort leaves them, those of one time in the order of arrival. */
#include "unit.h"

#include <stdlib.h>

#include "base/random.h"
#include "store/segment/write/sort.h"

#define ROWS_MAX 20000

typedef enum { ANY_TIME, FEW_TIMES, RISING, FALLING, ONE_FAR_OFF, EVER_DENSER, SHAPES } shape;

static int64_t time_of(shape spread, size_t row, rng *random) {
    uint64_t any = rng_next(random) >> 1;
    const uint64_t of_shape[SHAPES] = {
        [ANY_TIME] = any,
        [FEW_TIMES] = any % 5 * 1000000,
        [RISING] = row / 3,
        [FALLING] = INT64_MAX - row / 3,
        [ONE_FAR_OFF] = row == 1 ? INT64_MAX : any % 1000,
        [EVER_DENSER] = any >> rng_next(random) % 63,
    };
    return (int64_t)of_shape[spread];
}

static int by_time_and_arrival(const void *left, const void *right) {
    const row_ref *a = left, *b = right;
    if (a->time_ns != b->time_ns) return a->time_ns < b->time_ns ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static void every_shape_and_size_is_sorted_stably(void **state) {
    (void)state;
    static row_ref rows[ROWS_MAX], spare[ROWS_MAX], expected[ROWS_MAX];
    static const size_t counts[] = {0, 1, 2, 16, 17, 300, 2049, ROWS_MAX};
    rng random = {1};
    for (shape spread = 0; spread < SHAPES; spread++) {
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            for (uint32_t row = 0; row < counts[i]; row++)
                rows[row] = expected[row] = (row_ref){.time_ns = time_of(spread, row, &random), .row = row};
            qsort(expected, counts[i], sizeof *expected, by_time_and_arrival);
            sort_by_time(rows, spare, counts[i]);
            check(memcmp(rows, expected, counts[i] * sizeof *rows) == 0, "shape %d, %zu rows", spread, counts[i]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_shape_and_size_is_sorted_stably)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
