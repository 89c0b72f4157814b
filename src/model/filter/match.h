/* match.h: decides whether a filter matches. This is the only definition of what a filter means. */
#pragma once

#include "base/cancel.h"
#include "base/regex.h"
#include "model/exceptions/exception.h"
#include "model/filter/filter.h"
#include "model/metric.h"

/* What a filter is matched against. It always has a source. Besides that it may have a record, a series, an exception,
 * or an exception together with the record that reported it. */
typedef struct {
    const source *source;
    const record *record;
    const series *series;
    const exception *exception;
} match_item;

/* The working memory for matching one filter, in one thread. Matching cannot report that memory ran out or that it was
 * cancelled, so call matcher_ok before trusting the results. */
typedef struct {
    const filter *filter;
    buffer scratch;
    buffer by_source; /* This caches whether each term matched each recent source. */
    buffer patterns;  /* A regex * for each term, which is compiled when it is first needed. */
    const cancel *cancel;
    size_t work; /* How much has been done since `cancel` was last checked. */
    bool stopped;
    error failure; /* Why it has stopped. */
} matcher;

/* The matcher borrows the filter. `stop` may be NULL. */
void matcher_init(matcher *m, const filter *f, account *memory, const cancel *stop);
void matcher_free(matcher *m);
/* Fails if any match so far ran out of memory, was cancelled or passed a bound of regex.h. */
bool matcher_ok(const matcher *m, error *err);
/* Does the same, but first looks whether it has been cancelled since. */
bool matcher_check(const matcher *m, error *err);

bool match_filter(matcher *m, const match_item *item);
/* The term must be one of the matcher's filter. */
bool match_term(matcher *m, const filter_term *term, const match_item *item);
/* Whether the term matches the source itself, and so every row from it that has no attribute with the term's key. */
bool match_source(matcher *m, const filter_term *term, const source *from);
/* Whether a value that the term looks at passes its test. */
bool match_value(matcher *m, const filter_term *term, value v);
/* These give the integers, and the doubles, for which match_value holds: those from `*low` to `*high`, which may be
 * none. They return false if those are no range, as for a pattern. */
bool match_integer_range(const filter_term *term, int64_t *low, int64_t *high);
bool match_double_range(const filter_term *term, double *low, double *high);
/* Whether an attribute of one of the events in a span's `extra` passes the term's test. */
bool match_events(matcher *m, const filter_term *term, slice extra);
/* Whether a term on a trace id, or on a span's or its parent's id, matches a row that has this one. */
bool match_trace_id(const filter_term *term, const trace_id *id);
bool match_span_id(const filter_term *term, const span_id *id);

static inline bool match_record(matcher *m, const record *r) {
    return !m->filter->root || match_filter(m, &(match_item){.source = r->source, .record = r});
}

static inline bool match_series(matcher *m, const series *s) {
    return !m->filter->root || match_filter(m, &(match_item){.source = s->source, .series = s});
}

/* Finds the value that a term looks at. A kind, a status or a severity's level is given by its name. Returns false if
 * the item has no such value, and always for ids and durations. */
bool match_find_value(const filter_term *term, const match_item *item, value *out);
/* Does the same for a term on an attribute, but returns false where the value would be the source's. */
bool match_find_in_record(const filter_term *term, const record *r, value *out);
