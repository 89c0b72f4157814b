/* Random filters on random rows, in every layout: a block must keep the rows that match one by one. A round takes its
 * texts and its terms from a few words, so that most terms match some rows and nearly match others.
 *
 * PINTAIL_SEED and PINTAIL_ROUNDS choose other rounds than the usual ones. */
#include "unit.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/utf8.h"
#include "filter_trial.h"

#define ROUNDS 60
#define FILTERS_PER_ROUND 40
#define ROWS 160
#define WORDS_PER_ROUND 3

typedef struct {
    rng random;
    arena memory;
    const char *words[WORDS_PER_ROUND];
    source sources[4];
    record rows[ROWS];
} round_state;

static size_t below(round_state *r, size_t bound) { return rng_below(&r->random, bound); }
static bool one_in(round_state *r, size_t count) { return below(r, count) == 0; }
#define PICK(r, ...) pick(r, (const char *const[]){__VA_ARGS__}, COUNT(((const char *const[]){__VA_ARGS__})))
static const char *pick(round_state *r, const char *const *among, size_t count) { return among[below(r, count)]; }
static slice some_word(round_state *r) { return slice_of(r->words[below(r, WORDS_PER_ROUND)]); }

static void *keep(round_state *r, const void *bytes, size_t size) {
    void *kept = arena_dup(&r->memory, bytes, size);
    check(kept, "out of memory");
    return kept;
}

/* Moves what was written into the round's memory. */
static const slice *finish(round_state *r, buffer *written) {
    slice text = {keep(r, written->data, written->len), written->len};
    buffer_free(written);
    return keep(r, &text, sizeof text);
}

/* ---- Texts ---- */

static uint32_t in_some_case(round_state *r, uint32_t code_point) {
    uint32_t cases[WORDS_CASES_MAX];
    return cases[below(r, words_list_cases(code_point, cases))];
}

static void put_escape(buffer *out, uint32_t code_point) {
    if (code_point >= 0x10000) {
        buffer_printf(out, "\\u%04X", 0xD800 + ((code_point - 0x10000) >> 10));
        code_point = 0xDC00 + (code_point & 0x3FF);
    }
    buffer_printf(out, "\\u%04x", code_point);
}

/* Writes the text with a few characters escaped, in another case, or after a terminal code. */
static void put_disguised(round_state *r, buffer *out, slice text, bool quotes) {
    for (size_t odds = 2 * text.len + 4; text.len;) {
        uint32_t code_point = utf8_next(&text);
        if (one_in(r, odds)) code_point = in_some_case(r, code_point);
        if (one_in(r, odds))
            buffer_text(out, PICK(r, "\x1b[31m", "\x1b[0m\x1b[1m", "\x1b", "\\e[m", "\\033[1m", "\\x1B[m", "\\u{1b}[m",
                                  "\\u001b[m", "\x1b]8;;ab\a", "\x1b(B"));
        if (one_in(r, odds)) {
            put_escape(out, code_point);
            continue;
        }
        if (quotes && (code_point == '\\' || code_point == '"' || code_point == '/')) buffer_byte(out, '\\');
        utf8_put(out, code_point);
    }
}

static void put_piece(round_state *r, buffer *out) {
    slice word = some_word(r);
    slice start = utf8_truncate(word, below(r, word.len));
    switch (below(r, 8)) {
    case 0: buffer_append(out, start); break;
    case 1: buffer_append(out, slice_tail(word, start.len)); break;
    case 2:
    case 3: buffer_append(out, word); break;
    case 4: buffer_printf(out, "%zu", below(r, 600)); break;
    default:
        buffer_text(out, PICK(r, " ", " ", " ", "_", "x", "é", "中", "\n", "\\", "\\n", "\\u", "\\u00", "\\\"", "\"",
                              "/", "\xCC\x81", "\x1b[", "m", ".", "]", "{", "-", "\\u005c", "a line of some length "));
    }
}

static const slice *some_text(round_state *r) {
    buffer text = {0};
    for (size_t pieces = one_in(r, 200) ? 900 : below(r, 5); pieces > 0; pieces--) put_piece(r, &text);
    for (size_t layer = 0; layer < 3 && one_in(r, 2); layer++) {
        buffer disguised = {0};
        put_disguised(r, &disguised, buffer_slice(&text), one_in(r, 2));
        buffer_free(&text);
        text = disguised;
    }
    return finish(r, &text);
}

