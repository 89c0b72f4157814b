/* filter.h: a filter, as a tree of terms.
 *
 * docs/filters.md defines the language. A filter is parsed from what a person wrote, and the program can add conditions
 * of its own to it (builder.h). match.h alone decides what matches; engines read the tree only to skip what cannot. */
#pragma once

#include "model/exceptions/lineage.h"
#include "model/record.h"
#include "model/words.h"

#define FILTER_MAX_BYTES 8192
#define FILTER_MAX_TERMS 256
#define FILTER_MAX_DEPTH 32

/* What is being filtered. It decides which keys are built-in fields and which are attributes. */
typedef enum { FILTER_SPANS, FILTER_LOGS, FILTER_SERIES, FILTER_EXCEPTIONS } filter_subject;

/* What a term looks at. */
typedef enum {
    TERM_WORDS,     /* The term has no key, and searches the main text of a row. */
    TERM_ANY,       /* The term searches every field and attribute. */
    TERM_ATTRIBUTE, /* The record's attribute, or the resource's if the record has none of that name. */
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

/* What a term asks of the value that it looks at. */
typedef enum {
    TEST_EXISTS,
    TEST_EQUAL,
    TEST_PATTERN,    /* `folded` has stars, and must cover the whole text. */
    TEST_SUBSTRING,  /* `folded` must occur somewhere in the text. */
    TEST_SUBSTRINGS, /* The pieces between the stars of `folded` must occur in the text, in order. */
    TEST_WORDS,      /* `folded` must occur in the text, and neither start nor end inside a word. */
    TEST_REGEX,      /* The regular expression in `text` must match somewhere in the text as it stands. */
    TEST_RANGE,      /* The field's number must be from `low` to `high`, both included. */
    TEST_LESS,
    TEST_AT_MOST,
    TEST_AT_LEAST,
    TEST_GREATER,
    TEST_AMONG, /* The trace id must be one of `traces`. The language has no spelling for this. */
} term_test;

typedef struct {
    term_field field;
    term_test test;
    slice key;         /* The name of the attribute or of the built-in field. */
    slice former_key;  /* The attribute's name in earlier semantic conventions, which few have: see key.h. */
    slice text;        /* The value, without quotes or escapes. */
    slice folded;      /* The value in one case. */
    slice whole_words; /* Words that every match of a regular expression has, with spaces between them. */
    const struct prefilter *prefilter; /* A search, a pattern and a regular expression have one, in model/prefilter. */
    bool is_number;
    /* This is wide enough for every int64 and every double, but aligned no more than an arena's memory is. */
    long double number __attribute__((packed, aligned(8)));
    int64_t low, high;
    size_t id_size; /* How many bytes of `id` are used. It is 0 unless the value is a trace id or a span id. */
    uint8_t id[sizeof(trace_id)];
    const trace_id *traces; /* They are sorted by trace_id_compare. */
    size_t trace_count;
    size_t index;        /* The term's place in the filter's `terms`. */
    slice written;       /* The whole term in the text that it was parsed from. A built term has none. */
    size_t value_offset; /* Where in `written` the part after the colon starts. */
} filter_term;

/* These give a text that every match of the term has, and how it lies there, which decide what an index can rule out.
 */
static inline slice filter_term_sought(const filter_term *term) {
    return term->test == TEST_REGEX ? term->whole_words : term->text;
}
static inline words_fit filter_term_fit(const filter_term *term) {
    if (term->test == TEST_EQUAL) return WORDS_FIT_EXACTLY;
    return term->test == TEST_WORDS || term->test == TEST_REGEX ? WORDS_FIT_WHOLE : WORDS_FIT_ANYWHERE;
}

/* Whether the term compares a value with `number` by size. */
static inline bool filter_is_comparison(const filter_term *term) {
    term_test test = term->test;
    return test == TEST_LESS || test == TEST_AT_MOST || test == TEST_AT_LEAST || test == TEST_GREATER;
}

/* Whether the term's value is free text, and not an id, a number or one of a few names. */
static inline bool filter_takes_text(const filter_term *term) {
    switch (term->field) {
    case TERM_WORDS:
    case TERM_ANY:
    case TERM_ATTRIBUTE:
    case TERM_RECORD_ATTRIBUTE:
    case TERM_RESOURCE_ATTRIBUTE:
    case TERM_SERVICE:
    case TERM_SCOPE:
    case TERM_TEXT:
    case TERM_ENDPOINT:
    case TERM_EVENT: return true;
    case TERM_ISSUE:
    case TERM_TRACE_ID:
    case TERM_SPAN_ID:
    case TERM_PARENT_ID:
    case TERM_KIND:
    case TERM_STATUS:
    case TERM_DURATION:
    case TERM_SEVERITY: return false;
    }
    UNREACHABLE();
}

/* Whether the term names a field that only spans have. Ask this only in a filter on spans or on exceptions. */
static inline bool filter_is_of_span(const filter_term *term) {
    term_field field = term->field;
    return field == TERM_TEXT || field == TERM_ENDPOINT || field == TERM_PARENT_ID || field == TERM_KIND ||
           field == TERM_STATUS || field == TERM_DURATION;
}

/* The id that a TERM_ISSUE asks for. */
static inline uint64_t filter_issue_id(const filter_term *term) {
    uint64_t big_endian;
    memcpy(&big_endian, term->id, sizeof big_endian);
    return __builtin_bswap64(big_endian);
}

typedef enum { NODE_TERM, NODE_NOT, NODE_AND, NODE_OR } filter_node_kind;

typedef struct filter_node filter_node;
struct filter_node {
    filter_node_kind kind;
    const filter_node *first; /* This node's first operand. A NODE_TERM has none, and a NODE_NOT only one. */
    const filter_node *next;  /* The next operand of the node above. */
    const filter_term *term;  /* Only a NODE_TERM has one. */
};

/* A filter without a root matches everything. */
typedef struct {
    filter_subject subject;
    bool shared;            /* It was parsed by filter_parse_shared. */
    const lineage *lineage; /* This says which issues an old issue's id leads to. It may be NULL. */
    const filter_node *root;
    const filter_term *terms[2 * FILTER_MAX_TERMS]; /* The second half is for what filter_narrow adds. */
    size_t term_count;
} filter;

/* ---- Parsing ---- */

/* The filter borrows `text` and lives in `memory`. A mistake in the text is ERR_INVALID, with its position. */
bool filter_parse(slice text, filter_subject subject, arena *memory, filter *out, error *err);

/* Parses a text that filters every signal. A comparison that only another signal's field can make, such as
 * severity:>=warn on spans, is then no mistake: it matches nothing. */
bool filter_parse_shared(slice text, filter_subject subject, arena *memory, filter *out, error *err);

/* Parses a key by itself, spelt as it would be before a term's colon. It gives the term that asks whether a row has the
 * key, which borrows `text` and lives in `memory`. A text that is not one key is ERR_INVALID. */
bool filter_parse_key(slice text, filter_subject subject, arena *memory, filter_term *out, error *err);

/* Sets the term's `field` and `key` from a key that has no quotes. Returns false for an unknown @field. */
bool filter_resolve_key(slice key, filter_subject subject, filter_term *term);

#define FILTER_FIELDS_MAX 16

/* Gives the names of the subject's built-in fields, and returns their number. */
size_t filter_list_fields(filter_subject subject, slice names[static FILTER_FIELDS_MAX]);

/* ---- Printing, for people to read. Code that only needs a filter builds it: see builder.h. ---- */

/* Appends a value in quotes, so that a term matches exactly that. */
void filter_write_quoted(buffer *out, slice text);

/* Appends the shortest spelling of a TERM_ATTRIBUTE with this key. */
void filter_write_key(buffer *out, slice key, filter_subject subject);

/* ---- Evaluating ---- */

/* A truth value of three-valued logic. VERDICT_MAYBE is for a term that what is known does not decide, as when a
 * summary is asked about rows that differ. */
typedef enum { VERDICT_NO, VERDICT_MAYBE, VERDICT_YES } verdict;

typedef verdict filter_term_evaluator(void *context, const filter_term *term);

/* Evaluates the filter's tree. It calls `evaluate_term` for the terms from left to right, and skips those that can no
 * longer change the result. */
verdict filter_evaluate(const filter *f, filter_term_evaluator *evaluate_term, void *context);
