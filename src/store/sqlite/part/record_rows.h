/* record_rows.h: a part's spans or logs, in order of arrival: lists of what they repeat, and then a section for each
 * field, since like next to like compresses best. */
#pragma once

#include "store/sqlite/part/coding.h"
#include "store/sqlite/part/parts.h"

enum { LIST_SOURCES, LIST_TEXTS, LIST_EXTRAS, LIST_KEYS, LIST_ATTRIBUTES, RECORD_LISTS };
enum {
    FIELD_SEQ,
    FIELD_TIME,
    FIELD_SOURCE,
    FIELD_TRAITS,
    FIELD_TEXTS,
    FIELD_ATTRIBUTES,
    FIELD_SECOND_TIME,
    FIELD_TRACE,
    FIELD_SPANS,
    RECORD_FIELDS,
};
#define RECORD_SECTIONS (RECORD_LISTS + RECORD_FIELDS)

/* A span's kind, status and failure, or a log's severity, in a byte. */
unsigned record_traits(const record *r, signal_kind signal);
/* False if no record has such traits. */
bool record_set_traits(record *r, signal_kind signal, uint64_t traits);

typedef struct {
    signal_kind signal;
    part_dictionary lists[RECORD_LISTS];
    buffer fields[RECORD_FIELDS];
    buffer bloom_keys;
    buffer scratch;
    int64_t time_ns, seq; /* Of the row before. */
    trace_id trace;
} record_encoder;

void record_encoder_init(record_encoder *e, signal_kind signal);
void record_encoder_free(record_encoder *e);
/* What the row points to must last as long as the encoder. A failure shows in a section. */
void record_encoder_add(record_encoder *e, const record *row, uint64_t seq);
size_t record_encoder_weight(const record_encoder *e);
void record_encoder_sections(const record_encoder *e, const buffer *sections[static RECORD_SECTIONS]);

typedef struct {
    signal_kind signal;
    source_list sources;
    text_list texts, extras;
    attribute *attributes;
    size_t attribute_count;
    size_t met[RECORD_LISTS]; /* How many entries of each list the rows so far have used. */
    pb_reader fields[RECORD_FIELDS];
    const attribute **own; /* The row's. */

    record row; /* Its list of attributes lasts until the next; what that points to lasts as the memory does. */
    uint64_t seq;
    size_t count; /* Of the rows so far. */
} record_cursor;

bool record_cursor_open(record_cursor *c, db *d, int64_t part_id, signal_kind signal, arena *memory, error *err);
/* False at the end, and at a malformed row; record_cursor_ok tells which. */
bool record_cursor_next(record_cursor *c);
bool record_cursor_ok(const record_cursor *c, error *err);