/* ---- Rows ---- */

static value some_value(round_state *r, unsigned depth) {
    static const int64_t integers[] = {0, 1, -1, 404, 500, INT64_MIN, INT64_MAX, (INT64_C(1) << 53) + 1};
    static const double doubles[] = {0, -0.0, 0.5, 1, 404, 1e300, NAN, INFINITY, -INFINITY, 0x1p53, 0x1p53 + 2, 0x1p63};
    buffer inside = {0};
    switch (below(r, depth ? 6 : 9)) {
    case 0: return value_of_int(integers[below(r, COUNT(integers))]);
    case 1: return value_of_int((int64_t)below(r, 600));
    case 2: return value_of_double(doubles[below(r, COUNT(doubles))]);
    case 3: return value_of_bool(one_in(r, 2));
    case 6: return value_of_data(VALUE_BYTES, *some_text(r));
    case 7: value_put(&inside, 1, some_value(r, depth + 1)); return value_of_data(VALUE_ARRAY, *finish(r, &inside));
    case 8:
        value_put_pair(&inside, 1, SLICE("k"), some_value(r, depth + 1));
        return value_of_data(VALUE_MAP, *finish(r, &inside));
    default: return value_of_string(*some_text(r));
    }
}

/* Returns a message whose one field is a message with these attributes. */
static const slice *wrap(round_state *r, uint32_t field, buffer *attributes) {
    buffer message = {0};
    pb_put_bytes(&message, field, *finish(r, attributes));
    return finish(r, &message);
}

static void make_source(round_state *r, source *out) {
    buffer attributes = {0};
    value_put_pair(&attributes, 1, SLICE("service.name"), value_of_string(slice_of(PICK(r, "cart", "shop"))));
    value_put_pair(&attributes, 1, one_in(r, 8) ? SLICE("s") : SLICE("r"), some_value(r, 0));
    source_init(out, *wrap(r, SOURCE_RESOURCE, &attributes));
}

/* In a regular round a key's values all suit its columns. */
static void add_attributes(round_state *r, bool is_regular, record *row) {
    const attribute *own[TRIAL_KEY_COUNT];
    for (size_t key = 0; key < TRIAL_KEY_COUNT; key++) {
        attribute made = {.key = &trial_keys[key], .value = some_value(r, is_regular && key != TRIAL_KEY_O)};
        if (key == TRIAL_KEY_S && (is_regular || one_in(r, 2))) made.value = value_of_string(*some_text(r));
        bool is_stray = is_regular && key == TRIAL_KEY_N && made.value.type == VALUE_BOOL;
        if (!is_stray && one_in(r, key == TRIAL_KEY_S ? 1 : 2))
            own[row->attribute_count++] = keep(r, &made, sizeof made);
    }
    row->attributes = keep(r, own, row->attribute_count * sizeof *own);
}

static void make_row(round_state *r, filter_subject subject, bool is_regular, record *row) {
    *row = (record){.time_ns = 1, .source = &r->sources[below(r, COUNT(r->sources))]};
    row->trace.bytes[15] = (uint8_t)below(r, 3);
    row->span.bytes[7] = (uint8_t)below(r, 3);
    row->text = one_in(r, 10) ? NULL : some_text(r);
    add_attributes(r, is_regular, row);
    if (subject == FILTER_LOGS) {
        row->severity = (uint8_t)below(r, SEVERITY_MAX + 1);
        row->event_name = !is_regular && one_in(r, 2) ? some_text(r) : NULL;
        return;
    }
    row->parent.bytes[7] = (uint8_t)below(r, 3);
    row->kind = below(r, 6) & 7;
    row->status_code = below(r, 3) & 3;
    row->failed = row->status_code == STATUS_ERROR || one_in(r, 5);
    row->duration_ns = (int64_t)below(r, 4000) - 100;
    if (!one_in(r, 4)) return;
    buffer attributes = {0};
    value_put_pair(&attributes, EVENT_ATTRIBUTES, SLICE("e"), some_value(r, 0));
    row->extra = wrap(r, SPAN_EVENTS, &attributes);
}

/* ---- Filters ---- */

