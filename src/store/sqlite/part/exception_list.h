/* exception_list.h: the exceptions in a part's spans or logs, with no more of each than the list of issues needs. */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/parts.h"
#include "store/summary/history.h"

enum {
    EXCEPTION_LIST_SOURCES,
    EXCEPTION_LIST_KEYS,
    EXCEPTION_LIST_TEXTS,
    EXCEPTION_LIST_DICTIONARIES,
    EXCEPTION_LIST_HEADER = EXCEPTION_LIST_DICTIONARIES,
    EXCEPTION_LIST_ITEMS,
    EXCEPTION_LIST_SECTIONS
};

typedef struct {
    source_list sources;
    text_list keys; /* Of the attributes of the records and events that they came from. */
    text_list texts;
    bool cut; /* Some type or message was longer than is kept here. */
    uint64_t fingerprint_version;
    pb_reader items;
    exception current;
} exception_cursor;

bool exception_cursor_open(exception_cursor *c, db *d, const part *p, arena *memory, error *err);
/* False at the end, or with `items.broken` set. */
bool exception_cursor_next(exception_cursor *c);
/* Whether the filter needs only what is kept here. */
bool exception_cursor_decides(const exception_cursor *c, const filter *f, signal_kind signal);

typedef struct {
    part_dictionary lists[EXCEPTION_LIST_DICTIONARIES];
    buffer facts, items, scratch;
    bool cut;
    bool masks; /* It keeps only the masked form of each message. */
    int64_t previous_ns;
    int64_t min_ns, max_ns; /* 0 while there are none. */
} exception_encoder;

void exception_encoder_init(exception_encoder *r, bool masks);
void exception_encoder_free(exception_encoder *r);
/* What these point to must last as long as the reporter. */
void exception_encoder_add(exception_encoder *r, const record *row, signal_kind signal);
bool exception_encoder_add_stored(exception_encoder *r, exception_cursor *c, error *err);
void exception_encoder_add_history(exception_encoder *r, const history *page);
/* A failure shows in a section. */
void exception_encoder_finish(exception_encoder *r, const buffer *sections[static EXCEPTION_LIST_SECTIONS]);
