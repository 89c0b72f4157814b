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
    AGGREGATE_GROUPS,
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
                                verdict *group_verdicts);
/* Gives the sink those cells of a level that begin in the scan's range, of the classes that match for certain. */
bool aggregate_summary_feed(aggregate_summary *s, slice level, const verdict *group_verdicts, feed *f,
                            aggregate_spec *spec, error *err);

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    part_dictionary lists[AGGREGATE_LISTS];
    buffer samples;
    buffer levels;
} aggregate_summary_builder;

void aggregate_summary_builder_init(aggregate_summary_builder *t, signal_kind signal, int64_t apdex_ns);
void aggregate_summary_builder_free(aggregate_summary_builder *t);
/* What these point to must last as long as the aggregator. The summary is one by hours alone, for the same threshold.
 */
void aggregate_summary_builder_add(aggregate_summary_builder *t, const record *row);
bool aggregate_summary_builder_add_summary(aggregate_summary_builder *t, const aggregate_summary *s, error *err);
bool aggregate_summary_builder_add_history(aggregate_summary_builder *t, const history *page, error *err);
/* A failure shows in a section. */
void aggregate_summary_builder_finish(aggregate_summary_builder *t, bool hours_only,
                                      const buffer *sections[static AGGREGATE_SECTIONS]);
