#include "base/needle.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define WINDOW_BYTES 64
#define SAMPLED_PIECES 64

typedef uint8_t unsigned_lanes __attribute__((vector_size(LANES)));

static inline unsigned_lanes load_unsigned(const void *bytes) { return (unsigned_lanes)lanes_load(bytes); }

/* ---- Classes and needles ---- */

static byte_class range_around(slice members, uint8_t blind) {
    uint8_t low = UINT8_MAX, high = 0;
    for (size_t i = 0; i < members.len; i++) {
        uint8_t byte = (uint8_t)members.ptr[i] | blind;
        low = MIN(low, byte);
        high = MAX(high, byte);
    }
    return (byte_class){.blind = blind, .low = low, .span = (uint8_t)(high - low)};
}

byte_class byte_class_around(slice members) {
    assert(members.len > 0);
    uint8_t differing = 0;
    for (size_t i = 0; i < members.len; i++) differing |= (uint8_t)(members.ptr[i] ^ members.ptr[0]);
    const uint8_t blinds[] = {'a' - 'A', differing};
    byte_class best = range_around(members, 0);
    for (size_t i = 0; i < COUNT(blinds); i++) {
        byte_class other = range_around(members, blinds[i]);
        if (byte_class_size(other) < byte_class_size(best)) best = other;
    }
    return best;
}

void needle_append(needle *n, byte_class c) {
    assert(n->length < NEEDLE_LENGTH_MAX);
    n->blind[n->length] = c.blind;
    n->low[n->length] = c.low;
    n->span[n->length] = c.span;
    n->length++;
}

void needle_extend(needle *n, const needle *tail) {
    for (size_t place = 0; place < tail->length; place++) needle_append(n, needle_class(tail, place));
}

needle needle_of(slice bytes) {
    needle n = {0};
    for (size_t i = 0; i < bytes.len; i++) needle_append(&n, (byte_class){.low = (uint8_t)bytes.ptr[i]});
    return n;
}

bool needle_takes(const needle *n, size_t first, slice bytes) {
    for (size_t i = 0; i < bytes.len; i++) {
        if (!byte_class_has(needle_class(n, first + i), bytes.ptr[i])) return false;
    }
    return true;
}

unsigned needle_places_taking(const needle *n, char byte) {
    lanes takes = (lanes)((load_unsigned(n->blind) | (uint8_t)byte) - load_unsigned(n->low) <= load_unsigned(n->span));
    return lanes_bits(takes) & ((1U << n->length) - 1);
}

/* ---- Probing. Each probe_ function does the same, with vectors of its own. ----
 *
 * It lists the windows of the text in which the probes fit at some offset. It writes every
 * window and moves on only past those that stay, so it has no branch to mispredict. */

/* Each probe has the text from its own place on. */
typedef struct {
    const char *texts[NEEDLE_PROBES];
    byte_class classes[NEEDLE_PROBES];
} probe_set;

typedef struct {
    size_t count;
    uint64_t fits[NEEDLE_STRETCH_BYTES / WINDOW_BYTES]; /* A bit for each offset of the window. */
    uint16_t starts[NEEDLE_STRETCH_BYTES / WINDOW_BYTES];
} window_list;

static inline size_t list_window(window_list *out, size_t count, size_t start, uint64_t fits) {
    out->fits[count] = fits;
    out->starts[count] = (uint16_t)start;
    return count + (fits != 0);
}

static inline lanes lanes_in_class(const char *text, byte_class c) {
    return (lanes)((load_unsigned(text) | c.blind) - c.low <= c.span);
}

static void probe_basic(probe_set p, size_t offsets, window_list *out) {
    size_t count = 0;
    for (size_t start = 0; start < offsets; start += WINDOW_BYTES) {
        uint64_t fits = 0;
#pragma GCC unroll 4
        for (size_t part = 0; part < WINDOW_BYTES; part += LANES) {
            size_t at = start + part;
            lanes all = lanes_in_class(p.texts[0] + at, p.classes[0]) & lanes_in_class(p.texts[1] + at, p.classes[1]) &
                        lanes_in_class(p.texts[2] + at, p.classes[2]);
            fits |= (uint64_t)lanes_bits(all) << part;
        }
        count = list_window(out, count, start, fits);
    }
    out->count = count;
}

