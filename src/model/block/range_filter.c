#include "model/block/range_filter.h"

#ifdef __x86_64__
#include <immintrin.h>

typedef uint16_t eight_rows __attribute__((vector_size(16)));

/* For each byte, the numbers of its set bits. */
static eight_rows set_bits[256];

__attribute__((constructor)) static void fill_table(void) {
    for (unsigned byte = 0; byte < 256; byte++) {
        for (uint16_t bit = 0, count = 0; bit < 8; bit++) {
            if (byte >> bit & 1) set_bits[byte][count++] = bit;
        }
    }
}

/* NOLINTBEGIN(portability-simd-intrinsics) */
__attribute__((target("avx2"))) static inline unsigned four_outside(const int64_t *numbers, __m256i low, __m256i high) {
    __m256i loaded = _mm256_loadu_si256((const void *)numbers);
    __m256i outside = _mm256_or_si256(_mm256_cmpgt_epi64(low, loaded), _mm256_cmpgt_epi64(loaded, high));
    return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(outside));
}

/* Filters the rows from `first` to before `end`, which are a multiple of eight, and returns how many it kept. */
__attribute__((target("avx2,popcnt"))) static size_t filter_run_avx2(size_t first, size_t end, const int64_t *numbers,
                                                                     integer_range range, bool wanted, uint16_t *out) {
    const __m256i low = _mm256_set1_epi64x(range.low), high = _mm256_set1_epi64x(range.high);
    size_t count = 0;
    for (size_t row = first; row < end; row += 8) {
        unsigned outside = four_outside(numbers + row, low, high) | four_outside(numbers + row + 4, low, high) << 4;
        unsigned kept = wanted ? outside ^ UINT8_MAX : outside;
        eight_rows rows = set_bits[kept] + (uint16_t)row;
        memcpy(out + count, &rows, sizeof rows);
        count += (size_t)__builtin_popcount(kept);
    }
    return count;
}
/* NOLINTEND(portability-simd-intrinsics) */
#endif

row_selection range_filter(row_selection rows, const int64_t *numbers, integer_range range, bool wanted,
                           uint16_t *out) {
    size_t count = 0, done = 0;
#ifdef __x86_64__
    bool is_one_run = rows.count && rows.rows[rows.count - 1] == rows.rows[0] + rows.count - 1;
    if (is_one_run && __builtin_cpu_supports("avx2")) {
        done = rows.count / 8 * 8;
        count = filter_run_avx2(rows.rows[0], rows.rows[0] + done, numbers, range, wanted, out);
    }
#endif
    for (; done < rows.count; done++) {
        uint16_t row = rows.rows[done];
        out[count] = row;
        count += ((numbers[row] >= range.low) & (numbers[row] <= range.high)) == wanted;
    }
    return (row_selection){out, count};
}
