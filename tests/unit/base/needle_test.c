#include "base/needle.h"

#include <stdlib.h>

#include "base/random.h"
#include "unit.h"

static void classes_hold_their_members(void **state) {
    (void)state;
    static const struct {
        slice members;
        unsigned size;
    } cases[] = {{SLICE_INIT("a"), 1},  {SLICE_INIT("aA"), 2},   {SLICE_INIT("0123456789"), 10},
                 {SLICE_INIT("ue"), 2}, {SLICE_INIT("abAB"), 4}, {SLICE_INIT("\0\xFF"), 256}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        byte_class c = byte_class_around(cases[i].members);
        assert_int_equal(byte_class_size(c), cases[i].size);
        for (size_t j = 0; j < cases[i].members.len; j++) assert_true(byte_class_has(c, cases[i].members.ptr[j]));
    }
}

static void check_stretch(const needle_search *s, slice text, size_t from, size_t count) {
    static uint16_t found[NEEDLE_STRETCH_BYTES + 1];
    size_t found_count = needle_find(s, text, from, count, found), next = 0, length = s->sought.length;
    for (size_t at = from; at < from + count && at + length <= text.len; at++) {
        if (!needle_takes(&s->sought, 0, (slice){text.ptr + at, length})) continue;
        check(next < found_count && found[next] == at - from, "vectors %d miss offset %zu", s->vectors, at);
        next++;
    }
    assert_int_equal(found_count, next);
}

static void finds_every_offset_with_all_vectors(void **state) {
    (void)state;
    static const char alphabet[] = "aaaaaaaAb\0\xFF";
    rng random = {1};
    for (size_t round = 0; round < 300; round++) {
        size_t size = round % 50 ? rng_below(&random, 300) : NEEDLE_STRETCH_BYTES + 100;
        char *bytes = malloc(size + NEEDLE_PADDING);
        check(bytes, "out of memory");
        for (size_t i = 0; i < size + NEEDLE_PADDING; i++)
            bytes[i] = alphabet[rng_next(&random) % (sizeof alphabet - 1)];
        needle sought = {0};
        for (size_t length = 1 + rng_below(&random, NEEDLE_LENGTH_MAX); sought.length < length;)
            needle_append(&sought, byte_class_around((slice){alphabet + rng_below(&random, 10), 2}));

        needle_search s;
        needle_search_init(&s, &sought, (slice){bytes, size});
        size_t from = rng_below(&random, 70), count = round % 2 ? rng_below(&random, 200) : NEEDLE_STRETCH_BYTES;
        static const vector_kind kinds[] = {VECTORS_BASIC, VECTORS_AVX2, VECTORS_AVX512};
        for (size_t i = 0; i < COUNT(kinds); i++) {
            s.vectors = kinds[i];
            if (needle_can_use(s.vectors)) check_stretch(&s, (slice){bytes, size}, from, count);
        }
        free(bytes);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(classes_hold_their_members),
        cmocka_unit_test(finds_every_offset_with_all_vectors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
