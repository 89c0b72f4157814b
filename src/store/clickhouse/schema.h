/* schema.h: the tables, which docs/formats/clickhouse.md describes, and the expressions that reading shares with them.
 */
#pragma once

#include "store/clickhouse/link.h"

#define CH_SCHEMA_VERSION 3

typedef enum {
    TABLE_ROWS,                                /* Plus a signal. */
    TABLE_SUMMARY = TABLE_ROWS + SIGNAL_COUNT, /* Plus a signal. */
    TABLE_EXCEPTIONS = TABLE_SUMMARY + SIGNAL_COUNT,
    TABLE_SOURCES,
    TABLE_SERIES,
    TABLE_HISTORY,
    TABLE_COUNT,
} ch_table;

typedef struct {
    const char *name;
    signal_kind signal; /* SIGNAL_COUNT if a column says. */
    const char *day;    /* An expression for the day that a row belongs to. */
    const char *sent;   /* The columns of an insert, in order; NULL if a materialized view fills the table. */
    const char *more;   /* Its other columns, and its indexes. */
    const char *engine, *order, *shard_key;
    const char *view;           /* The start of a summary's, which ch_put_view completes. */
    const char *from_version_1; /* The clauses of an ALTER TABLE, which may run twice; NULL if it has not changed. */
} ch_table_definition;

extern const ch_table_definition ch_tables[TABLE_COUNT];

/* Appends the columns of a definition without their codecs, or only their names. */
void ch_put_columns(ch_statement *s, const char *definitions, bool with_types);
/* Appends the query that fills a summary, or the table of exceptions, from the rows that meet `condition`. */
void ch_put_view(ch_statement *s, ch_table target, signal_kind signal, const char *condition);

/* The views pass over an insert that has this for its `log_comment`. */
#define CH_ROWS_ONLY "pintail-rows-only"
/* The low bits of `batch` count a writer's inserts, and the others name the writer. */
#define CH_BATCH_COUNTER_BITS 24

/* Makes what is missing on each node, and refuses with ERR_UNSUPPORTED what this release must not touch. `patience`
 * has the `may_go_on` for every statement. */
bool ch_schema_prepare(ch_link *link, ch_call patience, error *err);

/* The widths of a summary's cells, from the finest; 0 ends the list. The coarsest is an hour. */
extern const int64_t *const ch_widths_ns[SIGNAL_COUNT];

/* In `has`: which of a record's texts are there. A label is a span's `entry` or a log's `event_name`. */
enum { HAS_TEXT = 1, HAS_LABEL = 2, HAS_SEVERITY_TEXT = 4 };
/* A span's marks are in its higher bits. */
#define HAS_MARKS_SHIFT 4

typedef enum { FORM_GAP, FORM_NUMBER, FORM_TOTAL, FORM_DISTRIBUTION, FORM_MARKER } point_form;

/* What `folded` starts with, unless it is empty or was written by version 1. */
#define CH_FOLDED_MARK "|"
/* The one token of a row of version 1 whose words cannot be told from its columns. All other tokens are lower case. */
#define CH_WORDS_UNKNOWN "UNKNOWN"
/* Whether a row of version 1 may have escapes, or characters that are indexed in pairs. */
#define CH_WORDS_ARE_UNKNOWN                                                                                           \
    "multiSearchAny(text, " CH_ESCAPES ") OR (notEmpty(folded) AND empty(text)) OR "                                   \
    "match(folded, '[\\\\x{E00}-\\\\x{3FFFF}]')"
/* The tokens of a record's searched text, with only ASCII between them. */
#define CH_WORDS                                                                                                       \
    "if(startsWith(folded, '" CH_FOLDED_MARK "'), folded, "                                                            \
    "if(" CH_WORDS_ARE_UNKNOWN ", '" CH_WORDS_UNKNOWN "', if(empty(folded), lower(text), folded)))"
/* The bytes that an escape or a terminal code starts with. */
#define CH_ESCAPES "['\\\\', '\\x1B']"
/* Appends what `folded` holds for a text that is not plain. */
void ch_fold(buffer *out, slice text);

#define CH_DURATION "greatest(duration_ns, 0)"
/* aggregate_add_span, for the threshold `apdex`. */
#define CH_TOTAL "sum(toUInt128(" CH_DURATION ") * weight)"
#define CH_SATISFIED(apdex) "sumIf(weight, NOT failed AND duration_ns <= " apdex ")"
#define CH_TOLERATING(apdex)                                                                                           \
    "sumIf(weight, NOT failed AND duration_ns > " apdex " AND intDiv(duration_ns - 1, 4) < " apdex ")"
_Static_assert(APDEX_TOLERATED == 4, "CH_TOLERATING has this factor");

#define CH_NUMBER "if(type = 3, toFloat64(reinterpretAsInt64(bits)), reinterpretAsFloat64(bits))"
#define CH_TRACK "if(form = 2, start_ns, 0)"
/* A point as one UInt256 that sorts by position, since the least and greatest of numbers are quick to find. */
#define CH_END                                                                                                         \
    "reinterpretAsUInt256(concat(reinterpretAsFixedString(toUInt64(since_ns * 256 + type)), "                          \
    "reinterpretAsFixedString(bits), reinterpretAsFixedString(seq), reinterpretAsFixedString(time_ns)))"

typedef struct {
    uint64_t type : 8, since_ns : 56;
    uint64_t bits, seq;
    int64_t time_ns;
} ch_end;