#ifdef __x86_64__
/* NOLINTBEGIN(portability-simd-intrinsics): probe_basic is the portable form. */

/* AVX2 compares only signed bytes, so this moves the class to the bottom of their range. */
__attribute__((target("avx2"))) static inline __m256i outside_class_avx2(const char *text, byte_class c) {
    __m256i bytes = _mm256_or_si256(_mm256_loadu_si256((const void *)text), _mm256_set1_epi8((char)c.blind));
    __m256i moved = _mm256_add_epi8(bytes, _mm256_set1_epi8((char)(0x80 - c.low)));
    return _mm256_cmpgt_epi8(moved, _mm256_set1_epi8((char)(0x80 + c.span)));
}

__attribute__((target("avx2"))) static void probe_avx2(probe_set p, size_t offsets, window_list *out) {
    size_t count = 0;
    for (size_t start = 0; start < offsets; start += WINDOW_BYTES) {
        uint64_t misfits = 0;
#pragma GCC unroll 2
        for (size_t part = 0; part < WINDOW_BYTES; part += sizeof(__m256i)) {
            size_t at = start + part;
            __m256i any = outside_class_avx2(p.texts[0] + at, p.classes[0]) |
                          outside_class_avx2(p.texts[1] + at, p.classes[1]) |
                          outside_class_avx2(p.texts[2] + at, p.classes[2]);
            misfits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(any) << part;
        }
        count = list_window(out, count, start, ~misfits);
    }
    out->count = count;
}

__attribute__((target("avx512bw"))) static inline uint64_t in_class_avx512(uint64_t among, const char *text,
                                                                           byte_class c) {
    __m512i bytes = _mm512_or_si512(_mm512_loadu_si512(text), _mm512_set1_epi8((char)c.blind));
    __m512i moved = _mm512_sub_epi8(bytes, _mm512_set1_epi8((char)c.low));
    return _mm512_mask_cmple_epu8_mask(among, moved, _mm512_set1_epi8((char)c.span));
}

__attribute__((target("avx512bw"))) static void probe_avx512(probe_set p, size_t offsets, window_list *out) {
    size_t count = 0;
    for (size_t start = 0; start < offsets; start += WINDOW_BYTES) {
        uint64_t fits = in_class_avx512(UINT64_MAX, p.texts[0] + start, p.classes[0]);
        fits = in_class_avx512(fits, p.texts[1] + start, p.classes[1]);
        fits = in_class_avx512(fits, p.texts[2] + start, p.classes[2]);
        count = list_window(out, count, start, fits);
    }
    out->count = count;
}

/* NOLINTEND(portability-simd-intrinsics) */
#endif

bool needle_can_use(vector_kind vectors) {
#ifdef __x86_64__
    if (vectors == VECTORS_AVX2) return __builtin_cpu_supports("avx2");
    /* The processors that slow down for wide vectors are those from before VBMI. */
    if (vectors == VECTORS_AVX512) return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi");
#endif
    return vectors == VECTORS_BASIC;
}

static void probe(const needle_search *s, const char *text, size_t offsets, window_list *out) {
    probe_set p;
    for (size_t i = 0; i < NEEDLE_PROBES; i++) {
        p.texts[i] = text + s->probes[i];
        p.classes[i] = needle_class(&s->sought, s->probes[i]);
    }
    switch (s->vectors) {
#ifdef __x86_64__
    case VECTORS_AVX2: probe_avx2(p, offsets, out); break;
    case VECTORS_AVX512: probe_avx512(p, offsets, out); break;
#endif
    default: probe_basic(p, offsets, out);
    }
}

/* ---- Searching ---- */

