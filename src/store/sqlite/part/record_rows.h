/* record_rows.h: a part's spans or logs, in order of arrival. docs/formats/sqlite.md
 *
 * The blob has dictionaries of what the rows repeat, and then a section for each field, since similar bytes compress
 * best next to each other. */
#pragma once

#include "store/sqlite/part/coding.h"

/* These numbers are part of the format. The blob's sections are the dictionaries in this order, and then the fields. */
enum { LIST_SOURCES = 0, LIST_TEXTS = 1, LIST_EXTRAS = 2, LIST_KEYS = 3, LIST_ATTRIBUTES = 4 };
#define RECORD_DICTIONARIES 5
enum {
    FIELD_SEQ = 0,
    FIELD_TIME = 1,
    FIELD_SOURCE = 2,
    FIELD_TRAITS = 3,
    FIELD_TEXTS = 4,
    FIELD_ATTRIBUTES = 5,
    FIELD_SECOND_TIME = 6, /* A span's duration, or a log's observed time. */
    FIELD_TRACE = 7,
    FIELD_SPANS = 8, /* The row's span id, and a span's parent's. */
};
#define RECORD_FIELDS 9
#define RECORD_SECTIONS (RECORD_DICTIONARIES + RECORD_FIELDS)

/* Packs a span's kind, status, failure and marks, or a log's severity, into one small number. */
unsigned record_traits(const record *r, signal_kind signal);
/* Unpacks them. Returns false if no record has such traits. */
bool record_set_traits(record *r, signal_kind signal, uint64_t traits);

/* ---- Writing ---- */

typedef struct {
    signal_kind signal;
    part_dictionary dictionaries[RECORD_DICTIONARIES];
    buffer fields[RECORD_FIELDS];
    /* The Bloom filter's keys are collected here, since only a new entry of a dictionary gives new ones. */
    buffer bloom_keys;
    buffer scratch;
    /* These are from the row before. */
    int64_t time_ns, seq;
    trace_id trace;
} record_encoder;

void record_encoder_init(record_encoder *e, signal_kind signal);
void record_encoder_free(record_encoder *e);
/* Whatever the row points to must last as long as the encoder, except for its array of attributes. */
void record_encoder_add(record_encoder *e, const record *row, uint64_t seq);
/* Returns about how much memory reading the rows so far would take. */
size_t record_encoder_weight(const record_encoder *e);
/* Gives the sections, which belong to the encoder. */
void record_encoder_sections(const record_encoder *e, const buffer *sections[static RECORD_SECTIONS]);

/* ---- Reading ---- */

typedef struct {
    signal_kind signal;
    source_list sources;
    text_list texts, extras;
    attribute *attributes;
    size_t attribute_count;
    size_t used[RECORD_DICTIONARIES]; /* How many entries of each dictionary the rows so far have referred to. */
    pb_reader fields[RECORD_FIELDS];
    const attribute **row_attributes;

    /* The rest is for callers. The row's array of attributes is valid until the next row, and all else that it points
     * to lives in the cursor's memory. */
    record row;
    uint64_t seq;
    size_t count; /* How many rows have been read, including this one. */
} record_cursor;

/* Reads the rows of a part into `memory`. The cursor is then before the first. */
bool record_cursor_open(record_cursor *c, db *d, int64_t part_id, signal_kind signal, arena *memory, error *err);
/* Returns false at the end, and at a malformed row; record_cursor_ok tells which. */
bool record_cursor_next(record_cursor *c);
bool record_cursor_ok(const record_cursor *c, error *err);
