/* The filter's grammar: the tree that a text becomes, where a mistake is, and the bounds. */
#include "unit.h"

#include <inttypes.h>

#include "model/filter/match.h"

static void write_term(buffer *out, const filter_term *term) {
    static const char *const fields[] = {[TERM_WORDS] = "words",
                                         [TERM_ANY] = "any",
                                         [TERM_ATTRIBUTE] = "key",
                                         [TERM_RECORD_ATTRIBUTE] = "attr",
                                         [TERM_RESOURCE_ATTRIBUTE] = "resource",
                                         [TERM_SERVICE] = "service",
                                         [TERM_SCOPE] = "scope",
                                         [TERM_ISSUE] = "issue",
                                         [TERM_TEXT] = "text",
                                         [TERM_ENDPOINT] = "endpoint",
                                         [TERM_EVENT] = "event",
                                         [TERM_TRACE_ID] = "trace",
                                         [TERM_SPAN_ID] = "span",
                                         [TERM_PARENT_ID] = "parent",
                                         [TERM_KIND] = "kind",
                                         [TERM_STATUS] = "status",
                                         [TERM_DURATION] = "duration",
                                         [TERM_SEVERITY] = "severity"};
    static const char *const tests[] = {[TEST_EXISTS] = "?",
                                        [TEST_EQUAL] = "=",
                                        [TEST_PATTERN] = "~",
                                        [TEST_SUBSTRING] = " substring ",
                                        [TEST_SUBSTRINGS] = " pieces ",
                                        [TEST_WORDS] = " ",
                                        [TEST_REGEX] = " regex ",
                                        [TEST_RANGE] = " ",
                                        [TEST_LESS] = "<",
                                        [TEST_AT_MOST] = "<=",
                                        [TEST_AT_LEAST] = ">=",
                                        [TEST_GREATER] = ">"};
    buffer_text(out, fields[term->field]);
    if (term->field == TERM_ATTRIBUTE || term->field == TERM_RECORD_ATTRIBUTE || term->field == TERM_RESOURCE_ATTRIBUTE)
        buffer_printf(out, "[%.*s]", SLICE_ARGS(term->key));
    buffer_text(out, tests[term->test]);
    if (term->test == TEST_RANGE) {
        buffer_printf(out, "%" PRId64 "..", term->low);
        if (term->high < INT64_MAX) buffer_printf(out, "%" PRId64, term->high);
    } else if (term->test != TEST_EXISTS) {
        buffer_printf(out, "[%.*s]", SLICE_ARGS(term->text));
    }
}

static void write_node(buffer *out, const filter_node *node) {
    if (node->kind == NODE_TERM) {
        write_term(out, node->term);
        return;
    }
    buffer_text(out, node->kind == NODE_NOT ? "not(" : node->kind == NODE_AND ? "and(" : "or(");
    for (const filter_node *operand = node->first; operand; operand = operand->next) {
        write_node(out, operand);
        buffer_text(out, operand->next ? ", " : ")");
    }
}

/* Writes the tree, or the error's message. */
static bool parse_to_text(slice text, filter_subject subject, buffer *out) {
    arena memory = {0};
    filter parsed;
    error err;
    bool ok = filter_parse(text, subject, &memory, &parsed, &err);
    if (ok && parsed.root) write_node(out, parsed.root);
    if (!ok) {
        assert_int_equal(err.kind, ERR_INVALID);
        buffer_text(out, err.message);
    }
    arena_free(&memory);
    return ok;
}