/* A bit for each of the sampled offsets of a text. */
typedef struct {
    uint64_t bits[SAMPLED_PIECES * LANES / 64];
} sample_set;

/* Marks the offsets at which a place of the needle fits, in pieces from all over the text. */
static sample_set sample_place(const needle *n, size_t place, slice text) {
    sample_set fits = {0};
    byte_class c = needle_class(n, place);
    size_t stride = MAX(text.len / SAMPLED_PIECES, LANES);
    for (size_t i = 0; i < SAMPLED_PIECES && i * stride < text.len; i++)
        fits.bits[i * LANES / 64] |= (uint64_t)lanes_bits(lanes_in_class(text.ptr + i * stride + place, c))
                                     << i * LANES % 64;
    return fits;
}

static size_t count_common(const sample_set *a, const sample_set *b) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT(a->bits); i++) count += (size_t)__builtin_popcountll(a->bits[i] & b->bits[i]);
    return count;
}

/* Each probe is the place that fits least often where those before it do, since neighbours tend to fit together. Of
 * such places it is the one that is rarest by itself. */
static void choose_probes(needle_search *s, slice text) {
    sample_set fits[NEEDLE_LENGTH_MAX], left;
    size_t alone[NEEDLE_LENGTH_MAX];
    memset(&left, UINT8_MAX, sizeof left);
    for (size_t place = 0; place < s->sought.length; place++) {
        fits[place] = sample_place(&s->sought, place, text);
        alone[place] = count_common(&fits[place], &left);
    }
    for (size_t i = 0, chosen = 0; i < NEEDLE_PROBES; i++) {
        size_t least = SIZE_MAX;
        for (uint8_t place = 0; place < s->sought.length; place++) {
            size_t cost = count_common(&fits[place], &left) * SAMPLED_PIECES * LANES + alone[place];
            if (cost >= least || chosen >> place & 1) continue;
            least = cost;
            s->probes[i] = place;
        }
        chosen |= (size_t)1 << s->probes[i];
        for (size_t j = 0; j < COUNT(left.bits); j++) left.bits[j] &= fits[s->probes[i]].bits[j];
    }
}

void needle_search_init(needle_search *s, const needle *sought, slice text) {
    assert(sought->length > 0);
    *s = (needle_search){.sought = *sought, .vectors = VECTORS_BASIC};
    if (needle_can_use(VECTORS_AVX2)) s->vectors = VECTORS_AVX2;
    if (needle_can_use(VECTORS_AVX512)) s->vectors = VECTORS_AVX512;
    if (sought->length > NEEDLE_PROBES) {
        choose_probes(s, text);
    } else {
        for (uint8_t place = 0; place < sought->length; place++) s->probes[place] = place;
    }
}

size_t needle_find(const needle_search *s, slice text, size_t from, size_t count, uint16_t *found) {
    assert(count <= NEEDLE_STRETCH_BYTES);
    const needle *n = &s->sought;
    if (from + n->length > text.len) return 0;
    size_t offsets = MIN(count, text.len - n->length - from + 1);
    const char *stretch = text.ptr + from;
    window_list windows;
    probe(s, stretch, offsets, &windows);
    if (windows.count && offsets - windows.starts[windows.count - 1] < WINDOW_BYTES)
        windows.fits[windows.count - 1] &= (UINT64_C(1) << offsets % WINDOW_BYTES) - 1;

    unsigned_lanes blind = load_unsigned(n->blind), low = load_unsigned(n->low), span = load_unsigned(n->span);
    size_t found_count = 0, length = n->length;
    for (size_t i = 0; i < windows.count; i++) {
        for (uint64_t fits = windows.fits[i]; fits; fits &= fits - 1) {
            size_t at = windows.starts[i] + (size_t)__builtin_ctzll(fits);
            found[found_count] = (uint16_t)at;
            found_count += lanes_first((lanes)((load_unsigned(stretch + at) | blind) - low > span)) >= length;
        }
    }
    return found_count;
}
