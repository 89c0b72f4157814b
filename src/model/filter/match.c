#include "model/filter/match.h"

#include <endian.h>
#include <stdlib.h>

#include "model/filter/compare.h"
#include "model/filter/key.h"

#define SOURCES_CACHED 128
/* Work is counted in bytes compared, and each test counts for a few more. The slowest take some 20 ns a byte. */
#define WORK_PER_TEST 16
#define WORK_BETWEEN_CHECKS (256 * KIB)

void matcher_init(matcher *m, const filter *f, account *memory, const cancel *stop) {
    *m = (matcher){.filter = f,
                   .scratch.account = memory,
                   .by_source.account = memory,
                   .patterns.account = memory,
                   .cancel = stop};
    size_t size = f->term_count * SOURCES_CACHED * sizeof(uint64_t);
    if (size && buffer_extend(&m->by_source, size)) memset(m->by_source.data, 0, size);
}

void matcher_free(matcher *m) {
    buffer_free(&m->scratch);
    buffer_free(&m->by_source);
    for (size_t i = 0; i < BUFFER_COUNT(&m->patterns, regex *); i++) regex_free(BUFFER_ITEMS(&m->patterns, regex *)[i]);
    buffer_free(&m->patterns);
}

bool matcher_ok(const matcher *m, error *err) {
    if (!buffer_ok(&m->scratch, err) || !buffer_ok(&m->by_source, err)) return false;
    if (m->stopped) *err = m->failure;
    for (size_t i = 0; i < BUFFER_COUNT(&m->patterns, regex *); i++) {
        const regex *pattern = BUFFER_ITEMS(&m->patterns, regex *)[i];
        if (pattern && !regex_ok(pattern, err)) return false;
    }
    return !m->stopped;
}

bool matcher_check(const matcher *m, error *err) {
    if (m->cancel && !cancel_check(m->cancel, err)) return false;
    return matcher_ok(m, err);
}

/* Counts work, and returns false once the query is cancelled. A scan checks for that every so many rows, which is not
 * enough, because one row can cost a million times what another does. */
static bool may_work(matcher *m, size_t bytes) {
    m->work += WORK_PER_TEST + bytes;
    if (UNLIKELY(m->work >= WORK_BETWEEN_CHECKS)) {
        m->work = 0;
        if (!m->stopped && m->cancel) m->stopped = !cancel_check(m->cancel, &m->failure);
    }
    return !m->stopped;
}

/* Returns the term's regular expression, or stops the matcher and returns NULL. */
static regex *pattern_of(matcher *m, const filter_term *term) {
    if (UNLIKELY(m->patterns.len == 0)) {
        size_t size = m->filter->term_count * sizeof(regex *);
        if (buffer_extend(&m->patterns, size)) memset(m->patterns.data, 0, size);
        m->stopped = !buffer_ok(&m->patterns, &m->failure);
        if (m->stopped) return NULL;
    }
    regex **pattern = &BUFFER_ITEMS(&m->patterns, regex *)[term->index];
    if (UNLIKELY(!*pattern)) {
        m->work = WORK_BETWEEN_CHECKS; /* A large one takes milliseconds to compile. */
        m->stopped = !regex_compile(term->text, m->patterns.account, m->cancel, pattern, &m->failure);
    }
    return *pattern;
}

/* Prepares to test so many bytes. Returns false if the matcher has stopped. */
static inline bool begin_comparison(matcher *m, const filter_term *term, size_t bytes, comparison *out) {
    if (!may_work(m, bytes)) return false;
    regex *pattern = term->test == TEST_REGEX ? pattern_of(m, term) : NULL;
    *out = (comparison){.term = term, .pattern = pattern, .scratch = &m->scratch};
    return !m->stopped;
}

static bool test_text(matcher *m, const filter_term *term, slice text) {
    comparison c;
    return begin_comparison(m, term, text.len, &c) && compare_text(&c, text);
}

bool match_value(matcher *m, const filter_term *term, value v) {
    comparison c;
    return begin_comparison(m, term, value_has_data(v) ? v.size : 0, &c) && compare_value(&c, v);
}

static bool any_value(matcher *m, const filter_term *term, value_walk pairs) {
    slice key;
    for (value v; value_next_pair(&pairs, &key, &v);) {
        if (match_value(m, term, v)) return true;
    }
    return false;
}

/* ---- Finding a term's value ---- */

static bool find_text(const slice *text, value *out) {
    *out = value_of_string(text_at(text));
    return text != NULL;
}

static bool find_in_source(const filter_term *term, const source *from, value *out) {
    switch (term->field) {
    case TERM_SERVICE: return find_text(&from->service, out);
    case TERM_SCOPE: *out = value_of_string(value_field(from->scope, PB_LEN(1)).bytes); return out->size > 0;
    case TERM_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
        return key_find_named(term, source_attributes(from), out) ||
               key_find_inside(term, source_attributes(from), out);
    default: return false;
    }
}