static void builds_trees(void **state) {
    (void)state;
    static const struct {
        const char *text, *tree;
        filter_subject subject;
    } cases[] = {
        {" \t\n", ""},
        {"a b AND c", "and(words [a], words [b], words [c])"},
        {"a b OR c", "or(and(words [a], words [b]), words [c])"},
        {"a(b OR c)", "and(words [a], or(words [b], words [c]))"},
        {"-a OR NOT(b c)", "or(not(words [a]), not(and(words [b], words [c])))"},
        {"NOT -a", "words [a]"},
        {"a or not ORDER NOTE", "and(words [a], words [or], words [not], words [ORDER], words [NOTE])"},
        {"\"OR\" \"-a (b):*\"", "and(words [OR], words [-a (b):*])"},
        {"\"a\\\"b\\\\c\\n\"", "words [a\"b\\c\\n]"},
        {"x-ray can't @home", "and(words [x-ray], words [can't], words [@home])"},
        {"conn*reset", "words pieces [conn*reset]"},
        {"超时", "words substring [超时]"},
        {"any:\"a b\" any:*b", "and(any [a b], any pieces [*b])"},

        {"https://shop.example/a?b=1", "words [https://shop.example/a?b=1]"},
        {"-postgres://db:5432/*", "not(words pieces [postgres://db:5432/*])"},
        {"10.0.0.7:5432 12:30:45", "and(words [10.0.0.7:5432], words [12:30:45])"},
        {"any:https://a url.full:https://a", "and(any [https://a], key[url.full]=[https://a])"},
        {"url.path://a body://a", "and(key[url.path]=[//a], text=[//a])", FILTER_LOGS},
        {"2fa:sms \"404\":1 attr.404:1", "and(key[2fa]=[sms], key[404]=[1], attr[404]=[1])"},
        {"client.address:::1", "key[client.address]=[::1]"},

        {"k:-5 k:* k:\"*\" k:/a/* k:\"\"", "and(key[k]=[-5], key[k]?, key[k]=[*], key[k]~[/a/*], key[k]=[])"},
        {"k:<1 k:<=2 k:>=-3 k:>4e2 k:\">5\"", "and(key[k]<[1], key[k]<=[2], key[k]>=[-3], key[k]>[4e2], key[k]=[>5])"},
        {"attr.name:a resource.attr.b:c", "and(attr[name]=[a], resource[attr.b]=[c])"},
        {"\"name\":a resource.\"b: c\":d attr.@e:f", "and(key[name]=[a], resource[b: c]=[d], attr[@e]=[f])"},

        {"@regex:\"\\d+ (a|\\\\\\\\)\\\"\" -@regex:a.*:b",
         "and(words regex [\\d+ (a|\\\\)\"], not(words regex [a.*:b]))"},
        {"(@regex.name:^a @regex.any:>b)", "and(text regex [^a], any regex [>b])"},
        {"@regex.k.l:\"\" @regex.resource.k:a", "and(key[k.l] regex [], resource[k] regex [a])"},
        {"@regex:\"a b\":c @regex:attr.\"a b\":\"c\"", "and(key[a b] regex [c], attr[a b] regex [c])"},
        {"@regex @regex.\"a b\":c", "and(words [@regex], words [@regex.], key[a b]=[c])"},

        {"service:a name:b @endpoint:c @scope:d", "and(service=[a], text=[b], endpoint=[c], scope=[d])"},
        {"kind:Server status:error parent_span_id:*", "and(kind 2..2, status 2..2, parent?)"},
        {"duration:>1.5us duration:<=2ms duration:<0", "and(duration 1501.., duration 0..2000000, duration 0..-1)"},
        {"severity:error body:a", "and(key[severity]=[error], key[body]=[a])"},
        {"severity:warning severity:>warn severity:<WARN", "and(severity 13..16, severity 17.., severity 0..12)",
         FILTER_LOGS},
        {"severity:>=18 severity:unspecified", "and(severity 18.., severity 0..0)", FILTER_LOGS},
        {"name:a status:500 @event:b", "and(key[name]=[a], key[status]=[500], event=[b])", FILTER_LOGS},
        {"span_id:00000000000000A1", "span=[00000000000000A1]", FILTER_EXCEPTIONS},
        {"trace_id:x", "key[trace_id]=[x]", FILTER_SERIES},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        buffer tree = {0};
        parse_to_text(slice_of(cases[i].text), cases[i].subject, &tree);
        assert_string_equal(buffer_c_string(&tree), cases[i].tree);
        buffer_free(&tree);
    }
}

static void check_refused(slice text, filter_subject subject, const char *start) {
    buffer message = {0};
    check(!parse_to_text(text, subject, &message), "\"%.*s\" is accepted", SLICE_ARGS(text));
    const char *said = buffer_c_string(&message);
    check(said && start && strncmp(said, start, strlen(start)) == 0, "got \"%s\", want \"%s\"", said, start);
    buffer_free(&message);
}

