/* That a prefilter loses no match is for block_filter_test.c to show. This shows that it rules something out. */
#include "unit.h"

#include "base/regex.h"
#include "base/utf8.h"
#include "model/prefilter/escaped_needle.h"
#include "model/words.h"

/* Writes the sets with " & " between them, their needles with "|", and a place that takes several bytes as # if those
 * are the digits, and otherwise as the lowest in lower case. A proof adds "!". */
static void check_sets(const prefilter *p, const char *expected) {
    buffer out = {0};
    for (size_t i = 0; i < p->set_count; i++) {
        for (const needle *n = p->sets[i].items; n < p->sets[i].items + p->sets[i].count; n++) {
            buffer_text(&out, n > p->sets[i].items ? "|" : i ? " & " : "");
            for (size_t place = 0; place < n->length; place++)
                buffer_byte(&out, n->span[place] == 9 ? '#' : (char)n->low[place]);
        }
    }
    if (p->set_count && p->proof != PROOF_NONE) buffer_byte(&out, '!');
    check_text(buffer_slice(&out), expected);
    buffer_free(&out);
}

static void reads_regular_expressions(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"status=5\\d\\d", "status=5##!", ""},
        {"took \\d{2,}ms", "took ## & ##ms", ""},
        {"(?i)ERROR|fatal", "error|fatal!", ""},
        {".*user=\\d+", "user=#!", ""},
        {"colou?r", "color|colour!", ""},
        {"^(GET|PUT) /api/[^/]+/items$", "GET /api/|PUT /api/ & /items", "api items "},
        {"connection reset by\\s+peer", "connection reset & \tpeer &  by\t", "reset by "},
        {"a.*(slow query.*\\d|deadlock)", "slow query|deadlock & a", ""},
        {" one | two ", " one | two !", ""},
        {"\\bword\\b", "word", ""},
        {"\\d+", "", ""},
        {"error|", "", ""},
        {" error x\\040", "", ""},
        {"(((((((((deep)))))))))", "", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        prefilter p;
        buffer words = {0};
        prefilter_of_regex(slice_of(cases[i][0]), &p, &words);
        check_sets(&p, cases[i][1]);
        check_text(buffer_slice(&words), cases[i][2]);
        buffer_free(&words);
    }
}

static void reads_searches(void **state) {
    (void)state;
    static const struct {
        const char *text, *sets;
        sought_as how;
    } cases[] = {
        {"timeout", "timeout!", SOUGHT_AS_WORDS},
        {"c:\\temp", "temp & c:", SOUGHT_AS_WORDS},
        {"connection reset by peer", "connection reset &  by peer", SOUGHT_AS_WORDS},
        {"超时", "超时!", SOUGHT_AS_SUBSTRING},
        {"*imeou*", "imeou!", SOUGHT_AS_PIECES},
        {"imeou*", "imeou!", SOUGHT_AS_PATTERN},
        {"/api/*/items*", "/items & /api/", SOUGHT_AS_PATTERN},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        prefilter p;
        prefilter_of_search(slice_of(cases[i].text), cases[i].how, &p);
        check_sets(&p, cases[i].sets);
    }
}

static void dismisses_escapes_that_cannot_matter(void **state) {
    (void)state;
    static const struct {
        const char *before, *escape;
        bool may_matter;
    } cases[] = {
        {"caf", "\\u00e9", false},      {"a ", "\\u003c", false},     {"a ", "\\u0069", false},
        {"T", "\\u0069", true},         {"a ", "\\u0054", true},      {"level", "\x1b[0m", false},
        {"time", "\x1b[0m", true},      {"x\\", "\\u001b[0m", false}, {"ti\\", "\\u001b[0m", true},
        {"x", "\\ud83d\\ude80", false}, {"x\\\\", "\\u0075", true},   {"x", "\\u005c", true},
    };
    prefilter p;
    prefilter_of_search(SLICE("timeout"), SOUGHT_AS_WORDS, &p);
    for (size_t i = 0; i < COUNT(cases); i++) {
        buffer text = {0};
        buffer_printf(&text, "%s%s", cases[i].before, cases[i].escape);
        bool may_matter = escaped_needle_may_be_at(&p.sets[0].items[0], buffer_slice(&text), strlen(cases[i].before));
        check(may_matter == cases[i].may_matter, "%s%s", cases[i].before, cases[i].escape);
        buffer_free(&text);
    }
}

/* The cases of a character must be all that a search takes for it, and all that RE2 does. */
static void lists_every_case(void **state) {
    (void)state;
    for (uint32_t code_point = 0; code_point <= 0x10FFFF; code_point++) {
        uint32_t folded = words_fold_character(code_point), cases[WORDS_CASES_MAX];
        if (folded == code_point) continue;
        size_t count = words_list_cases(folded, cases), place = 0;
        while (place < count && cases[place] != code_point) place++;
        check(cases[0] == folded && place < count, "U+%04X is not listed", code_point);
    }
    for (uint32_t letter = 'a'; letter <= 'z'; letter++) {
        regex *r;
        error err;
        char pattern[] = {'(', '?', 'i', ')', (char)letter}, bytes[UTF8_BYTES_MAX];
        check_ok(regex_compile((slice){pattern, sizeof pattern}, NULL, NULL, &r, &err), &err);
        for (uint32_t other = 0x80; other < 0x2200; other++) {
            check(!regex_search(r, utf8_spell(other, bytes)) || words_fold_character(other) == letter,
                  "RE2 takes U+%04X for a letter", other);
        }
        regex_free(r);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_regular_expressions),
        cmocka_unit_test(reads_searches),
        cmocka_unit_test(dismisses_escapes_that_cannot_matter),
        cmocka_unit_test(lists_every_case),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
