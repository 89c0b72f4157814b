/* aggregate_summary.h: the summary of a part's spans or logs: their classes, and each class's aggregates at a few
 * resolutions.
 */
#pragma once

#include "store/feed.h"
#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

enum {
    AGGREGATE_SOURCES,
    AGGREGATE_KEYS,
    AGGREGATE_NAMES,
    AGGREGATE_CLASSES,
    AGGREGATE_LISTS,
    AGGREGATE_LEVELS = AGGREGATE_LISTS,
    AGGREGATE_SECTIONS
};

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    source_list sources;
    text_list keys; /* Of the rows' attributes. */
    record *classes;
    size_t group_count;
    slice levels;
} aggregate_summary;

bool aggregate_summary_open(aggregate_summary *s, db *d, const part *p, arena *memory, error *err);

/* Judges each class by the feed's filter, and by a role unless that is ROLE_NONE. Returns VERDICT_MAYBE if the rows of
 * some class may differ, and else VERDICT_NO if none matches. */
verdict aggregate_summary_judge(const aggregate_summary *s, const part *p, feed *f, span_role role,
                                verdict *of_classes);
/* Gives the sink those cells of a level that begin in the scan's range, of the classes that match for certain. */
bool aggregate_summary_feed(aggregate_summary *s, slice level, const verdict *of_classes, feed *f, aggregate_sink *sink,
                            error *err);

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    lexicon lists[AGGREGATE_LISTS];
    buffer samples;
    buffer levels;
} aggregator;

void aggregator_init(aggregator *t, signal_kind signal, int64_t apdex_ns);
void aggregator_free(aggregator *t);
/* What these point to must last as long as the aggregator. The summary is one by hours alone, for the same threshold.
 */
void aggregator_add(aggregator *t, const record *row);
bool aggregator_add_summary(aggregator *t, const aggregate_summary *s, error *err);
bool aggregator_add_history(aggregator *t, const history *page, error *err);
/* A failure shows in a section. */
void aggregator_finish(aggregator *t, bool hours_only, const buffer *sections[static AGGREGATE_SECTIONS]);
