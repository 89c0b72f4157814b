/* filter.h: a parsed filter. docs/filters.md defines the language, and match.h is its one evaluator. Engines read the
 * tree only to skip what cannot match. */
#pragma once

#include "model/exceptions/lineage.h"
#include "model/record.h"
#include "model/words.h"

#define FILTER_MAX_BYTES 8192
#define FILTER_MAX_TERMS 256
#define FILTER_MAX_DEPTH 32

/* What is being filtered, which decides the built-in fields. */
typedef enum { FILTER_SPANS, FILTER_LOGS, FILTER_SERIES, FILTER_EXCEPTIONS } filter_subject;

typedef enum {
    TERM_WORDS,
    TERM_ANY,
    TERM_ATTRIBUTE, /* The record's, else the resource's. */
    TERM_RECORD_ATTRIBUTE,
    TERM_RESOURCE_ATTRIBUTE,
    TERM_SERVICE,
    TERM_SCOPE,
    TERM_ISSUE,
    TERM_TEXT, /* A span's name or a log's body. */
    TERM_ENDPOINT,
    TERM_EVENT,
    TERM_TRACE_ID,
    TERM_SPAN_ID,
    TERM_PARENT_ID,
    TERM_KIND,
    TERM_STATUS,
    TERM_DURATION,
    TERM_SEVERITY,
} term_field;

typedef enum {
    TEST_EXISTS,
    TEST_EQUAL,
    TEST_PATTERN,    /* `folded` has stars, and covers the whole text. */
    TEST_SUBSTRING,  /* `folded` occurs anywhere. */
    TEST_SUBSTRINGS, /* Its pieces between stars do, in order. */
    TEST_WORDS,      /* It occurs, and cuts no word. */
    TEST_RANGE,      /* The field's number is from `low` to `high`. */
    TEST_LESS,
    TEST_AT_MOST,
    TEST_AT_LEAST,
    TEST_GREATER,
    TEST_AMONG, /* The trace id is one of `traces`. No filter's text spells this. */
} term_test;

typedef struct {
    term_field field;
    term_test test;
    slice key, former_key; /* See key.h. Few attributes have a former name. */
    slice text, folded;    /* The value as it was written, and in one case. */
    bool is_number;
    /* Wide enough for every int64 and every double, but aligned no more than an arena's memory is. */
    long double number __attribute__((packed, aligned(8)));
    int64_t low, high;
    size_t id_size; /* Not 0 if the value is a trace id or a span id. */
    uint8_t id[sizeof(trace_id)];
    const trace_id *traces; /* Sorted by trace_id_compare. */
    size_t trace_count;
    size_t index;        /* Among the filter's terms. */
    slice written;       /* All of it, in the filter's text. */
    size_t value_offset; /* In `written`: what follows the colon. */
} filter_term;

/* How the term's text lies in a text that it matches, which decides what an index can rule out. */
static inline words_fit filter_term_fit(const filter_term *term) {
    if (term->test == TEST_EQUAL) return WORDS_FIT_EXACTLY;
    return term->test == TEST_WORDS ? WORDS_FIT_WHOLE : WORDS_FIT_ANYWHERE;
}

/* In a filter on spans or on exceptions: whether the term names a field that only spans have. */
static inline bool filter_is_of_span(const filter_term *term) {
    term_field field = term->field;
    return field == TERM_TEXT || field == TERM_ENDPOINT || field == TERM_PARENT_ID || field == TERM_KIND ||
           field == TERM_STATUS || field == TERM_DURATION;
}

static inline uint64_t filter_issue_id(const filter_term *term) {
    uint64_t big_endian;
    memcpy(&big_endian, term->id, sizeof big_endian);
    return __builtin_bswap64(big_endian);
}

typedef struct filter_node filter_node;
struct filter_node {
    enum { NODE_TERM, NODE_NOT, NODE_AND, NODE_OR } kind;
    const filter_node *first, *next; /* The first operand, and the next one of the node above. */
    const filter_term *term;
};

/* Without a root it matches everything. */
typedef struct {
    filter_subject subject;
    bool shared;            /* See filter_parse_shared. */
    const lineage *lineage; /* What the ids of issues lead to. It may be NULL. */
    const filter_node *root;
    const filter_term *terms[2 * FILTER_MAX_TERMS]; /* Room for filter_narrow. */
    size_t term_count;
} filter;

/* A mistake is ERR_INVALID, with its position. The filter lives as long as `memory` and `text`. */
bool filter_parse(slice text, filter_subject subject, arena *memory, filter *out, error *err);
/* For text that filters every signal. A comparison that only another signal's field can make, such as severity:>=warn
 * on spans, is then no mistake: it matches nothing. */
bool filter_parse_shared(slice text, filter_subject subject, arena *memory, filter *out, error *err);

/* Joins more text to a filter with AND, once. The bounds hold for each of the two texts by itself. */
bool filter_narrow(filter *f, slice text, arena *memory, error *err);

/* Appends a value in quotes, so that a term matches exactly that. */
void filter_write_quoted(buffer *out, slice text);
/* Appends the shortest spelling that names an attribute of the record, or else of the resource. */
void filter_write_key(buffer *out, slice key, filter_subject subject);

#define FILTER_FIELDS_MAX 16
/* Gives the names of the subject's built-in fields, and returns their number. */
size_t filter_list_fields(filter_subject subject, slice names[static FILTER_FIELDS_MAX]);

/* Sets `field` and `key` from a key as a filter writes it, without quotes. False for an unknown @field. */
bool filter_resolve_key(slice key, filter_subject subject, filter_term *term);

typedef enum { VERDICT_NO, VERDICT_MAYBE, VERDICT_YES } verdict;

/* Evaluates the filter in three-valued logic, given a verdict on each term that it needs. */
verdict filter_evaluate(const filter *f, verdict (*judge)(void *context, const filter_term *term), void *context);
