#include "store/summary/judge.h"

#include "model/filter/key.h"
#include "store/scan.h"

bool summary_needs_rows(const filter *f, signal_kind signal) {
    for (size_t i = 0; signal != SIGNAL_METRICS && i < f->term_count; i++) {
        term_field field = f->terms[i]->field;
        if (field == TERM_ANY) return true;
        if (f->subject == FILTER_EXCEPTIONS) {
            if (field >= TERM_TEXT) return true;
        } else if (field == TERM_TRACE_ID || field == TERM_SPAN_ID || field == TERM_PARENT_ID || field == TERM_EVENT ||
                   field == TERM_DURATION || field == TERM_ISSUE ||
                   (signal == SIGNAL_LOGS && (field == TERM_WORDS || field == TERM_TEXT))) {
            return true;
        }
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

/* A migration may bring classes whose names another engine has folded. */
static bool asks_for_folded_name(const filter_term *term, const record *group_key) {
    if (term->field == TERM_ENDPOINT) return scan_is_other(group_key->entry);
    return (term->field == TERM_WORDS || term->field == TERM_TEXT) && scan_is_other(group_key->text);
}

static verdict judge_term(void *context, const filter_term *term) {
    const group_judge *judge = context;
    if (!judge->decided[term->index] || asks_for_folded_name(term, judge->group_key)) return VERDICT_MAYBE;
    match_item item = {.source = judge->group_key->source, .record = judge->group_key};
    return match_term(judge->matcher, term, &item) ? VERDICT_YES : VERDICT_NO;
}

verdict summary_judge_group(group_judge *judge, const record *group_key, span_role role) {
    if (role && span_role_of(group_key) != role) return VERDICT_NO;
    judge->group_key = group_key;
    return filter_evaluate(judge->matcher->filter, judge_term, judge);
}
