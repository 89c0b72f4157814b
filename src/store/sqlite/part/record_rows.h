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

/* These bits are stored with each row, and say which of its ids and times follow. */
enum { HAS_TRACE = 1, SAME_TRACE = 2, HAS_SPAN = 4, HAS_PARENT = 8, HAS_OBSERVED = 16 };

/* A stored reference to an entry of a dictionary is the entry's number plus 1, or one of these. REFERS_TO_NEXT is the
 * first entry that no row has referred to yet, so the references to values that never repeat compress to nothing. */
enum { REFERS_TO_NONE = 0, REFERS_TO_NEXT = 1 };

/* A row's traits start with a span's kind or a log's severity. These say where the others are. */
enum { TRAITS_STATUS_SHIFT = 3, TRAITS_FAILED_SHIFT = 5, TRAITS_MARKS_SHIFT = 6, TRAITS_SEVERITY_MASK = 31 };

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

/* ---- What the cursor below and row_block.h both need ---- */

/* Returns the number of the entry that a reference is to, or 0 for none. `*used` counts the entries of its dictionary
 * that the references so far were to. It has no branch to mispredict. */
static inline uint32_t record_resolve_reference(uint32_t reference, uint32_t *used) {
    uint32_t is_next = reference == REFERS_TO_NEXT;
    *used += is_next;
    return (reference - (reference != REFERS_TO_NONE)) | (*used & -is_next);
}

/* Reads an id if the row has one, and otherwise gives zeros. */
static inline void record_read_id(pb_reader *r, bool present, void *id, size_t size) {
    memset(id, 0, size);
    if (!present) return;
    slice stored = pb_read_raw(r, size);
    if (stored.len == size) memcpy(id, stored.ptr, size);
}

/* Reads the dictionary of keys. They live in `memory`, and borrow from the section. */
bool record_decode_keys(slice section, arena *memory, const attribute_key **out, size_t *count, error *err);
/* Reads an entry of the dictionary of attributes, which it borrows. Returns false if that is malformed. */
bool record_decode_attribute(slice entry, const attribute_key *keys, size_t key_count, attribute *out);

/* ---- Reading whole rows one after another, as rewriting a part does ---- */

typedef struct {
    signal_kind signal;
    source_list sources;
    text_list texts, extras;
    attribute *attributes;
    size_t attribute_count;
    uint32_t used[RECORD_DICTIONARIES]; /* How many entries of each dictionary the rows so far have referred to. */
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
