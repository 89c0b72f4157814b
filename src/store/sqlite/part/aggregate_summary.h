/* aggregate_summary.h: the summary of a part's spans or logs. It lists their groups, and has each group's aggregates at
 * a few resolutions of time. docs/formats/sqlite.md */
#pragma once

#include "store/scan_worker.h"
#include "store/sqlite/part/coding.h"
#include "store/summary/group_filter.h"
#include "store/summary/history.h"

/* These are the places of the blob's sections, and so are part of the format. The dictionaries come first. */
enum { AGGREGATE_SOURCES = 0, AGGREGATE_KEYS = 1, AGGREGATE_NAMES = 2, AGGREGATE_GROUPS = 3, AGGREGATE_LEVELS = 4 };
#define AGGREGATE_DICTIONARIES 4
#define AGGREGATE_SECTIONS 5

/* ---- Reading ---- */

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    source_list sources;
    text_list keys;     /* These are the names of all attributes that the rows have. */
    record *group_keys; /* Each has only the fields that the rows of its group share. */
    size_t group_count;
    slice levels;
} aggregate_summary;

/* Reads the summary of a part that has one. It lives in `memory`. */
bool aggregate_summary_open(aggregate_summary *s, db *d, const part *p, arena *memory, error *err);

/* These two do the same in steps. The first reads only `sources` and `keys`, which tell whether the rest is of use. */
bool aggregate_summary_read_outline(aggregate_summary *s, const part *p, blob_reader *blob, error *err);
bool aggregate_summary_read_rest(aggregate_summary *s, blob_reader *blob, error *err);

/* Returns whether the rows of each group agree in what a term or a key looks at. It needs only the outline. */
bool aggregate_summary_decides(const aggregate_summary *s, const part *p, const filter_term *term);
/* Fills in each group's verdict by the filter, and by a role unless that is ROLE_NONE. Returns VERDICT_MAYBE if the
 * rows of some group may differ, and otherwise VERDICT_YES or VERDICT_NO for whether any group matches. */
verdict aggregate_summary_evaluate(const aggregate_summary *s, group_filter *groups, span_role role,
                                   verdict *group_verdicts);
/* Feeds those cells of a level that begin in the scan's range, and whose groups match for certain. */
bool aggregate_summary_feed(aggregate_summary *s, slice level, const verdict *group_verdicts, scan_worker *w,
                            error *err);

/* ---- Writing. Whatever is added, and all that it points to, must last as long as the builder. ---- */

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    part_dictionary dictionaries[AGGREGATE_DICTIONARIES];
    buffer samples;
    buffer levels;
} aggregate_summary_builder;

void aggregate_summary_builder_init(aggregate_summary_builder *b, signal_kind signal, int64_t apdex_ns);
void aggregate_summary_builder_free(aggregate_summary_builder *b);

void aggregate_summary_builder_add(aggregate_summary_builder *b, const record *row);
/* The summary must have only the level of hours, and for spans the builder's Apdex threshold. */
bool aggregate_summary_builder_add_summary(aggregate_summary_builder *b, const aggregate_summary *s, error *err);
bool aggregate_summary_builder_add_history(aggregate_summary_builder *b, const history *page, error *err);

/* Encodes the summary, once, and gives its sections, which belong to the builder. It has the levels that are worth
 * their size, or only that of hours if `hours_only` is set. */
void aggregate_summary_builder_finish(aggregate_summary_builder *b, bool hours_only,
                                      const buffer *sections[static AGGREGATE_SECTIONS]);