static bool find_named(const filter_term *term, const match_item *item, value *out) {
    if (item->series) return key_find_named(term, series_attributes(item->series), out);
    if (item->exception && key_find_named(term, value_walk_field(item->exception->event, EVENT_ATTRIBUTES), out))
        return true;
    return item->record && key_find_named_in_record(term, item->record, out);
}

static bool find_in_maps(const filter_term *term, const match_item *item, value *out) {
    if (item->series) return key_find_inside(term, series_attributes(item->series), out);
    if (item->exception && key_find_inside(term, value_walk_field(item->exception->event, EVENT_ATTRIBUTES), out))
        return true;
    return item->record && key_find_inside_record(term, item->record, out);
}

static bool find_in_item(const filter_term *term, const match_item *item, value *out) {
    if (!key_is_of_attribute(term)) return false;
    return find_named(term, item, out) || (find_in_maps(term, item, out) && key_reaches_maps(term, item->source));
}

bool match_find_in_record(const filter_term *term, const record *r, value *out) {
    return find_in_item(term, &(match_item){.source = r->source, .record = r}, out);
}

static bool find_name(const char *name, value *out) {
    slice text = slice_of(name);
    return find_text(&text, out);
}

bool match_find_value(const filter_term *term, const match_item *item, value *out) {
    const record *r = item->record;
    switch (r ? term->field : TERM_ATTRIBUTE) {
    case TERM_TEXT: return find_text(r->text, out);
    case TERM_ENDPOINT: return find_text(r->entry, out);
    case TERM_EVENT: return find_text(r->event_name, out);
    case TERM_KIND: return find_name(span_kind_name(span_kind_shown(r)), out);
    case TERM_STATUS: return find_name(span_status_name(span_status_shown(r)), out);
    case TERM_SEVERITY: return find_name(severity_level_name(severity_level(r->severity)), out);
    default: break;
    }
    return find_in_item(term, item, out) || find_in_source(term, item->source, out);
}

/* ---- Matching a term ---- */

/* NAMESPACE/NAME is the service of that name in just that namespace, which may be empty. */
static bool is_qualified_name(const filter_term *term, const source *from) {
    slice space = from->service_namespace, text = term->text;
    return term->test == TEST_EQUAL && text.len == space.len + 1 + from->service.len && text.ptr[space.len] == '/' &&
           slice_starts_with(text, space) && slice_equal(slice_tail(text, space.len + 1), from->service);
}

bool match_source(matcher *m, const filter_term *term, const source *from) {
    if (m->by_source.failed) return false;
    /* A memo is the source's id with the answer in its lowest bit, and the next bit set so that it is never 0. */
    uint64_t *memo =
        &BUFFER_ITEMS(&m->by_source, uint64_t)[term->index * SOURCES_CACHED + from->id.high % SOURCES_CACHED];
    if ((*memo | 1) != (from->id.low | 3)) {
        value v;
        bool matches = term->field == TERM_ANY ? any_value(m, term, source_attributes(from))
                                               : find_in_source(term, from, &v) && match_value(m, term, v);
        if (term->field == TERM_SERVICE && is_qualified_name(term, from)) matches = true;
        *memo = (from->id.low | 3) - !matches;
    }
    return *memo & 1;
}

static bool match_words(matcher *m, const filter_term *term, const match_item *item) {
    if (item->series) return any_value(m, term, series_attributes(item->series));
    if (item->exception) {
        return test_text(m, term, item->exception->type) || test_text(m, term, item->exception->message);
    }
    if (!item->record) return false;
    slice text = m->filter->subject == FILTER_LOGS ? log_searched_text(item->record) : text_at(item->record->text);
    return test_text(m, term, text);
}

static bool is_id(const filter_term *term, slice id) {
    static const char absent[sizeof(trace_id)];
    if (slice_equal(id, (slice){absent, id.len})) return false;
    return term->test == TEST_EXISTS || slice_equal(id, (slice){(const char *)term->id, term->id_size});
}

bool match_events(matcher *m, const filter_term *term, slice extra) {
    value_walk events = value_walk_field(extra, SPAN_EVENTS);
    for (slice event; value_next_message(&events, &event);) {
        if (any_value(m, term, value_walk_field(event, EVENT_ATTRIBUTES))) return true;
    }
    return false;
}

static bool match_anywhere(matcher *m, const filter_term *term, const match_item *item) {
    if (match_words(m, term, item) || match_source(m, term, item->source)) return true;
    const record *r = item->record;
    if (!r) return false;
    for (size_t i = 0; i < r->attribute_count; i++) {
        if (match_value(m, term, r->attributes[i]->value)) return true;
    }
    if (is_id(term, SLICE_OF_OBJECT(r->trace)) || is_id(term, SLICE_OF_OBJECT(r->span))) return true;
    if (item->exception) return any_value(m, term, value_walk_field(item->exception->event, EVENT_ATTRIBUTES));
    if (m->filter->subject != FILTER_SPANS) return false;
    return match_events(m, term, text_at(r->extra)) || is_id(term, SLICE_OF_OBJECT(r->parent));
}

