/* exception_list.h: the exceptions in a part's spans or logs, with no more of each than the list of issues needs. */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

enum {
    REPORT_SOURCES,
    REPORT_KEYS,
    REPORT_TEXTS,
    REPORT_LISTS,
    REPORT_FACTS = REPORT_LISTS,
    REPORT_ITEMS,
    REPORT_SECTIONS
};

typedef struct {
    source_list sources;
    text_list keys; /* Of the attributes of the records and events that they came from. */
    text_list texts;
    bool cut; /* Some type or message was longer than is kept here. */
    uint64_t fingerprint_version;
    pb_reader items;
    exception current;
} report_cursor;

bool report_cursor_open(report_cursor *c, db *d, const part *p, arena *memory, error *err);
/* False at the end, or with `items.broken` set. */
bool report_cursor_next(report_cursor *c);
/* Whether the filter needs only what is kept here. */
bool report_cursor_decides(const report_cursor *c, const filter *f, signal_kind signal);

typedef struct {
    lexicon lists[REPORT_LISTS];
    buffer facts, items, scratch;
    bool cut;
    bool masks; /* It keeps only the masked form of each message. */
    int64_t previous_ns;
    int64_t min_ns, max_ns; /* 0 while there are none. */
} reporter;

void reporter_init(reporter *r, bool masks);
void reporter_free(reporter *r);
/* What these point to must last as long as the reporter. */
void reporter_add(reporter *r, const record *row, signal_kind signal);
bool reporter_add_stored(reporter *r, report_cursor *c, error *err);
void reporter_add_history(reporter *r, const history *page);
/* A failure shows in a section. */
void reporter_finish(reporter *r, const buffer *sections[static REPORT_SECTIONS]);
