#include "base/regex.h"

#include "base/buffer.h"
#include "base/random.h"
#include "unit.h"

static regex *compiled(const char *pattern, const cancel *stop) {
    regex *r;
    error err;
    check(regex_compile(slice_of(pattern), NULL, stop, &r, &err), "%s: %s", pattern, err.message);
    return r;
}

static void searches_and_matches_whole(void **state) {
    (void)state;
    static const struct {
        const char *pattern;
        slice text;
        bool is_found, is_whole;
    } cases[] = {
        {"", {NULL, 0}, true, true},
        {"", SLICE_INIT("a"), true, false},
        {"\\d+ms", SLICE_INIT("took 25ms"), true, false},
        {"a|ab", SLICE_INIT("ab"), true, true},
        {"Error", SLICE_INIT("error"), false, false},
        {"(?i)KÖLN", SLICE_INIT("köln"), true, true},
        {"^.$", SLICE_INIT("超"), true, true},
        {"a.b", SLICE_INIT("a\nb"), false, false},
        {"(?s)a.b", SLICE_INIT("a\nb"), true, true},
        {"^b", SLICE_INIT("a\nb"), false, false},
        {"(?m)^b", SLICE_INIT("a\nb"), true, false},
        {"a\\x00b", SLICE_INIT("a\0b"), true, true},
        {"a.z", SLICE_INIT("a\xFFz"), false, false},
        {"z", SLICE_INIT("a\xE2\x82z"), true, false},
        {"[(?<x]+", SLICE_INIT("P"), false, false},
        {"[][:alpha:](?<x]{2}\\Q(?<x\\C\\E\\\\C", SLICE_INIT("]<(?<x\\C\\C"), true, true},
        {"\\(?<x", SLICE_INIT("<x"), true, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        regex *r = compiled(cases[i].pattern, NULL);
        if (regex_search(r, cases[i].text) != cases[i].is_found ||
            regex_matches_whole(r, cases[i].text) != cases[i].is_whole || !regex_ok(r, &(error){0}))
            fail_msg("%s on %.*s", cases[i].pattern, SLICE_ARGS(cases[i].text));
        regex_free(r);
    }
}

static void expect_mistake(slice pattern, const char *part) {
    regex *r;
    error err;
    check(!regex_compile(pattern, NULL, NULL, &r, &err), "%.*s compiled", SLICE_ARGS(pattern));
    assert_int_equal(err.kind, ERR_INVALID);
    check(strstr(err.message, part), "%.*s: %s", SLICE_ARGS(pattern), err.message);
}

static void explains_mistakes(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"é[a-", "at its character 2, in '[a-': a [ is never closed"},
        {"(a", "a ( is never closed"},
        {"*error", "at its character 1, in '*': there is nothing to repeat"},
        {"a*(*)", "is wrong in '*': there is nothing to repeat"},
        {"(a)\\1", "at its character 4, in '\\1'"},
        {"a(?=b)", "no lookaround"},
        {"(?<!a)b", "no lookaround"},
        {"a\\", "ends with a backslash"},
        {"a{1001}", "at most 1000"},
        {"a\\C", "at its character 2, in '\\C'"},
        {"(?<a.b>x)", "a group's name"},
        {"(?<id>a)(?P<id>b)", "two groups have this name"},
        {"\\pL{20}", "too large"},
        {"\\pL{900}", "too large"},
        {"\xFF", "not valid UTF-8"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) expect_mistake(slice_of(cases[i][0]), cases[i][1]);

    buffer pattern = {0};
    for (size_t i = 0; i < REGEX_GROUPS_MAX; i++) buffer_text(&pattern, "(a)");
    regex_free(compiled(buffer_c_string(&pattern), NULL));
    buffer_text(&pattern, "(a)");
    expect_mistake(buffer_slice(&pattern), "more than 100 groups");
    buffer_clear(&pattern);
    for (size_t i = 0; i < REGEX_UNICODE_CLASSES_MAX; i++) buffer_text(&pattern, "[\\p{Ogham}]\\\\p\\x{1000}");
    regex_free(compiled(buffer_c_string(&pattern), NULL));
    buffer_text(&pattern, "\\PL");
    expect_mistake(buffer_slice(&pattern), "more than 64 classes");
    buffer_clear(&pattern);
    for (size_t i = 0; i < 21; i++) buffer_text(&pattern, "a{2,1000}");
    expect_mistake(buffer_slice(&pattern), "its counts add up to more than 20000");
    buffer_clear(&pattern);
    while (pattern.len < REGEX_PATTERN_MAX_BYTES) buffer_byte(&pattern, 'a');
    regex_free(compiled(buffer_c_string(&pattern), NULL));
    buffer_byte(&pattern, 'a');
    expect_mistake(buffer_slice(&pattern), "longer than 8192 bytes");
    buffer_free(&pattern);
}

static void captures_groups(void **state) {
    (void)state;
    regex *r = compiled("(?P<verb>GET|PUT) (/\\w*)(?<query>\\?\\S+)?(?<rest>x*)", NULL);
    assert_int_equal(regex_group_count(r), 4);
    assert_true(slice_equal(regex_group_name(r, 1), SLICE("verb")));
    assert_int_equal(regex_group_name(r, 2).len, 0);
    assert_true(slice_equal(regex_group_name(r, 3), SLICE("query")));

    slice groups[5];
    assert_false(regex_capture(r, SLICE("POST /a"), groups));
    assert_true(regex_capture(r, SLICE("a PUT /cart then GET /b?c"), groups));
    assert_true(slice_equal(groups[0], SLICE("PUT /cart")));
    assert_true(slice_equal(groups[1], SLICE("PUT")));
    assert_true(slice_equal(groups[2], SLICE("/cart")));
    assert_null(groups[3].ptr);
    assert_non_null(groups[4].ptr);
    assert_int_equal(groups[4].len, 0);
    regex_free(r);
}

