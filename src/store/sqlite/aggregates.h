/* aggregates.h: the summary of a part's spans or logs: their classes, and each class's tallies at a few resolutions. */
#pragma once

#include "store/feed.h"
#include "store/sqlite/coding.h"
#include "store/sqlite/parts.h"
#include "store/summary/history.h"

enum { TALLY_SOURCES, TALLY_KEYS, TALLY_NAMES, TALLY_CLASSES, TALLY_LISTS, TALLY_LEVELS = TALLY_LISTS, TALLY_SECTIONS };

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    source_list sources;
    text_list keys; /* Of the rows' attributes. */
    record *classes;
    size_t class_count;
    slice levels;
} tally_summary;

bool tally_summary_open(tally_summary *s, db *d, const part *p, arena *memory, error *err);

/* Judges each class by the feed's filter, and by a role unless that is ROLE_NONE. Returns VERDICT_MAYBE if the rows of
 * some class may differ, and else VERDICT_NO if none matches. */
verdict tally_summary_judge(const tally_summary *s, const part *p, feed *f, span_role role, verdict *of_classes);
/* Gives the sink those cells of a level that begin in the scan's range, of the classes that match for certain. */
bool tally_summary_feed(tally_summary *s, slice level, const verdict *of_classes, feed *f, tally_sink *sink,
                        error *err);

typedef struct {
    signal_kind signal;
    int64_t apdex_ns;
    lexicon lists[TALLY_LISTS];
    buffer samples;
    buffer levels;
} tallier;

void tallier_init(tallier *t, signal_kind signal, int64_t apdex_ns);
void tallier_free(tallier *t);
/* What these point to must last as long as the tallier. The summary is one by hours alone, for the same threshold. */
void tallier_add(tallier *t, const record *row);
bool tallier_add_summary(tallier *t, const tally_summary *s, error *err);
bool tallier_add_history(tallier *t, const history *page, error *err);
/* A failure shows in a section. */
void tallier_finish(tallier *t, bool hours_only, const buffer *sections[static TALLY_SECTIONS]);
