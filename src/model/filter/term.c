#include "model/filter/term.h"

#include <math.h>

#include "base/regex.h"
#include "base/units.h"
#include "base/utf8.h"
#include "model/filter/key.h"
#include "model/prefilter/prefilter.h"
#include "model/severity.h"
#include "model/words.h"

#define SPANS (1u << FILTER_SPANS)
#define LOGS (1u << FILTER_LOGS)
#define EXCEPTIONS (1u << FILTER_EXCEPTIONS)
#define ALL (~0u)

#define SHOWN(text) SLICE_ARGS(utf8_truncate(text, 64))

/* This list is closed: a new name would change the meaning of saved filters, unless it starts with "@". */
static const struct {
    slice name;
    term_field field;
    unsigned subjects; /* A bit for each filter_subject that has the field. */
} built_in[] = {
    {SLICE_INIT("any"), TERM_ANY, ALL},
    {SLICE_INIT("service"), TERM_SERVICE, ALL},
    {SLICE_INIT("trace_id"), TERM_TRACE_ID, SPANS | LOGS | EXCEPTIONS},
    {SLICE_INIT("span_id"), TERM_SPAN_ID, SPANS | LOGS | EXCEPTIONS},
    {SLICE_INIT("parent_span_id"), TERM_PARENT_ID, SPANS | EXCEPTIONS},
    {SLICE_INIT("name"), TERM_TEXT, SPANS | EXCEPTIONS},
    {SLICE_INIT("kind"), TERM_KIND, SPANS | EXCEPTIONS},
    {SLICE_INIT("status"), TERM_STATUS, SPANS | EXCEPTIONS},
    {SLICE_INIT("duration"), TERM_DURATION, SPANS | EXCEPTIONS},
    {SLICE_INIT("severity"), TERM_SEVERITY, LOGS},
    {SLICE_INIT("body"), TERM_TEXT, LOGS},
    {SLICE_INIT("@endpoint"), TERM_ENDPOINT, SPANS | EXCEPTIONS},
    {SLICE_INIT("@scope"), TERM_SCOPE, ALL},
    {SLICE_INIT("@event"), TERM_EVENT, LOGS},
    {SLICE_INIT("@issue"), TERM_ISSUE, SPANS | LOGS | EXCEPTIONS},
};

size_t filter_list_fields(filter_subject subject, slice names[static FILTER_FIELDS_MAX]) {
    _Static_assert(COUNT(built_in) <= FILTER_FIELDS_MAX, "a list of fields can hold them all");
    size_t count = 0;
    for (size_t i = 0; i < COUNT(built_in); i++) {
        if (built_in[i].subjects & 1u << subject) names[count++] = built_in[i].name;
    }
    return count;
}

bool filter_resolve_key(slice key, filter_subject subject, filter_term *term) {
    term->field = TERM_ATTRIBUTE;
    term->key = key;
    if (slice_starts_with(key, SLICE("attr."))) {
        term->field = TERM_RECORD_ATTRIBUTE;
        term->key = slice_tail(key, strlen("attr."));
    } else if (slice_starts_with(key, SLICE("resource."))) {
        term->field = TERM_RESOURCE_ATTRIBUTE;
        term->key = slice_tail(key, strlen("resource."));
    }
    for (size_t i = 0; i < COUNT(built_in); i++) {
        if (!slice_equal(key, built_in[i].name)) continue;
        if (built_in[i].subjects & 1u << subject) term->field = built_in[i].field;
        return true;
    }
    return !slice_starts_with(key, SLICE("@"));
}

slice term_field_name(term_field field) {
    for (size_t i = 0; i < COUNT(built_in); i++) {
        if (built_in[i].field == field && field != TERM_TEXT) return built_in[i].name;
    }
    return SLICE("");
}

void term_set_range(filter_term *term, int64_t low, int64_t high) {
    assert(term->test == TEST_EQUAL || filter_is_comparison(term));
    /* The top of an open range is INT64_MAX, so a value must stay below that to have something greater. */
    low = MIN(low, INT64_MAX - 1);
    high = MIN(high, INT64_MAX - 1);
    term->low = 0;
    term->high = INT64_MAX;
    switch (term->test) {
    case TEST_LESS: term->high = low - 1; break;
    case TEST_AT_MOST: term->high = high; break;
    case TEST_AT_LEAST: term->low = low; break;
    case TEST_GREATER: term->low = high + 1; break;
    default: term->low = low; term->high = high;
    }
    term->test = TEST_RANGE;
}

static bool interpret_severity(filter_term *term, error *err) {
    uint64_t number;
    if (text_to_u64(term->text, &number) && number <= SEVERITY_MAX) {
        term_set_range(term, (int64_t)number, (int64_t)number);
        return true;
    }
    int64_t level = severity_level(severity_of_name(term->text));
    if (level == 0 && !slice_equal_nocase(term->text, slice_of(severity_level_name(0)))) {
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not a severity; use trace, debug, info, warn, error, fatal or 0 to %d",
                          SHOWN(term->text), SEVERITY_MAX);
    }
    term_set_range(term, MAX(level * 4 - 3, 0), level * 4);
    return true;
}

static bool interpret_duration(filter_term *term, error *err) {
    int64_t duration_ns;
    if (!units_parse_duration(term->text, &duration_ns, err)) return false;
    term_set_range(term, duration_ns, duration_ns);
    return true;
}

static bool interpret_kind(filter_term *term, error *err) {
    static const span_kind kinds[] = {KIND_INTERNAL, KIND_SERVER, KIND_CLIENT, KIND_PRODUCER, KIND_CONSUMER};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        if (!slice_equal_nocase(term->text, slice_of(span_kind_name(kinds[i])))) continue;
        term_set_range(term, kinds[i], kinds[i]);
        return true;
    }
    return error_fail(err, ERR_INVALID, "'%.*s' is not a kind; use internal, server, client, producer or consumer",
                      SHOWN(term->text));
}

