/* judge.h: which filters a summary can answer. A class is the records of one source and severity, or of one source,
 * kind, status and name. */
#pragma once

#include "model/exceptions/exception.h"
#include "model/filter/match.h"

/* Whether the filter can only be judged on rows, whatever a segment holds. */
bool summary_needs_rows(const filter *f, signal_kind signal);

/* Whether the filter looks for words, and the report's message is a masked form that may have lost them. */
bool summary_may_lack_words(const filter *f, const exception *report);

/* What the records of a class may differ by. */
typedef struct {
    bool has_key; /* Some record has the attribute that the term names. */
    bool has_exceptions;
    bool name_folded, entry_folded;
} group_unknowns;

/* Whether all records of a class get the same answer as the one that stands for it. */
bool summary_group_decides(const filter_term *term, signal_kind signal, group_unknowns unknown);

/* Whether records of these sources, whose attributes have these keys, may have the value that the term asks for. */
bool summary_may_have_key(const slice *keys, size_t key_count, const source *sources, size_t source_count,
                          const filter_term *term);

typedef struct {
    matcher *matcher;
    bool decided[2 * FILTER_MAX_TERMS]; /* For each of its terms, by summary_group_decides. */
    const record *group_key;
} group_judge;

/* Judges a class by the filter, and by a role unless that is ROLE_NONE. */
verdict summary_judge_group(group_judge *judge, const record *group_key, span_role role);