static void put_regex(round_state *r, buffer *out, unsigned depth) {
    for (size_t atoms = 1 + below(r, 4); atoms > 0; atoms--) {
        size_t kind = below(r, depth < 2 ? 8 : 6);
        if (kind < 3) {
            slice word = some_word(r);
            buffer_printf(out, "\\Q%.*s\\E", SLICE_ARGS(kind ? word : utf8_truncate(word, 1 + below(r, 4))));
        } else if (kind < 6) {
            buffer_text(out, PICK(r, " ", " ", "x", "é", "_", "4", ".", "^", "$", "\\b", "\\B", "\\d", "\\w", "\\s",
                                  "\\S", "\\pL", "\\p{Han}", "\\n", "\\x20", "\\x{e9}", "\\040", "\\\\", "\\.", "[ _]",
                                  "[^ ]", "[]m]", "[0-4-]", "[\\d.]", "[j-t]", "[[:alpha:] ]", "[é ]", "{", "(?i)",
                                  "(?-i)", "|", "(?m)", "\\Q\\E"));
        } else {
            buffer_text(out, PICK(r, "(", "(?:", "(?i:", "(?-i:"));
            put_regex(r, out, depth + 1);
            if (one_in(r, 2) && buffer_byte(out, '|')) put_regex(r, out, depth + 1);
            buffer_byte(out, ')');
        }
        if (one_in(r, 4))
            buffer_text(out, PICK(r, "?", "*", "+", "+?", "{2}", "{1,2}", "{0,1}", "{2,}", "{0}", "{01}"));
    }
}

static void put_pattern(round_state *r, buffer *out) {
    buffer_text(out, PICK(r, "*", "*", ""));
    for (size_t pieces = 1 + one_in(r, 3); pieces > 0; pieces--) {
        slice word = utf8_truncate(some_word(r), 1 + below(r, 12));
        for (size_t i = 0; i < word.len; i++) buffer_byte(out, strchr(" \":", word.ptr[i]) ? '*' : word.ptr[i]);
        buffer_text(out, pieces > 1 ? "*" : PICK(r, "*", "*", ""));
    }
}

static void put_term(round_state *r, buffer *out) {
    const char *key = PICK(r, "", "", "", "any", "s", "attr.s", "n", "o", "o.k", "r", "body", "name", "@event");
    size_t kind = below(r, 12);
    buffer text = {0};
    if (kind < 4) {
        put_regex(r, &text, 0);
        buffer_printf(out, "@regex%s%s:", *key ? "." : "", key);
        filter_write_quoted(out, *finish(r, &text));
    } else if (kind < 7) {
        buffer_append(&text, some_word(r));
        if (one_in(r, 4)) put_piece(r, &text);
        buffer_printf(out, "%s%s", key, *key ? ":" : "");
        filter_write_quoted(out, *finish(r, &text));
    } else if (kind < 9) {
        buffer_printf(out, "%s%s", key, *key ? ":" : "");
        put_pattern(r, out);
    } else if (kind < 11) {
        buffer_text(out, PICK(r, "n:", "n:", "n:<", "n:<=", "n:>", "n:>=", "o:>", "s:<", "any:"));
        buffer_text(out, PICK(r, "0", "-0", "1", "0.5", "404", "404.5", "9007199254740993", "9223372036854775807",
                              "-9223372036854775808", "1e19", "-1e19", "1e300", "1e999", "NaN", "4*", "inf*", "*"));
    } else {
        buffer_text(out, PICK(r, "b:true", "service:cart", "kind:server", "status:error", "severity:>=warn", "@issue:*",
                              "duration:>2us", "duration:*", "span_id:*", "parent_span_id:0000000000000001",
                              "any:0000000000000002", "any:00000000000000000000000000000001", "any:true", "\"\""));
    }
}

static void put_filter(round_state *r, buffer *out, unsigned depth) {
    if (one_in(r, 5)) buffer_byte(out, '-');
    if (depth == 2 || !one_in(r, 4)) {
        put_term(r, out);
        return;
    }
    buffer_byte(out, '(');
    put_filter(r, out, depth + 1);
    buffer_text(out, PICK(r, " ", " OR "));
    put_filter(r, out, depth + 1);
    buffer_byte(out, ')');
}

