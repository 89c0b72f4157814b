/* A built condition has the same tree and terms as its parsed spelling, and matches the same rows. */
#include "unit.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"
#include "model/filter/builder.h"
#include "model/filter/match.h"

#define SEEDS 400
#define ROWS 24

/* Texts that a careless printer would spell wrongly. */
static const char *const texts[] = {
    "",
    "*",
    "a*",
    "a",
    "A",
    "ab",
    "a b",
    "\"",
    "\\",
    "\\\"",
    "a\\",
    "(a)",
    ">5",
    "-5",
    "5",
    "5.0",
    "007",
    "1e2",
    "OR",
    "a:b",
    "ns/a",
    "/a",
    "猫",
    "00000000000000a1",
    "0102030405060708090a0b0c0d0e0f10",
};
static const char *const patterns[] = {"*", "**", "a*", "*a*", "*\\*", "*5", "5*0", "a", "5", "*猫*"};
static const char *const keys[] = {
    "k", "a b", "404", "-k", "name", "\"", "", "deployment.environment", "deployment.environment.name"};

#define PICK(random, list) slice_of((list)[rng_below(random, COUNT(list))])

typedef struct {
    rng random;
    filter_builder builder;
    buffer spelling;
} generator;

/* Few enough ids that a filter often names a row's. */
static trace_id random_trace(rng *random) { return (trace_id){{(uint8_t)rng_below(random, 3), [15] = 0xA1}}; }
static span_id random_span(rng *random) { return (span_id){{(uint8_t)rng_below(random, 3)}}; }

static filter_key generate_key(generator *g) {
    static const struct {
        const char *spelling;
        term_field field;
    } fields[] = {{"service", TERM_SERVICE}, {"@endpoint", TERM_ENDPOINT}, {"@scope", TERM_SCOPE}},
      prefixes[] = {{"", TERM_ATTRIBUTE}, {"attr.", TERM_RECORD_ATTRIBUTE}, {"resource.", TERM_RESOURCE_ATTRIBUTE}};
    size_t choice = rng_below(&g->random, COUNT(fields));
    if (rng_below(&g->random, 3) == 0) {
        buffer_printf(&g->spelling, "%s:", fields[choice].spelling);
        return filter_field(fields[choice].field);
    }
    filter_key key = {.field = prefixes[choice].field, .name = PICK(&g->random, keys)};
    buffer_text(&g->spelling, prefixes[choice].spelling);
    filter_write_quoted(&g->spelling, key.name);
    buffer_byte(&g->spelling, ':');
    return key;
}

static const filter_node *generate_duration(generator *g) {
    static const struct {
        const char *spelling;
        term_test test;
    } tests[] = {{"", TEST_EQUAL}, {"<", TEST_LESS}, {"<=", TEST_AT_MOST}, {">=", TEST_AT_LEAST}, {">", TEST_GREATER}};
    static const int64_t durations_ns[] = {0, 1, 2, 3, INT64_MAX - 1, INT64_MAX};
    size_t choice = rng_below(&g->random, COUNT(tests));
    int64_t duration_ns = durations_ns[rng_below(&g->random, COUNT(durations_ns))];
    buffer_printf(&g->spelling, "duration:%s%" PRId64 "ns", tests[choice].spelling, duration_ns);
    return filter_build_compare(&g->builder, TERM_DURATION, tests[choice].test, duration_ns);
}

static const filter_node *generate_term(generator *g) {
    filter_builder *b = &g->builder;
    slice text = PICK(&g->random, texts), pattern = PICK(&g->random, patterns);
    trace_id trace = random_trace(&g->random);
    span_id span = random_span(&g->random);
    uint64_t issue = rng_next(&g->random);
    span_kind kind = issue % 2 ? KIND_SERVER : KIND_INTERNAL;
    filter_key key;
    switch (rng_below(&g->random, 12)) {
    case 0:
        key = generate_key(g);
        buffer_byte(&g->spelling, '*');
        return filter_build_exists(b, key);
    case 1:
        key = generate_key(g);
        buffer_append(&g->spelling, pattern);
        return filter_build_pattern(b, key, pattern);
    case 2:
        buffer_text(&g->spelling, "trace_id:");
        text_put_hex(&g->spelling, SLICE_OF_OBJECT(trace));
        return filter_build_trace(b, &trace);
    case 3:
        buffer_text(&g->spelling, "span_id:");
        text_put_hex(&g->spelling, SLICE_OF_OBJECT(span));
        return filter_build_span(b, &span);
    case 4: buffer_printf(&g->spelling, "@issue:%016" PRIx64, issue); return filter_build_issue(b, issue);
    case 5:
        buffer_printf(&g->spelling, "kind:%s", span_kind_name(kind));
        return filter_build_compare(b, TERM_KIND, TEST_EQUAL, kind);
    case 6:
        buffer_text(&g->spelling, "status:error");
        return filter_build_compare(b, TERM_STATUS, TEST_EQUAL, STATUS_ERROR);
    case 7: return generate_duration(g);
    default:
        key = generate_key(g);
        filter_write_quoted(&g->spelling, text);
        return filter_build_equal(b, key, text);
    }
}

