#include "codec/parquet/unpack.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "codec/parquet/bits.h"
#include "codec/parquet/format.h"

/* One load of 8 bytes holds a number of this many bits, wherever in a byte that starts. */
#define LOADED_BITS_MAX 57

typedef uint16_t eight_codes __attribute__((vector_size(16)));

/* For each byte of presence bits: the place of each set bit among the set ones, from 1, and how many those are. */
static eight_codes ranks[256];
static uint8_t bit_counts[256];

__attribute__((constructor)) static void fill_tables(void) {
    for (unsigned byte = 0; byte < 256; byte++) {
        for (unsigned bit = 0; bit < 8; bit++) ranks[byte][bit] = byte >> bit & 1 ? ++bit_counts[byte] : 0;
    }
}

/* ---- For any processor ---- */

void unpack_row_numbers(const uint64_t *present, size_t rows, uint16_t *out) {
    const uint8_t *bytes = (const uint8_t *)present;
    uint16_t before = 0;
    for (size_t i = 0; i * 8 < rows; i++) {
        eight_codes own = ranks[bytes[i]];
        eight_codes codes = (own + before) & (eight_codes)(own != 0);
        memcpy(out + i * 8, &codes, sizeof codes);
        before = (uint16_t)(before + bit_counts[bytes[i]]);
    }
}

static void spread_codes(const uint64_t *present, size_t rows, const uint16_t *dense, uint16_t *out) {
    memset(out, 0, rows * sizeof *out);
    for (size_t first = 0; first < rows; first += 64) {
        for (uint64_t bits = present[first / 64]; bits; bits &= bits - 1)
            out[first + (size_t)__builtin_ctzll(bits)] = *dense++;
    }
}

static uint64_t add_deltas(const char *packed, unsigned width, uint64_t least, uint64_t last, uint64_t *out) {
    uint64_t mask = low_bits(width);
    if (UNLIKELY(width > LOADED_BITS_MAX)) {
        for (size_t i = 0, bit = 0; i < DELTA_MINIBLOCK; i++, bit += width) {
            uint64_t high = load_word(packed + bit / 8 + 8) << 1 << (63 - bit % 8);
            last += ((load_word(packed + bit / 8) >> bit % 8 | high) & mask) + least;
            out[i] = last;
        }
        return last;
    }
#pragma GCC unroll 8
    for (size_t i = 0, bit = 0; i < DELTA_MINIBLOCK; i++, bit += width) {
        last += (load_word(packed + bit / 8) >> bit % 8 & mask) + least;
        out[i] = last;
    }
    return last;
}

const unpacker unpacker_portable = {.add_deltas = add_deltas, .spread_codes = spread_codes};

/* ---- AVX2 ---- */

#ifdef __x86_64__
/* NOLINTBEGIN(portability-simd-intrinsics) */
#define AVX2 __attribute__((target("avx2")))

/* A rank becomes the numbers of its code's two bytes. A rank of 0 becomes negative ones, for which a shuffle gives 0.
 */
AVX2 static void spread_codes_avx2(const uint64_t *present, size_t rows, const uint16_t *dense, uint16_t *out) {
    const uint8_t *bytes = (const uint8_t *)present;
    for (size_t i = 0; i * 8 < rows; i++) {
        eight_codes places = (ranks[bytes[i]] - 1) * 0x0202 + 0x0100;
        __m128i codes = _mm_shuffle_epi8(_mm_loadu_si128((const void *)dense), (__m128i)places);
        _mm_storeu_si128((void *)(out + i * 8), codes);
        dense += bit_counts[bytes[i]];
    }
}

/* How to take four numbers out of packed bytes. Each half of a vector is loaded from where its first number starts. */
typedef struct {
    __m256i bytes, shifts;
    size_t low, high;
} four_numbers;

AVX2 static inline four_numbers plan_four(unsigned first, unsigned width) {
    const __m256i spread_low_byte = _mm256_setr_epi64x(0, 0x0808080808080808, 0, 0x0808080808080808);
    __m256i places = _mm256_setr_epi64x(first, first + 1, first + 2, first + 3);
    __m256i bits = _mm256_mul_epu32(places, _mm256_set1_epi64x(width));
    __m256i starts = _mm256_srli_epi64(bits, 3);
    starts = _mm256_sub_epi64(starts, _mm256_unpacklo_epi64(starts, starts));
    return (four_numbers){
        .bytes = _mm256_add_epi8(_mm256_shuffle_epi8(starts, spread_low_byte), _mm256_set1_epi64x(0x0706050403020100)),
        .shifts = _mm256_and_si256(bits, _mm256_set1_epi64x(7)),
        .low = first * width / 8,
        .high = (first + 2) * width / 8};
}

AVX2 static inline __m256i take_four(const char *packed, const four_numbers *plan) {
    __m256i loaded = _mm256_loadu2_m128i((const void *)(packed + plan->high), (const void *)(packed + plan->low));
    return _mm256_srlv_epi64(_mm256_shuffle_epi8(loaded, plan->bytes), plan->shifts);
}

AVX2 static inline __m256i running_sums(__m256i numbers) {
    numbers = _mm256_add_epi64(numbers, _mm256_slli_si256(numbers, 8));
    __m256i low_sum = _mm256_blend_epi32(_mm256_setzero_si256(), _mm256_permute4x64_epi64(numbers, 0x55), 0xF0);
    return _mm256_add_epi64(numbers, low_sum);
}

/* Eight numbers are whole bytes, so two plans serve for all of them. */
AVX2 static uint64_t add_deltas_avx2(const char *packed, unsigned width, uint64_t least, uint64_t last, uint64_t *out) {
    if (UNLIKELY(width > LOADED_BITS_MAX)) return add_deltas(packed, width, least, last, out);
    const four_numbers plans[] = {plan_four(0, width), plan_four(4, width)};
    const __m256i mask = _mm256_set1_epi64x((int64_t)low_bits(width)), bias = _mm256_set1_epi64x((int64_t)least);
    __m256i before = _mm256_set1_epi64x((int64_t)last);
#pragma GCC unroll 8
    for (size_t i = 0; i < DELTA_MINIBLOCK / 4; i++) {
        __m256i deltas = _mm256_and_si256(take_four(packed + i / 2 * width, &plans[i % 2]), mask);
        __m256i sums = running_sums(_mm256_add_epi64(deltas, bias));
        _mm256_storeu_si256((void *)(out + i * 4), _mm256_add_epi64(sums, before));
        before = _mm256_add_epi64(before, _mm256_permute4x64_epi64(sums, 0xFF));
    }
    return (uint64_t)_mm256_extract_epi64(before, 0);
}

/* NOLINTEND(portability-simd-intrinsics) */
#endif

const unpacker *unpacker_best(void) {
#ifdef __x86_64__
    static const unpacker with_avx2 = {.add_deltas = add_deltas_avx2, .spread_codes = spread_codes_avx2};
    if (__builtin_cpu_supports("avx2")) return &with_avx2;
#endif
    return &unpacker_portable;
}
