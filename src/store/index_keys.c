#include "store/index_keys.h"

bool index_term_integer(const filter_term *term, int64_t *out) {
    bool is_in_range = term->number >= (long double)INT64_MIN && term->number <= (long double)INT64_MAX;
    if (!term->is_number || !is_in_range) return false;
    *out = (int64_t)term->number;
    return true;
}

static void add_phrase(index_lookup *lookup, slice text, words_fit fit) {
    assert(lookup->phrase_count < COUNT(lookup->phrases));
    lookup->phrases[lookup->phrase_count++] = (index_phrase){.text = text, .fit = fit};
}

static void seek_text(index_lookup *lookup, index_scope scope, const filter_term *term) {
    lookup->scope = scope;
    add_phrase(lookup, filter_term_sought(term), filter_term_fit(term));
}

/* A number matches however it is written, and an index knows it as an integer or a double prints. */
static void seek_value(index_lookup *lookup, index_scope scope, const filter_term *term) {
    seek_text(lookup, scope, term);
    if (!term->is_number || term->test != TEST_EQUAL) return;
    int64_t integer;
    if (index_term_integer(term, &integer))
        add_phrase(lookup, text_from_i64(lookup->as_integer, integer), WORDS_FIT_EXACTLY);
    add_phrase(lookup, text_from_double(lookup->as_double, (double)term->number), WORDS_FIT_EXACTLY);
}

/* Adds the term's value to what is sought, if that is a trace id. */
static void add_own_trace(index_lookup *lookup, const filter_term *term) {
    if (term->id_size != sizeof(trace_id)) return;
    memcpy(&lookup->own_trace, term->id, sizeof lookup->own_trace);
    lookup->traces = &lookup->own_trace;
    lookup->trace_count = 1;
}

static void seek_trace(index_lookup *lookup, const filter_term *term) {
    if (term->test == TEST_AMONG) {
        lookup->scope = INDEX_IN_TRACE_ID;
        lookup->traces = term->traces;
        lookup->trace_count = term->trace_count;
    } else if (term->test == TEST_EQUAL) {
        lookup->scope = INDEX_IN_TRACE_ID;
        add_own_trace(lookup, term);
    }
}

static void seek_anywhere(index_lookup *lookup, const filter_term *term) {
    if (term->id_size == sizeof(span_id)) return; /* It may match a span's id, which gives no key. */
    add_own_trace(lookup, term);
    seek_text(lookup, INDEX_IN_ANYTHING, term);
}

void index_lookup_init(index_lookup *lookup, const filter_term *term, filter_subject subject) {
    *lookup = (index_lookup){.scope = INDEX_IN_NOTHING};
    switch (term->field) {
    case TERM_ANY: seek_anywhere(lookup, term); break;
    case TERM_TRACE_ID: seek_trace(lookup, term); break;
    case TERM_WORDS:
    case TERM_TEXT:
        seek_text(lookup, subject == FILTER_EXCEPTIONS ? INDEX_IN_EXCEPTION : INDEX_IN_MAIN_TEXT, term);
        break;
    case TERM_ENDPOINT:
    case TERM_EVENT: seek_text(lookup, INDEX_IN_LABEL, term); break;
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE: seek_value(lookup, INDEX_IN_ATTRIBUTE, term); break;
    case TERM_RESOURCE_ATTRIBUTE: seek_value(lookup, INDEX_IN_RESOURCE, term); break;
    case TERM_SERVICE:
    case TERM_SCOPE:
    case TERM_ISSUE:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID:
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_DURATION:
    case TERM_SEVERITY: break;
    }
}