/* Builds a random condition and spells it. An operand never has the operator of the node above, since the builder joins
 * such nodes and the parser keeps them apart. */
static const filter_node *generate(generator *g, filter_node_kind above, unsigned depth) {
    static const filter_node_kind kinds[] = {NODE_TERM, NODE_NOT, NODE_AND, NODE_OR};
    filter_node_kind kind = kinds[rng_below(&g->random, COUNT(kinds))];
    if (depth == 0 || kind == NODE_TERM || kind == above) return generate_term(g);
    const filter_node *built = NULL;
    buffer_text(&g->spelling, kind == NODE_NOT ? "-(" : "(");
    if (kind == NODE_NOT) {
        built = filter_build_not(&g->builder, generate(g, kind, depth - 1));
    } else {
        for (size_t i = 0, count = 2 + rng_below(&g->random, 3); i < count; i++) {
            if (i) buffer_text(&g->spelling, kind == NODE_AND ? " " : " OR ");
            const filter_node *operand = generate(g, kind, depth - 1);
            built = (kind == NODE_AND ? filter_build_and : filter_build_or)(&g->builder, built, operand);
        }
    }
    buffer_byte(&g->spelling, ')');
    return built;
}

/* Compares all that an index reads of a term. It reads the text only of a field that takes one. */
static bool are_same_terms(const filter_term *a, const filter_term *b) {
    if (a->field != b->field || a->test != b->test || a->index != b->index || a->low != b->low || a->high != b->high ||
        !slice_equal(a->key, b->key) || !slice_equal(a->former_key, b->former_key))
        return false;
    if (a->id_size != b->id_size || memcmp(a->id, b->id, a->id_size) != 0) return false;
    return !filter_takes_text(a) || (slice_equal(a->text, b->text) && slice_equal(a->folded, b->folded) &&
                                     a->is_number == b->is_number && a->number == b->number);
}

static bool are_same_trees(const filter_node *a, const filter_node *b) {
    if (!a || !b) return a == b;
    return a->kind == b->kind && (a->kind != NODE_TERM || are_same_terms(a->term, b->term)) &&
           are_same_trees(a->first, b->first) && are_same_trees(a->next, b->next);
}

static value random_value(rng *random) {
    if (rng_below(random, 4) == 0) return (value){.type = VALUE_INT, .integer = 5};
    return value_of_string(PICK(random, texts));
}

/* Makes up a span, and returns whether the two filters match it, which they must agree on. */
static bool match_random_span(rng *random, const filter *built, const filter *parsed, const char *spelling) {
    buffer resource = {0};
    slice resource_key = PICK(random, keys);
    value_put_pair(&resource, 1, resource_key, random_value(random));
    source from = {.resource = buffer_slice(&resource), .service_namespace = SLICE("")};
    from.service = PICK(random, texts);
    attribute_key key = {.name = PICK(random, keys)};
    const attribute *own = &(attribute){.key = &key, .value = random_value(random)};
    slice entry = PICK(random, texts);
    record span = {.time_ns = 1, .source = &from, .attributes = &own, .attribute_count = 1};
    span.trace = random_trace(random);
    span.span = random_span(random);
    span.kind = rng_below(random, 2) ? KIND_SERVER : KIND_UNSPECIFIED;
    span.failed = rng_below(random, 2) == 0;
    span.duration_ns = (int64_t)rng_below(random, 4);
    span.entry = rng_below(random, 2) ? &entry : NULL;

    const filter *filters[] = {built, parsed};
    bool matches[COUNT(filters)];
    for (size_t i = 0; i < COUNT(filters); i++) {
        matcher m;
        matcher_init(&m, filters[i], NULL, NULL);
        matches[i] = match_record(&m, &span);
        matcher_free(&m);
    }
    check(matches[0] == matches[1], "%s matches other rows when it is built", spelling);
    buffer_free(&resource);
    return matches[0];
}