static bool match_text(matcher *m, const filter_term *term, const slice *text) {
    return text && test_text(m, term, *text);
}

static bool in_range(const filter_term *term, int64_t number) {
    return term->test == TEST_EXISTS || (number >= term->low && number <= term->high);
}

static uint64_t first_half(const trace_id *id) {
    uint64_t half;
    memcpy(&half, id->bytes, sizeof half);
    return be64toh(half);
}

/* Millions of rows may be tested, so this searches by the first half of an id, with no branch to mispredict. */
static bool is_among(const filter_term *term, const trace_id *id) {
    const trace_id *at = term->traces, *end = at + term->trace_count;
    uint64_t sought = first_half(id);
    for (size_t left = term->trace_count; left > 1; left -= left / 2)
        at += first_half(at + left / 2) < sought ? left / 2 : 0;
    if (at < end && first_half(at) < sought) at++;
    return at < end && first_half(at) == sought &&
           bsearch(id, at, (size_t)(end - at), sizeof *at, trace_id_compare) != NULL;
}

bool match_trace_id(const filter_term *term, const trace_id *id) {
    return term->test == TEST_AMONG ? is_among(term, id) : is_id(term, SLICE_OF_OBJECT(*id));
}

bool match_span_id(const filter_term *term, const span_id *id) { return is_id(term, SLICE_OF_OBJECT(*id)); }

static bool match_field(matcher *m, const filter_term *term, const record *r) {
    switch (term->field) {
    case TERM_TEXT: return match_text(m, term, r->text);
    case TERM_ENDPOINT: return match_text(m, term, r->entry);
    case TERM_EVENT: return match_text(m, term, r->event_name);
    case TERM_TRACE_ID: return match_trace_id(term, &r->trace);
    case TERM_SPAN_ID: return match_span_id(term, &r->span);
    case TERM_PARENT_ID: return match_span_id(term, &r->parent);
    case TERM_KIND: return in_range(term, span_kind_shown(r));
    case TERM_STATUS: return in_range(term, span_status_shown(r));
    case TERM_DURATION: return in_range(term, span_duration_ns(r));
    case TERM_SEVERITY: return in_range(term, r->severity);
    default: return false;
    }
}

/* An exception that comes with its record may have no fingerprint yet, and then gets one here. */
static bool in_issue(matcher *m, const filter_term *term, const exception_walk *walk, exception e) {
    if (term->test == TEST_EXISTS) return true;
    if (!e.fingerprint) {
        if (!may_work(m, e.message.len + e.stack.len) || !exception_identify(walk, &e, &m->scratch)) return false;
    }
    return lineage_finds(m->filter->lineage, filter_issue_id(term), &e);
}

static bool match_issue(matcher *m, const filter_term *term, const match_item *item) {
    const exception *own = item->exception;
    if (!item->record)
        return own && (term->test == TEST_EXISTS || lineage_finds(m->filter->lineage, filter_issue_id(term), own));
    bool of_span = own ? own->event.len > 0 : m->filter->subject == FILTER_SPANS;
    exception_walk walk = exception_walk_record(item->record, of_span ? SIGNAL_SPANS : SIGNAL_LOGS);
    if (own) return in_issue(m, term, &walk, *own);
    for (exception e; exception_next(&walk, &e);) {
        if (in_issue(m, term, &walk, e)) return true;
    }
    return false;
}

bool match_term(matcher *m, const filter_term *term, const match_item *item) {
    value own;
    switch (term->field) {
    case TERM_WORDS: return match_words(m, term, item);
    case TERM_ANY: return match_anywhere(m, term, item);
    case TERM_ISSUE: return match_issue(m, term, item);
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE:
        if (find_in_item(term, item, &own)) return match_value(m, term, own);
        return match_source(m, term, item->source);
    default:
        /* The span of a log's exception is another row, which query/issues/reports.c brings in. */
        if (item->exception && item->exception->event.len == 0 && filter_is_of_span(term)) return false;
        return item->record && match_field(m, term, item->record);
    }
}

/* ---- Matching a filter ---- */

typedef struct {
    matcher *matcher;
    const match_item *item;
} match_context;

static verdict evaluate_term(void *context, const filter_term *term) {
    const match_context *c = context;
    return match_term(c->matcher, term, c->item) ? VERDICT_YES : VERDICT_NO;
}

bool match_filter(matcher *m, const match_item *item) {
    if (!may_work(m, m->filter->term_count * WORK_PER_TEST)) return false;
    return filter_evaluate(m->filter, evaluate_term, &(match_context){.matcher = m, .item = item}) == VERDICT_YES;
}