static void says_where_a_mistake_is(void **state) {
    (void)state;
    static const struct {
        const char *text;
        unsigned position;
        const char *reason;
        filter_subject subject;
    } cases[] = {
        {"a \"b", 3, "this quote is never closed"},
        {"k:\"b\\\"", 3, "this quote is never closed"},
        {"连接 é (a", 6, "this bracket is never closed"}, /* Positions count characters. */
        {"a) b", 2, "this bracket was never opened"},
        {"()", 2, "a term is missing"},
        {"a @regex:\"b[c\"", 10, "the regular expression is wrong at its character 2, in '[c': a [ is never closed"},
        {"@regex:a(b|c)", 8, "put the regular expression in quotes"},
        {"@regex.k:", 10, "put the regular expression in quotes"},
        {"@regex.:a", 1, "a key must come before the colon"},
        {"@regex.@k:a", 1, "there is no field @k"},
        {"@regex.kind:a", 13, "'kind' is not text"},
        {"a OR", 5, "a term is missing"},
        {"AND a", 1, "a term is missing"},
        {"a AND OR b", 7, "a term is missing"},
        {"a -", 4, "a term is missing"},
        {"a - b", 3, "a minus must touch"},
        {"a :b", 3, "a key must come before"},
        {"error: refused", 7, "a value must follow"},
        {"k:>=", 5, "a value must follow"},
        {"k:(a OR b)", 3, "a value must follow"},
        {"attr.\"k\" a", 9, "a colon and a value must follow"},
        {"a @level:1", 3, "there is no field @level"},
        {"k:>abc", 4, "a comparison needs a number"},
        {"any:>1", 6, "'any' cannot be compared"},
        {"kind:>server", 7, "'kind' cannot be compared"},
        {"kind:web", 6, "'web' is not a kind"},
        {"status:500", 8, "'500' is not a status"},
        {"duration:>500", 11, "'500' is not a duration"},
        {"duration:>999999999d", 11, "'999999999d' is not a duration"},
        {"trace_id:00000000000000a1", 10, "'00000000000000a1' is not an id of 32"},
        {"severity:25", 10, "'25' is not a severity", FILTER_LOGS},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        buffer start = {0};
        buffer_printf(&start, "filter, at position %u: %s", cases[i].position, cases[i].reason);
        check_refused(slice_of(cases[i].text), cases[i].subject, buffer_c_string(&start));
        buffer_free(&start);
    }
    check_refused(SLICE("a\xFF"), FILTER_LOGS, "the filter is not valid UTF-8");
}

static void takes_all_up_to_its_bounds_and_no_more(void **state) {
    (void)state;
    static const struct {
        const char *before, *after; /* Each is repeated, around one term. */
        size_t most;
        const char *refusal;
    } cases[] = {
        {"a", "", FILTER_MAX_BYTES - 1, "the filter is longer than 8192 bytes"},
        {"-", "", FILTER_MAX_BYTES - 1, "the filter is longer than 8192 bytes"},
        {"a ", "", FILTER_MAX_TERMS - 1, "filter, at position 513: more than 256 terms"},
        {"@regex:a ", "", 16, "filter, at position 152: more than 16 regular expressions"},
        {"-(", ")", FILTER_MAX_DEPTH, "filter, at position 66: brackets nest deeper than 32"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        for (size_t count = cases[i].most; count <= cases[i].most + 1; count++) {
            buffer text = {0}, tree = {0};
            for (size_t k = 0; k < count; k++) buffer_text(&text, cases[i].before);
            buffer_byte(&text, 'a');
            for (size_t k = 0; k < count; k++) buffer_text(&text, cases[i].after);
            if (count == cases[i].most) assert_true(parse_to_text(buffer_slice(&text), FILTER_LOGS, &tree));
            if (count > cases[i].most) check_refused(buffer_slice(&text), FILTER_LOGS, cases[i].refusal);
            buffer_free(&text);
            buffer_free(&tree);
        }
    }
}

static void finds_words_in_a_series_map(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool matches;
    } cases[] = {{"east", true}, {"any:east", true}, {"place:*", true}, {"place:east", false}, {"zone", false}};
    buffer map = {0}, attributes = {0};
    value_put_pair(&map, 1, SLICE("zone"), value_of_string(SLICE("east")));
    value_put_pair(&attributes, 1, SLICE("place"), value_of_data(VALUE_MAP, buffer_slice(&map)));
    source from = {0};
    series s = {.source = &from, .attributes = buffer_slice(&attributes)};
    for (size_t i = 0; i < COUNT(cases); i++) {
        arena memory = {0};
        filter parsed;
        matcher m;
        error err;
        check_ok(filter_parse(slice_of(cases[i].text), FILTER_SERIES, &memory, &parsed, &err), &err);
        matcher_init(&m, &parsed, NULL, NULL);
        check(match_series(&m, &s) == cases[i].matches, "%s", cases[i].text);
        matcher_free(&m);
        arena_free(&memory);
    }
    buffer_free(&map);
    buffer_free(&attributes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(builds_trees),
        cmocka_unit_test(says_where_a_mistake_is),
        cmocka_unit_test(takes_all_up_to_its_bounds_and_no_more),
        cmocka_unit_test(finds_words_in_a_series_map),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