/* Returns how many of its filters told some rows from others. */
static size_t run_round(uint64_t seed) {
    round_state r = {.random = {seed}};
    for (size_t i = 0; i < WORDS_PER_ROUND; i++) {
        r.words[i] = PICK(&r, "timeout", "Disk", "u0041", "m", "aa", "404", "connection reset by peer", "/api/items",
                          "\"id\":7", "C:\\new", "Köln", "Straße", "ошибка", "οδός", "超时", "결제", "go🚀", "ǅ");
    }
    filter_subject subject = one_in(&r, 3) ? FILTER_SPANS : FILTER_LOGS;
    bool is_regular = one_in(&r, 2);
    for (size_t i = 0; i < COUNT(r.sources); i++) make_source(&r, &r.sources[i]);
    for (size_t i = 0; i < ROWS; i++) make_row(&r, subject, is_regular, &r.rows[i]);

    size_t telling = 0;
    for (size_t i = 0; i < FILTERS_PER_ROUND; i++) {
        buffer written = {0};
        put_filter(&r, &written, 0);
        slice text = *finish(&r, &written);
        filter f;
        error err;
        if (!filter_parse(text, subject, &r.memory, &f, &err)) continue;
        uint16_t rows[ROWS];
        size_t count = 0, matched = 0, odds = one_in(&r, 2) ? 1 : 1 + below(&r, 6);
        for (uint16_t row = 0; row < ROWS; row++) {
            if (one_in(&r, odds)) rows[count++] = row;
        }
        check(filter_trial(&f, r.rows, ROWS, (row_selection){rows, count}, (trial_layout)below(&r, 3), &matched, &err),
              "seed %" PRIu64 ", filter %.*s: %s", seed, SLICE_ARGS(text), err.message);
        telling += matched > 0 && matched < count;
    }
    arena_free(&r.memory);
    return telling;
}

static uint64_t setting(const char *name, uint64_t usual) {
    const char *given = getenv(name);
    return given ? strtoull(given, NULL, 10) : usual;
}

static void keeps_the_rows_that_match(void **state) {
    (void)state;
    uint64_t first = setting("PINTAIL_SEED", 1), rounds = setting("PINTAIL_ROUNDS", ROUNDS), telling = 0;
    for (uint64_t seed = first; seed < first + rounds; seed++) telling += run_round(seed);
    check(telling > rounds * FILTERS_PER_ROUND / 4, "only %" PRIu64 " filters told rows apart", telling);
}

/* These are too unlikely to come up by chance. */
static void decides_rare_spellings(void **state) {
    (void)state;
    static const struct {
        const char *filter, *text;
        bool matches;
    } cases[] = {
        {"timeout", "\\u005cu0074imeout", true},
        {"timeout", "\\\\\\u00750074imeout", true},
        {"timeout", "\\u00\x1b[m74imeout", true},
        {"timeout", "t\xC4\xB0me\\\\u001b[1mout", true},
        {"@regex:\"x(ab)+y\"", "xababy", true},
        {"@regex:\"xa{1,2}y\"", "xaay", true},
        {"@regex:\"xa{20}y\"", "xaaaaaaaaaaaaaaaaay", false},
        {"@regex:\"xa(?i)*y\"", "xY", true},
        {"@regex:\"x\\Qab\\E?y\"", "xay", true},
        {"@regex:\"(?i)disk\"", "DI\xC5\xBF\xE2\x84\xAA", true},
        {"@regex:\"id=\\w\"", "id=:", false},
    };
    source from;
    source_init(&from, SLICE(""));
    for (size_t i = 0; i < COUNT(cases); i++) {
        slice text = slice_of(cases[i].text);
        record rows[ROWS];
        for (size_t row = 0; row < ROWS; row++) rows[row] = (record){.time_ns = 1, .source = &from, .text = &text};
        arena memory = {0};
        filter f;
        error err;
        size_t matched = 0;
        check_ok(filter_parse(slice_of(cases[i].filter), FILTER_LOGS, &memory, &f, &err), &err);
        check_ok(filter_trial(&f, rows, ROWS, selection_of_all(ROWS), LAID_OUT_FLAT, &matched, &err), &err);
        check(matched == (cases[i].matches ? ROWS : 0), "%s on %s", cases[i].filter, cases[i].text);
        arena_free(&memory);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_the_rows_that_match),
        cmocka_unit_test(decides_rare_spellings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