/* A pattern that looks back over twenty of these letters has a million states, which overflow any cache. */
static buffer random_letters(size_t count) {
    buffer text = {0};
    for (rng random = {1}; text.len < count;) buffer_byte(&text, "ab"[rng_below(&random, 2)]);
    return text;
}

static void captures_in_long_texts(void **state) {
    (void)state;
    buffer text = random_letters(MIB);
    buffer_text(&text, " xid=1 id=42");
    slice groups[2];
    regex *r = compiled("\\bid=(\\d+?)\\b", NULL);
    assert_true(regex_capture(r, buffer_slice(&text), groups));
    assert_true(slice_equal(groups[1], SLICE("42")));
    assert_false(regex_capture(r, slice_head(buffer_slice(&text), MIB), groups));
    assert_true(regex_ok(r, &(error){0}));
    regex_free(r);

    r = compiled("\\b\\pLd=(\\d+)", NULL); /* It is large, and so is matched against a copy. */
    assert_true(regex_capture(r, buffer_slice(&text), groups));
    assert_ptr_equal(groups[1].ptr, text.data + text.len - 2);
    regex_free(r);

    error err;
    r = compiled("(.*) xid", NULL);
    assert_false(regex_capture(r, buffer_slice(&text), groups));
    assert_false(regex_ok(r, &err));
    assert_int_equal(err.kind, ERR_LIMIT);
    regex_free(r);
    buffer_free(&text);
}

#define COSTLY "a[ab]{20}(?:c|d{500})"

static void decides_texts_that_overflow_the_cache(void **state) {
    (void)state;
    buffer text = random_letters(40 * KIB);
    regex *r = compiled("^[ab]*" COSTLY, NULL);
    assert_false(regex_search(r, buffer_slice(&text)));
    buffer_text(&text, "abbbbbbbbbbbbbbbbbbbbc");
    assert_true(regex_matches_whole(r, buffer_slice(&text)));
    buffer_text(&text, "!");
    assert_false(regex_matches_whole(r, buffer_slice(&text)));
    assert_true(regex_search(r, buffer_slice(&text)));
    assert_true(regex_ok(r, &(error){0}));
    regex_free(r);
    buffer_free(&text);
}

/* The text would take minutes, and the deadline passes after the check with which the match starts. */
static void stops_inside_a_text(void **state) {
    (void)state;
    buffer letters = random_letters(64 * KIB), text = {0};
    while (text.len < 32 * MIB) buffer_append(&text, buffer_slice(&letters));
    cancel stop = {0};
    regex *r = compiled("a[ab]{900}c", &stop);
    stop.deadline_ns = clock_steady_ns() + 20 * MILLISECOND_NS;
    error err;
    assert_false(regex_search(r, buffer_slice(&text)));
    assert_false(regex_ok(r, &err));
    assert_int_equal(err.kind, ERR_TIMEOUT);
    regex_free(r);
    buffer_free(&text);
    buffer_free(&letters);
}

/* Each letter after each count of letters is a transition of thousands of steps, and all fit in the cache. So the match
 * would end, after most of a second, without once overflowing it. */
static void stops_while_the_cache_fills(void **state) {
    (void)state;
    static const char letters[] = "02468ACEGIKMOQSUWYacegikmoqsuwy";
    enum { COPIES = 500 };
    buffer pattern = {0}, text = {0};
    buffer_printf(&pattern, "[%s]{%d}!|%s", letters, COPIES, letters); /* The second half tells the letters apart. */
    for (const char *letter = letters; *letter; letter++) {
        for (size_t i = 0; i < COPIES; i++) buffer_byte(&text, *letter);
        buffer_byte(&text, ' ');
    }
    buffer_printf(&text, "%0*d!", COPIES, 0);
    cancel stop = {0};
    regex *r = compiled(buffer_c_string(&pattern), &stop);
    stop.deadline_ns = clock_steady_ns() + 5 * MILLISECOND_NS;
    error err;
    assert_false(regex_search(r, buffer_slice(&text)));
    assert_false(regex_ok(r, &err));
    assert_int_equal(err.kind, ERR_TIMEOUT);
    assert_int_equal(text.data[0], '0');
    regex_free(r);
    buffer_free(&text);
    buffer_free(&pattern);
}

static void charges_its_account(void **state) {
    (void)state;
    budget limit;
    budget_init(&limit, "tests", 2 * MIB);
    account memory = {.from = &limit};
    regex *small, *large;
    error err;
    assert_false(regex_compile(SLICE("\\pL{10}"), &memory, NULL, &large, &err));
    assert_int_equal(err.kind, ERR_LIMIT);
    assert_true(regex_compile(SLICE("a+"), &memory, NULL, &small, &err));
    assert_true(budget_used(&limit) >= MIB);
    regex_free(small);
    assert_int_equal(budget_used(&limit), 0);
    budget_destroy(&limit);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_and_matches_whole),
        cmocka_unit_test(explains_mistakes),
        cmocka_unit_test(captures_groups),
        cmocka_unit_test(captures_in_long_texts),
        cmocka_unit_test(decides_texts_that_overflow_the_cache),
        cmocka_unit_test(stops_inside_a_text),
        cmocka_unit_test(stops_while_the_cache_fills),
        cmocka_unit_test(charges_its_account),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
