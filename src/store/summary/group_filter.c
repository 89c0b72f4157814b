#include "store/summary/group_filter.h"

#include "model/filter/key.h"
#include "store/scan.h"

/* A summary's list of exceptions has their source, type, message and fingerprint, but nothing else of their records. */
static bool exceptions_lack(term_field field) {
    switch (field) {
    case TERM_WORDS:
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE:
    case TERM_ISSUE: return false;
    default: return true;
    }
}

static bool groups_lack(term_field field, signal_kind signal) {
    switch (field) {
    case TERM_ANY:
    case TERM_TRACE_ID:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID:
    case TERM_EVENT:
    case TERM_DURATION:
    case TERM_ISSUE: return true;
    case TERM_WORDS:
    case TERM_TEXT: return signal == SIGNAL_LOGS; /* A group key has a span's name, but not a log's body. */
    default: return false;
    }
}

bool summary_needs_rows(const filter *f, signal_kind signal) {
    if (signal == SIGNAL_METRICS) return false;
    for (size_t i = 0; i < f->term_count; i++) {
        term_field field = f->terms[i]->field;
        if (f->subject == FILTER_EXCEPTIONS ? exceptions_lack(field) : groups_lack(field, signal)) return true;
    }
    return false;
}

bool summary_may_lack_words(const filter *f, const exception *report) {
    for (size_t i = 0; i < f->term_count; i++) {
        if (f->terms[i]->field == TERM_WORDS) return report->whole_message_hash != 0;
    }
    return false;
}

bool summary_group_decides(const filter_term *term, signal_kind signal, group_unknowns unknown) {
    switch (term->field) {
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE: return !unknown.has_key;
    case TERM_WORDS:
    case TERM_TEXT: return signal == SIGNAL_SPANS && !unknown.name_folded;
    case TERM_ENDPOINT: return !unknown.entry_folded;
    case TERM_ISSUE: return !unknown.has_exceptions;
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE:
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_SEVERITY: return true;
    default: return false;
    }
}

bool summary_may_have_key(const slice *keys, size_t key_count, const source *sources, size_t source_count,
                          const filter_term *term) {
    if (!key_is_of_attribute(term)) return false;
    bool may_be_in_map = false;
    for (size_t i = 0; i < key_count; i++) {
        if (key_is_named(term, keys[i]) || slice_equal(keys[i], SCAN_ANY_KEY)) return true;
        may_be_in_map |= key_is_inside(term, keys[i]);
    }
    for (size_t i = 0; may_be_in_map && i < source_count; i++) {
        if (key_reaches_maps(term, &sources[i])) return true;
    }
    return false;
}

/* A migration may bring groups whose names another engine has folded. */
static bool asks_for_folded_name(const filter_term *term, const record *group_key) {
    if (term->field == TERM_ENDPOINT) return scan_is_other(group_key->entry);
    return (term->field == TERM_WORDS || term->field == TERM_TEXT) && scan_is_other(group_key->text);
}

static verdict evaluate_term(void *context, const filter_term *term) {
    const group_filter *groups = context;
    if (!groups->decided[term->index] || asks_for_folded_name(term, groups->group_key)) return VERDICT_MAYBE;
    match_item item = {.source = groups->group_key->source, .record = groups->group_key};
    return match_term(groups->matcher, term, &item) ? VERDICT_YES : VERDICT_NO;
}

verdict group_filter_evaluate(group_filter *groups, const record *group_key, span_role role) {
    if (role && span_role_of(group_key) != role) return VERDICT_NO;
    groups->group_key = group_key;
    return filter_evaluate(groups->matcher->filter, evaluate_term, groups);
}
