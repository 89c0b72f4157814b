#include "model/filter/term.h"

#include <math.h>

#include "base/units.h"
#include "base/utf8.h"
#include "model/filter/key.h"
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
    unsigned subjects;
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
    _Static_assert(COUNT(built_in) <= FILTER_FIELDS_MAX, "there is room for all fields");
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

static bool is_comparison(const filter_term *term) { return term->test >= TEST_LESS; }

/* Turns a test against the numbers from `low` to `high` into a range. */
static void set_range(filter_term *term, int64_t low, int64_t high) {
    term->low = term->test == TEST_GREATER ? high + 1 : term->test == TEST_LESS || term->test == TEST_AT_MOST ? 0 : low;
    term->high = term->test == TEST_LESS ? low - 1 : term->test >= TEST_AT_LEAST ? INT64_MAX : high;
    term->test = TEST_RANGE;
}

static bool interpret_severity(filter_term *term, error *err) {
    uint64_t number;
    if (text_to_u64(term->text, &number) && number <= SEVERITY_MAX) {
        set_range(term, (int64_t)number, (int64_t)number);
        return true;
    }
    int64_t level = severity_level(severity_of_name(term->text));
    if (level == 0 && !slice_equal_nocase(term->text, slice_of(severity_level_name(0)))) {
        return error_fail(err, ERR_INVALID,
                          "'%.*s' is not a severity; use trace, debug, info, warn, error, fatal or 0 to %d",
                          SHOWN(term->text), SEVERITY_MAX);
    }
    set_range(term, MAX(level * 4 - 3, 0), level * 4);
    return true;
}

static bool interpret_duration(filter_term *term, error *err) {
    int64_t duration_ns;
    if (!units_parse_duration(term->text, &duration_ns, err)) return false;
    duration_ns = MIN(duration_ns, INT64_MAX - 1);
    set_range(term, duration_ns, duration_ns);
    return true;
}

static bool interpret_name(filter_term *term, error *err) {
    bool is_kind = term->field == TERM_KIND;
    for (int i = is_kind ? KIND_INTERNAL : STATUS_UNSET; i <= (is_kind ? KIND_CONSUMER : STATUS_ERROR); i++) {
        if (!slice_equal_nocase(term->text, slice_of(is_kind ? span_kind_name(i) : span_status_name(i)))) continue;
        set_range(term, i, i);
        return true;
    }
    return error_fail(err, ERR_INVALID, "'%.*s' is not a %s", SHOWN(term->text),
                      is_kind ? "kind; use internal, server, client, producer or consumer"
                              : "status; use unset, ok or error, or attr.status for an attribute");
}

static bool interpret_id(const filter_term *term, error *err) {
    size_t size = term->field == TERM_TRACE_ID ? sizeof(trace_id) : sizeof(span_id);
    return term->id_size == size ||
           error_fail(err, ERR_INVALID, "'%.*s' is not an id of %zu hex digits", SHOWN(term->text), 2 * size);
}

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
    return ok || account_fail(memory->account, err);
}

static bool has_own_scale(const filter_term *term) {
    return term->field == TERM_ATTRIBUTE &&
           (slice_equal(term->key, SLICE("severity")) || slice_equal(term->key, SLICE("duration")));
}

bool term_interpret(filter_term *term, bool quoted, bool shared, arena *memory, error *err) {
    if (!read_value(term, memory, err)) return false;
    key_set_names(term);
    bool starred = !quoted && slice_contains(term->text, SLICE("*"));
    if (term->field == TERM_WORDS || term->field == TERM_ANY) {
        if (is_comparison(term)) return error_fail(err, ERR_INVALID, "'any' cannot be compared");
        term->test = starred                                                 ? TEST_SUBSTRINGS
                     : term->text.len == 0 || words_are_unspaced(term->text) ? TEST_SUBSTRING
                                                                             : TEST_WORDS;
        return true;
    }
    if (starred && term->text.len == 1 && !is_comparison(term)) {
        term->test = TEST_EXISTS;
        return true;
    }
    if (term->field == TERM_SEVERITY) return interpret_severity(term, err);
    if (term->field == TERM_DURATION) return interpret_duration(term, err);
    if (term->field >= TERM_TRACE_ID || term->field == TERM_ISSUE) {
        if (is_comparison(term)) return error_fail(err, ERR_INVALID, "'%.*s' cannot be compared", SHOWN(term->key));
        return term->field >= TERM_KIND ? interpret_name(term, err) : interpret_id(term, err);
    }
    if (is_comparison(term) && !term->is_number) {
        term->number = NAN; /* No comparison with it holds. */
        if (shared && has_own_scale(term)) return true;
        return error_fail(err, ERR_INVALID, "a comparison needs a number, not '%.*s'; put text in quotes",
                          SHOWN(term->text));
    }
    if (starred) term->test = TEST_PATTERN;
    return true;
}
