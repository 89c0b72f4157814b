#include "unit.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/random.h"
#include "base/units.h"
#include "codec/otlp/inflate.h"

typedef enum { GZIP, ZLIB, RAW_DEFLATE, ZSTD_SIZED, ZSTD_STREAMED, PACKING_COUNT } packing;

static const otlp_compression encodings[] = {OTLP_GZIP, OTLP_DEFLATE, OTLP_DEFLATE, OTLP_ZSTD, OTLP_ZSTD};

static size_t pack_zstd(bool sized, slice text, void *target, size_t room) {
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, sized);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, target, room, text.ptr, text.len);
    ZSTD_freeCCtx(context);
    return ZSTD_isError(size) ? 0 : size;
}

static size_t pack_deflate(packing how, slice text, void *target, size_t room) {
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    size_t size = (how == GZIP   ? libdeflate_gzip_compress
                   : how == ZLIB ? libdeflate_zlib_compress
                                 : libdeflate_deflate_compress)(compressor, text.ptr, text.len, target, room);
    libdeflate_free_compressor(compressor);
    return size;
}

static void pack(packing how, slice text, buffer *out) {
    size_t room = text.len + text.len / 8 + KIB;
    check(buffer_reserve(out, room), "out of memory");
    char *target = out->data + out->len;
    size_t size =
        how >= ZSTD_SIZED ? pack_zstd(how == ZSTD_SIZED, text, target, room) : pack_deflate(how, text, target, room);
    check(size, "packing %d failed", how);
    out->len += size;
}

/* Random runs of one byte: the longer the runs, the better it compresses. */
static buffer sample(size_t size, size_t run) {
    buffer text = {0};
    rng random = {size};
    check(buffer_extend(&text, size), "out of memory");
    for (size_t i = 0; i < size; i += run) memset(text.data + i, (int)rng_below(&random, 256), MIN(run, size - i));
    return text;
}

typedef struct {
    error err; /* Of kind 0 on success. */
    size_t reserved;
} outcome;

/* Inflates within a budget of `memory` bytes; a success must give `want`. */
static outcome attempt(packing how, slice body, size_t max_bytes, size_t memory, slice want) {
    budget shared;
    budget_init(&shared, "tests", memory);
    account mine = {.from = &shared};
    buffer out = {.account = &mine};
    outcome result = {0};
    if (otlp_inflate(encodings[how], body, max_bytes, &out, &result.err))
        check(slice_equal(buffer_slice(&out), want), "packing %d: wrong contents for %zu bytes", how, want.len);
    result.reserved = mine.held;
    buffer_free(&out);
    budget_destroy(&shared);
    return result;
}

static void check_edges(packing how, slice body, slice text) {
    outcome roomy = attempt(how, body, GIB, GIB, text);
    check(!roomy.err.kind, "packing %d, %zu bytes: %s", how, text.len, roomy.err.message);
    size_t fair = encodings[how] == OTLP_DEFLATE ? MAX(2 * text.len, 8 * body.len) : text.len;
    check(roomy.reserved <= fair + 128 * KIB, "packing %d reserved %zu for %zu", how, roomy.reserved, text.len);
    check(!attempt(how, body, text.len, GIB, text).err.kind, "packing %d refused %zu at the limit", how, text.len);
    if (text.len == 0) return;
    check(attempt(how, body, text.len - 1, GIB, text).err.kind == ERR_LIMIT, "packing %d passed the limit", how);
    if (text.len < KIB) return;
    check(!attempt(how, body, GIB, text.len, text).err.kind, "packing %d refused what the budget holds", how);
    check(attempt(how, body, GIB, text.len - 1, text).err.kind == ERR_LIMIT, "packing %d passed the budget", how);
}

static void round_trips_up_to_the_limits(void **state) {
    (void)state;
    static const size_t sizes[] = {0, 1, 100, 5000, 128 * KIB, 128 * KIB + 1, 700000}, runs[] = {1, 12, 100, MIB};
    for (size_t i = 0; i < COUNT(sizes) * COUNT(runs); i++) {
        buffer text = sample(sizes[i / COUNT(runs)], runs[i % COUNT(runs)]);
        for (packing how = 0; how < PACKING_COUNT; how++) {
            buffer body = {0};
            pack(how, buffer_slice(&text), &body);
            check_edges(how, buffer_slice(&body), buffer_slice(&text));
            buffer_free(&body);
        }
        buffer_free(&text);
    }
}

static void an_empty_body_is_empty(void **state) {
    (void)state;
    for (packing how = 0; how < PACKING_COUNT; how++)
        assert_int_equal(attempt(how, (slice){0}, MIB, MIB, SLICE("")).err.kind, 0);
}

