/* exception_list.h: the exceptions in a part's spans or logs, with no more of each than the list of issues needs.
 * docs/formats/sqlite.md */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/summary/history.h"

/* These are the places of the blob's sections, and so are part of the format. The dictionaries come first. */
enum {
    EXCEPTION_LIST_SOURCES = 0,
    EXCEPTION_LIST_KEYS = 1,
    EXCEPTION_LIST_TEXTS = 2,
    EXCEPTION_LIST_HEADER = 3,
    EXCEPTION_LIST_ITEMS = 4,
};
#define EXCEPTION_LIST_DICTIONARIES 3
#define EXCEPTION_LIST_SECTIONS 5

/* ---- Reading ---- */

typedef struct {
    source_list sources;
    text_list keys; /* These are the names of the attributes of the records and events that have the exceptions. */
    text_list texts;
    bool has_cut_text; /* Some type or message was longer than is kept here. */
    uint64_t fingerprint_version;
    pb_reader items;
    exception current;
} exception_cursor;

/* Reads the list of a part that has one. The cursor, and all that it gives, lives in `memory`. */
bool exception_cursor_open(exception_cursor *c, db *d, const part *p, arena *memory, error *err);
/* Moves `current` on. Returns false at the end, and at a malformed item; exception_cursor_ok tells which. */
bool exception_cursor_next(exception_cursor *c);
bool exception_cursor_ok(const exception_cursor *c, error *err);
/* Whether the list has all that the filter looks at, so that the rows need not be read. */
bool exception_cursor_decides(const exception_cursor *c, const filter *f, signal_kind signal);

/* ---- Writing. Whatever is added, and all that it points to, must last as long as the encoder. ---- */

typedef struct {
    part_dictionary dictionaries[EXCEPTION_LIST_DICTIONARIES];
    buffer header, items, scratch;
    bool has_cut_text;
    bool masks;
    int64_t previous_ns;
    int64_t min_ns, max_ns; /* These are the times of the earliest and latest exceptions, or 0 while there are none. */
} exception_encoder;

/* If `masks` is set, only the masked form of each message is kept. */
void exception_encoder_init(exception_encoder *encoder, bool masks);
void exception_encoder_free(exception_encoder *encoder);

/* Adds the exceptions of a row, if it has any. */
void exception_encoder_add(exception_encoder *encoder, const record *row, signal_kind signal);
/* Adds all those of a cursor that has just been opened. */
bool exception_encoder_add_stored(exception_encoder *encoder, exception_cursor *c, error *err);
void exception_encoder_add_history(exception_encoder *encoder, const history *page);

/* Completes the list, once, and gives its sections, which belong to the encoder. */
void exception_encoder_finish(exception_encoder *encoder, const buffer *sections[static EXCEPTION_LIST_SECTIONS]);