static bool interpret_status(filter_term *term, error *err) {
    static const span_status statuses[] = {STATUS_UNSET, STATUS_OK, STATUS_ERROR};
    for (size_t i = 0; i < COUNT(statuses); i++) {
        if (!slice_equal_nocase(term->text, slice_of(span_status_name(statuses[i])))) continue;
        term_set_range(term, statuses[i], statuses[i]);
        return true;
    }
    return error_fail(err, ERR_INVALID,
                      "'%.*s' is not a status; use unset, ok or error, or attr.status for an attribute",
                      SHOWN(term->text));
}

static bool check_id(const filter_term *term, error *err) {
    size_t size = term->field == TERM_TRACE_ID ? sizeof(trace_id) : sizeof(span_id);
    if (term->id_size != size)
        return error_fail(err, ERR_INVALID, "'%.*s' is not an id of %zu hex digits", SHOWN(term->text), 2 * size);
    return true;
}

/* Reads the term's text in each way that a row's value may call for: as a number, as an id, and in one case. */
static bool read_value(filter_term *term, arena *memory, error *err) {
    int64_t integer;
    double real;
    term->is_number = text_to_double(term->text, &real);
    if (term->is_number) term->number = text_to_i64(term->text, &integer) ? (long double)integer : real;
    if (text_from_hex(term->text, term->id, sizeof(trace_id))) term->id_size = sizeof(trace_id);
    if (text_from_hex(term->text, term->id, sizeof(span_id))) term->id_size = sizeof(span_id);

    buffer folded = {.account = memory->account};
    words_fold(&folded, term->text);
    term->folded = buffer_slice(&folded);
    bool ok = !folded.failed && arena_keep(memory, &term->folded);
    buffer_free(&folded);
    if (!ok) return account_fail(memory->account, err);
    return true;
}

static bool set_search(filter_term *term, term_test test, sought_as how, arena *memory, error *err) {
    prefilter *made = arena_alloc(memory, sizeof *made);
    if (!made) return account_fail(memory->account, err);
    prefilter_of_search(term->folded, how, made);
    term->test = test;
    term->prefilter = made;
    return true;
}

static bool interpret_search(filter_term *term, bool starred, arena *memory, error *err) {
    if (filter_is_comparison(term)) return error_fail(err, ERR_INVALID, "'any' cannot be compared");
    if (starred) return set_search(term, TEST_SUBSTRINGS, SOUGHT_AS_PIECES, memory, err);
    if (term->text.len == 0 || words_are_unspaced(term->text))
        return set_search(term, TEST_SUBSTRING, SOUGHT_AS_SUBSTRING, memory, err);
    return set_search(term, TEST_WORDS, SOUGHT_AS_WORDS, memory, err);
}

/* The pattern is compiled here only to check it. Each matcher compiles it again, for its own thread. */
static bool interpret_regex(filter_term *term, arena *memory, error *err) {
    if (!filter_takes_text(term))
        return error_fail(err, ERR_INVALID, "'%.*s' is not text, so it takes no regular expression", SHOWN(term->key));
    regex *checked;
    if (!regex_compile(term->text, memory->account, NULL, &checked, err)) return false;
    regex_free(checked);
    prefilter *made = arena_alloc(memory, sizeof *made);
    if (!made) return account_fail(memory->account, err);
    buffer words = {.account = memory->account};
    prefilter_of_regex(term->text, made, &words);
    term->prefilter = made;
    term->whole_words = buffer_slice(&words);
    bool ok = !words.failed && arena_keep(memory, &term->whole_words);
    buffer_free(&words);
    if (!ok) return account_fail(memory->account, err);
    return true;
}

/* Interprets the value of a field that does not take free text. */
static bool interpret_typed(filter_term *term, error *err) {
    if (term->field == TERM_SEVERITY) return interpret_severity(term, err);
    if (term->field == TERM_DURATION) return interpret_duration(term, err);
    if (filter_is_comparison(term)) return error_fail(err, ERR_INVALID, "'%.*s' cannot be compared", SHOWN(term->key));
    if (term->field == TERM_KIND) return interpret_kind(term, err);
    if (term->field == TERM_STATUS) return interpret_status(term, err);
    return check_id(term, err);
}

/* Whether the key, which is an attribute here, is another signal's field that compares more than plain numbers. */
static bool is_comparable_elsewhere(const filter_term *term) {
    return term->field == TERM_ATTRIBUTE &&
           (slice_equal(term->key, SLICE("severity")) || slice_equal(term->key, SLICE("duration")));
}

bool term_interpret(filter_term *term, bool quoted, bool shared, arena *memory, error *err) {
    key_set_names(term);
    if (term->test == TEST_REGEX) return interpret_regex(term, memory, err);
    if (!read_value(term, memory, err)) return false;
    bool starred = !quoted && slice_contains(term->text, SLICE("*"));
    if (term->field == TERM_WORDS || term->field == TERM_ANY) return interpret_search(term, starred, memory, err);
    if (starred && term->text.len == 1 && !filter_is_comparison(term)) {
        term->test = TEST_EXISTS;
        return true;
    }
    if (!filter_takes_text(term)) return interpret_typed(term, err);
    if (filter_is_comparison(term) && !term->is_number) {
        term->number = NAN; /* No comparison with it holds. */
        if (shared && is_comparable_elsewhere(term)) return true;
        return error_fail(err, ERR_INVALID, "a comparison needs a number, not '%.*s'; put text in quotes",
                          SHOWN(term->text));
    }
    return !starred || set_search(term, TEST_PATTERN, SOUGHT_AS_PATTERN, memory, err);
}
