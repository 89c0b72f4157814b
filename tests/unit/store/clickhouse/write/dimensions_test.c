/* No answer depends on which keys are dimensions, so only this shows that the right ones stay. */
#include "unit.h"

#include <stdio.h>

#include "store/clickhouse/db/schema.h"
#include "store/clickhouse/write/dimensions.h"

#define KEYS 20

static const attribute_key *key_at(size_t number) {
    static attribute_key keys[KEYS];
    keys[number].name = (slice){&"abcdefghijklmnopqrst"[number], 1};
    return &keys[number];
}

/* Writes rows in which each key has one of so many values. A key with 0 is left off, and one with 1 is in only half of
 * the rows, except in the last. Returns the text of the last row. */
static slice write_rows(ch_dimensions *d, project_id project, const uint64_t values[static KEYS], size_t count) {
    ch_dimensions_begin(d, &(batch){.project = project, .signal = SIGNAL_LOGS, .count = count});
    slice text = SLICE("");
    for (size_t row = 0; row < count; row++) {
        attribute attributes[KEYS];
        const attribute *pointers[KEYS];
        record made = {.attributes = pointers};
        for (size_t key = 0; key < KEYS; key++) {
            uint64_t random = hash_seeded(SLICE_OF_OBJECT(row), key);
            if (values[key] == 0 || (values[key] == 1 && random % 2 && row + 1 < count)) continue;
            attributes[key] = (attribute){.key = key_at(key), .value = value_of_int((int64_t)(random % values[key]))};
            pointers[made.attribute_count++] = &attributes[key];
        }
        text = ch_dimensions_of(d, &made);
    }
    return text;
}

static bool has_value(slice text, size_t key) {
    char tag[CH_DIMENSION_TAG_BYTES], member[32];
    ch_dimension_tag(key_at(key)->name, tag);
    snprintf(member, sizeof member, "\"%.*s\":\"03", (int)sizeof tag, tag);
    return slice_find(text, 0, slice_of(member)) != SLICE_NOT_FOUND;
}

static void keeps_the_keys_whose_values_repeat(void **state) {
    (void)state;
    static const struct {
        const char *name;
        uint64_t values[KEYS];
        const char *kept;
    } cases[] = {
        {"few values", {5, 200, 2}, "abc"},
        {"an id among them", {5, UINT64_MAX, 200}, "ac"},
        {"too many combinations", {8, 300, 40, 3}, "acd"},
        {"keys that come and go", {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, ""},
    };
    ch_dimensions *d = ch_dimensions_create();
    assert_non_null(d);
    for (size_t i = 0; i < COUNT(cases); i++) { /* Each project has a choice of its own. */
        slice text = write_rows(d, (project_id)i, cases[i].values, 20000);
        for (size_t key = 0; key < KEYS; key++) {
            bool is_kept = strchr(cases[i].kept, *key_at(key)->name.ptr) != NULL;
            check(has_value(text, key) == is_kept, "%s: key %zu in %.*s", cases[i].name, key, SLICE_ARGS(text));
        }
    }
    ch_dimensions_destroy(d);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_the_keys_whose_values_repeat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