static void a_built_filter_is_its_parsed_spelling(void **state) {
    (void)state;
    size_t matched = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        arena memory = {0};
        error err;
        generator g = {.random = {seed}, .builder.memory = &memory};
        const filter_node *condition = generate(&g, NODE_TERM, 3);
        const char *spelling = buffer_c_string(&g.spelling);
        filter built = {.subject = FILTER_SPANS}, parsed;
        check_ok(filter_builder_ok(&g.builder, &err) && filter_narrow(&built, condition, &memory, &err), &err);
        check_ok(filter_parse(slice_of(spelling), FILTER_SPANS, &memory, &parsed, &err), &err);
        check(built.term_count == parsed.term_count && are_same_trees(built.root, parsed.root),
              "seed %" PRIu64 ": %s is built differently", seed, spelling);
        for (size_t i = 0; i < ROWS; i++) matched += match_random_span(&g.random, &built, &parsed, spelling);
        buffer_free(&g.spelling);
        arena_free(&memory);
    }
    assert_in_range(matched, SEEDS * ROWS / 10, SEEDS * ROWS * 9 / 10);
}

static void narrowing_keeps_the_filter_and_the_condition(void **state) {
    (void)state;
    arena memory = {0};
    error err;
    filter_builder b = {.memory = &memory};
    const filter_node *condition = filter_build_exists(&b, filter_field(TERM_ENDPOINT));
    static const char *const texts_before[] = {"a OR b", "a"};
    for (size_t i = 0; i < COUNT(texts_before); i++) {
        filter f;
        check_ok(filter_parse(slice_of(texts_before[i]), FILTER_SPANS, &memory, &f, &err), &err);
        const filter_node *before = f.root;
        size_t count = f.term_count;
        check_ok(filter_narrow(&f, NULL, &memory, &err), &err);
        assert_ptr_equal(f.root, before);
        check_ok(filter_narrow(&f, condition, &memory, &err), &err);
        assert_int_equal(f.root->kind, NODE_AND);
        assert_int_equal(f.term_count, count + 1);
        assert_int_equal(f.terms[count]->index, count);
        assert_ptr_equal(f.root->first->term, f.terms[count]);
        assert_ptr_equal(f.root->first->next, before);
    }
    assert_null(condition->next);
    assert_int_equal(condition->term->index, 0);
    arena_free(&memory);
}

static void refuses_bad_values_and_too_many_terms(void **state) {
    (void)state;
    arena memory = {0};
    error err;
    filter_builder b = {.memory = &memory};
    const filter_node *term = filter_build_issue(&b, 1), *many = NULL;
    for (size_t i = 0; i < FILTER_MAX_TERMS; i++) many = filter_build_or(&b, many, term);
    check_ok(filter_narrow(&(filter){0}, many, &memory, &err), &err);
    assert_false(filter_narrow(&(filter){0}, filter_build_or(&b, many, term), &memory, &err));
    assert_int_equal(err.kind, ERR_LIMIT);

    filter_build_equal(&b, filter_field(TERM_KIND), SLICE("web"));
    filter_build_exists(&b, filter_field(TERM_SERVICE));
    assert_false(filter_builder_ok(&b, &err));
    assert_int_equal(err.kind, ERR_INVALID);
    arena_free(&memory);
}

static void a_key_is_what_may_stand_before_a_colon(void **state) {
    (void)state;
    static const char *const cases[] = {
        "k",
        " k",
        "k ",
        "a b",
        "\"a b\"",
        "\"a",
        "\"\"",
        "",
        "attr.k",
        "attr.",
        "resource.\"a:b\"",
        "a\"b\"",
        "a:b",
        "a:",
        "a://b",
        "service",
        "service://a",
        "name",
        "any",
        "\"any\"",
        "@scope",
        "@level",
        "404",
        "1.5",
        "\"404\"",
        "2fa",
        "-k",
        "--k",
        "-",
        "NOT",
        "NOT k",
        "OR",
        "(k)",
        "k\xFF",
        "deployment.environment",
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        arena memory = {0};
        buffer text = {0};
        error err;
        filter f;
        filter_term key;
        buffer_printf(&text, "%s:*", cases[i]);
        bool is_key = filter_parse(buffer_slice(&text), FILTER_SPANS, &memory, &f, &err) && f.root->kind == NODE_TERM &&
                      f.terms[0]->test == TEST_EXISTS;
        check(filter_parse_key(slice_of(cases[i]), FILTER_SPANS, &memory, &key, &err) == is_key, "%s", cases[i]);
        check(is_key ? are_same_terms(&key, f.terms[0]) : err.kind == ERR_INVALID, "%s", cases[i]);
        buffer_free(&text);
        arena_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_built_filter_is_its_parsed_spelling),
        cmocka_unit_test(narrowing_keeps_the_filter_and_the_condition),
        cmocka_unit_test(refuses_bad_values_and_too_many_terms),
        cmocka_unit_test(a_key_is_what_may_stand_before_a_colon),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