static void joins_members_and_frames(void **state) {
    (void)state;
    static const packing joinable[] = {GZIP, ZSTD_SIZED, ZSTD_STREAMED};
    static const size_t pieces[] = {200000, 0, 1, 99996, 3};
    buffer text = sample(300000, 20);
    for (size_t i = 0; i < COUNT(joinable); i++) {
        buffer body = {0};
        slice rest = buffer_slice(&text);
        for (size_t piece = 0; piece < COUNT(pieces); rest = slice_tail(rest, pieces[piece++])) {
            pack(joinable[i], slice_head(rest, pieces[piece]), &body);
            if (joinable[i] != GZIP) buffer_append(&body, SLICE("\x53\x2A\x4D\x18\x04\0\0\0skip"));
        }
        assert_int_equal(attempt(joinable[i], buffer_slice(&body), text.len, GIB, buffer_slice(&text)).err.kind, 0);
        outcome past = attempt(joinable[i], buffer_slice(&body), text.len - 1, GIB, SLICE(""));
        assert_int_equal(past.err.kind, ERR_LIMIT);
        buffer_free(&body);
    }
    buffer_free(&text);
}

static void refuses_damage_without_reserving_much(void **state) {
    (void)state;
    buffer text = sample(3000, 10);
    for (packing how = 0; how < PACKING_COUNT; how++) {
        buffer body = {0};
        pack(how, buffer_slice(&text), &body);
        buffer_text(&body, "\xFF\xFF\xFF\x03");
        for (size_t size = 1; size <= body.len; size++) {
            outcome result = attempt(how, slice_head(buffer_slice(&body), size), 64 * MIB, GIB, buffer_slice(&text));
            check(result.err.kind == (size == body.len - 4 ? 0 : ERR_INVALID), "packing %d cut at %zu", how, size);
            check(result.reserved <= 128 * KIB, "packing %d cut at %zu reserved %zu", how, size, result.reserved);
        }
        body.len -= 4;
        body.data[body.len / 2] ^= 0x10;
        if (how != RAW_DEFLATE) /* It alone has no checksum. */
            assert_int_equal(attempt(how, buffer_slice(&body), MIB, GIB, SLICE("")).err.kind, ERR_INVALID);
        buffer_free(&body);
    }
    buffer_free(&text);
}

static void a_zstd_header_cannot_claim_memory(void **state) {
    (void)state;
    slice wide_window = SLICE("\x28\xB5\x2F\xFD\x00\xA0\x11\0\0hi"); /* 1 GiB. */
    outcome result = attempt(ZSTD_STREAMED, wide_window, MIB, KIB, SLICE("hi"));
    assert_int_equal(result.err.kind, 0);
    slice false_size = SLICE("\x28\xB5\x2F\xFD\x80\x00\0\0\0\x03\x11\0\0hi"); /* 48 MiB. */
    result = attempt(ZSTD_SIZED, false_size, 64 * MIB, KIB, SLICE(""));
    assert_int_equal(result.err.kind, ERR_INVALID);
}

static void a_bomb_stops_at_the_limit_and_names_it(void **state) {
    (void)state;
    buffer text = sample(8 * MIB, 8 * MIB);
    char limit[UNITS_TEXT_MAX];
    for (packing how = 0; how < PACKING_COUNT; how++) {
        buffer body = {0};
        pack(how, buffer_slice(&text), &body);
        outcome result = attempt(how, buffer_slice(&body), MIB, GIB, SLICE(""));
        assert_int_equal(result.err.kind, ERR_LIMIT);
        assert_non_null(strstr(result.err.message, units_format_size(limit, MIB)));
        assert_true(result.reserved <= MIB);
        buffer_free(&body);
    }
    buffer_free(&text);
}

static void *inflate_each(void *context) {
    const buffer *bodies = context;
    bool ok = true;
    for (packing how = 0; how < PACKING_COUNT; how++) {
        buffer out = {0};
        error err;
        ok &= otlp_inflate(encodings[how], buffer_slice(&bodies[how]), MIB, &out, &err) &&
              slice_equal(buffer_slice(&out), SLICE("hello"));
        buffer_free(&out);
    }
    return ok ? context : NULL;
}

/* LeakSanitizer reports the decompressors of a thread that ended without freeing them. */
static void works_on_many_threads(void **state) {
    (void)state;
    buffer bodies[PACKING_COUNT] = {0};
    pthread_t threads[4];
    for (packing how = 0; how < PACKING_COUNT; how++) pack(how, SLICE("hello"), &bodies[how]);
    for (size_t i = 0; i < COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, inflate_each, bodies), 0);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *result;
        pthread_join(threads[i], &result);
        assert_non_null(result);
    }
    for (packing how = 0; how < PACKING_COUNT; how++) buffer_free(&bodies[how]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_up_to_the_limits),
        cmocka_unit_test(an_empty_body_is_empty),
        cmocka_unit_test(joins_members_and_frames),
        cmocka_unit_test(refuses_damage_without_reserving_much),
        cmocka_unit_test(a_zstd_header_cannot_claim_memory),
        cmocka_unit_test(a_bomb_stops_at_the_limit_and_names_it),
        cmocka_unit_test(works_on_many_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
