/* group_filter.h: decides which filters a summary can answer, for every engine.
 *
 * A summary counts records in groups: those of one source and severity, or of one source, kind, status and name. A
 * group key is a record that has only those fields, and stands for all of its group. */
#pragma once

#include "model/exceptions/exception.h"
#include "model/filter/match.h"

/* Returns whether the filter can only be evaluated on rows, whatever a summary holds. */
bool summary_needs_rows(const filter *f, signal_kind signal);

/* Returns whether the filter looks for words, and the report's message is a masked form that may have lost them. */
bool summary_may_lack_words(const filter *f, const exception *report);

/* What the records of a group may differ by, without its group key showing it. */
typedef struct {
    bool has_key;                   /* Some record has the attribute that the term names. */
    bool has_exceptions;            /* Some record reports an exception. */
    bool name_folded, entry_folded; /* The group key has SCAN_OTHER in place of that name. */
} group_unknowns;

/* Returns whether the term gives all records of a group the same answer as their group key. */
bool summary_group_decides(const filter_term *term, signal_kind signal, group_unknowns unknown);

/* Returns whether records of these sources, whose attributes have these keys, may have the value that the term asks
 * for. */
bool summary_may_have_key(const slice *keys, size_t key_count, const source *sources, size_t source_count,
                          const filter_term *term);

typedef struct {
    matcher *matcher;
    bool decided[2 * FILTER_MAX_TERMS]; /* The caller sets this for each term, from summary_group_decides. */
    const record *group_key;            /* group_filter_evaluate sets this. */
} group_filter;

/* Evaluates the matcher's filter on a group, together with a role unless that is ROLE_NONE. VERDICT_MAYBE means that
 * only its rows can tell. */
verdict group_filter_evaluate(group_filter *groups, const record *group_key, span_role role);

/* Adds one group's verdict to that of the groups before it, which starts as VERDICT_NO. The result is VERDICT_MAYBE if
 * any of them needs its rows, and otherwise says whether any of them matches. */
static inline verdict summary_combine_verdicts(verdict so_far, verdict of_group) {
    return so_far == VERDICT_MAYBE || of_group == VERDICT_NO ? so_far : of_group;
}
