/* Each unpacker that this processor can run gives back what was packed bit by bit. */
#include "unit.h"

#include "base/random.h"
#include "codec/parquet/pages.h"
#include "codec/parquet/unpack.h"

#define ROWS_MAX 200

static void check_deltas(const unpacker *u, unsigned width, rng *random) {
    uint8_t packed[DELTA_MINIBLOCK * 8 + PARQUET_PADDING];
    for (size_t i = 0; i < sizeof packed; i++) packed[i] = (uint8_t)rng_next(random);
    uint64_t least = rng_next(random), expected = rng_next(random), found[DELTA_MINIBLOCK];
    uint64_t last = u->add_deltas((const char *)packed, width, least, expected, found);
    for (size_t i = 0, bit = 0; i < DELTA_MINIBLOCK; i++) {
        expected += least;
        for (unsigned place = 0; place < width; place++, bit++)
            expected += (uint64_t)(packed[bit / 8] >> bit % 8 & 1) << place;
        check(found[i] == expected, "value %zu of %u bits", i, width);
    }
    check(last == expected, "the last value of %u bits", width);
}

static void deltas_of_every_width_add_up(void **state) {
    (void)state;
    rng random = {1};
    for (unsigned width = 0; width <= 64; width++) {
        check_deltas(&unpacker_portable, width, &random);
        check_deltas(unpacker_best(), width, &random);
    }
}

static void check_spreading(const unpacker *u, size_t rows, rng *random) {
    uint64_t present[ROWS_MAX / 64 + 1] = {0};
    uint16_t dense[ROWS_MAX + UNPACK_SPARE_CODES], codes[COUNT(dense)], numbers[COUNT(dense)];
    uint64_t percent = rng_next(random) % 101;
    for (size_t row = 0; row < rows; row++)
        present[row / 64] |= (uint64_t)(rng_next(random) % 100 < percent) << row % 64;
    for (size_t i = 0; i < COUNT(dense); i++) dense[i] = (uint16_t)rng_next(random);
    u->spread_codes(present, rows, dense, codes);
    unpack_row_numbers(present, rows, numbers);
    for (size_t row = 0, count = 0; row < rows; row++) {
        bool is_present = parquet_is_present(present, row);
        check(codes[row] == (is_present ? dense[count++] : 0), "the code of row %zu of %zu", row, rows);
        check(numbers[row] == (is_present ? count : 0), "the number of row %zu of %zu", row, rows);
    }
}

static void codes_go_to_the_rows_that_have_values(void **state) {
    (void)state;
    rng random = {2};
    for (size_t rows = 1; rows <= ROWS_MAX; rows++) {
        check_spreading(&unpacker_portable, rows, &random);
        check_spreading(unpacker_best(), rows, &random);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(deltas_of_every_width_add_up),
                                       cmocka_unit_test(codes_go_to_the_rows_that_have_values)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
