/* match.h: decides whether a filter matches. This is the only definition of what a filter means. */
#pragma once

#include "base/cancel.h"
#include "model/exceptions/exception.h"
#include "model/filter/filter.h"
#include "model/metric.h"

/* A source, and with it a record, a series, an exception, or an exception and its record. */
typedef struct {
    const source *source;
    const record *record;
    const series *series;
    const exception *exception;
} match_item;

/* For one thread. Matching cannot report a lack of memory or that it was cancelled, so ask matcher_ok before trusting
 * the results. */
typedef struct {
    const filter *filter;
    buffer scratch;
    buffer by_source; /* Remembers what each term made of recent sources. */
    const cancel *cancel;
    size_t work; /* Since `cancel` was last asked. */
    bool stopped;
} matcher;

/* `stop` may be NULL. */
void matcher_init(matcher *m, const filter *f, account *memory, const cancel *stop);
void matcher_free(matcher *m);
bool matcher_ok(const matcher *m, error *err);

bool match_filter(matcher *m, const match_item *item);
bool match_term(matcher *m, const filter_term *term, const match_item *item);
/* Whether the term matches whatever this source sends, unless that has the term's attribute itself. */
bool match_source(matcher *m, const filter_term *term, const source *from);

static inline bool match_record(matcher *m, const record *r) {
    return !m->filter->root || match_filter(m, &(match_item){.source = r->source, .record = r});
}

static inline bool match_series(matcher *m, const series *s) {
    return !m->filter->root || match_filter(m, &(match_item){.source = s->source, .series = s});
}

/* The value that a term looks at, where a severity is its level. False if there is none, and for ids and durations. */
bool match_find_value(const filter_term *term, const match_item *item, value *out);
