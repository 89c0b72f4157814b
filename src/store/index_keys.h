/* index_keys.h: the keys of the indexes over spans and logs: which keys a row gives, and which ones a filter needs.
 *
 * A key is the 64-bit hash of a trace id, or of a token of some text (model/words.h). The native store and SQLite keep
 * the same keys, each in a bit layout of its own. An index may name rows that do not match, but never misses one. */
#pragma once

#include "base/hash.h"
#include "base/text.h"
#include "model/filter/filter.h"

/* ---- What a row gives. Keys are appended to a buffer, as uint64_t. ----
 *
 * A row's texts give the keys that words_hash does, and the values of its attributes those of words_hash_value. A
 * writer may skip whatever it has already added for the same group of rows. These are inline because they run for every
 * row. */

static inline uint64_t index_trace_key(const trace_id *id) { return hash_bytes(SLICE_OF_OBJECT(*id)); }

/* Appends the keys of the values of encoded attributes. The attributes' names give no keys. */
static inline void index_add_attribute_keys(buffer *keys, value_walk attributes) {
    slice name;
    for (value v; value_next_pair(&attributes, &name, &v);) words_hash_value(keys, v);
}

/* Appends the keys of the attributes of a span's events, which are in its `extra`. */
static inline void index_add_event_keys(buffer *keys, slice span_extra) {
    value_walk events = value_walk_field(span_extra, SPAN_EVENTS);
    for (slice event; value_next_message(&events, &event);)
        index_add_attribute_keys(keys, value_walk_field(event, EVENT_ATTRIBUTES));
}

/* ---- What a filter's term needs ---- */

/* Where in a row the keys of a match come from. An index that does not cover that place can rule nothing out. */
typedef enum {
    INDEX_IN_NOTHING, /* A row can match without giving any particular key. */
    INDEX_IN_TRACE_ID,
    INDEX_IN_MAIN_TEXT, /* A span's name or a log's body. */
    INDEX_IN_LABEL,     /* A span's endpoint or task, or a log's event name. */
    INDEX_IN_EXCEPTION, /* An exception's type or message, which are attributes of the row or of one of its events. */
    INDEX_IN_ATTRIBUTE, /* An attribute of the row or of one of its events, or else of its resource. */
    INDEX_IN_RESOURCE,  /* An attribute of its resource. */
    INDEX_IN_ANYTHING,  /* Any of the above. */
} index_scope;

/* A row that has this text has all the keys that words_hash_required gives for it. */
typedef struct {
    slice text;
    words_fit fit;
} index_phrase;

/* Every row that matches the term has one of the traces, or one of the phrases. It borrows from the term, and points
 * into itself, so it must not be copied. */
typedef struct {
    index_scope scope;
    const trace_id *traces;
    size_t trace_count;
    index_phrase phrases[3];
    size_t phrase_count;

    /* These are private. */
    trace_id own_trace;
    char as_integer[TEXT_NUMBER_MAX], as_double[TEXT_NUMBER_MAX];
} index_lookup;

/* Works out what to look up for one term of a filter on `subject`. It says nothing about the term's negation. */
void index_lookup_init(index_lookup *lookup, const filter_term *term, filter_subject subject);

/* Gives the only integer that can be equal to the term's value. Returns false if that is no number in their range. */
bool index_term_integer(const filter_term *term, int64_t *out);
