/* schema.h: the tables, which docs/formats/clickhouse.md describes, and the SQL expressions that their definitions
 * share with the code that writes and reads them.
 *
 * Each signal has a table of rows and a summary. A summary consists of *cells*: a cell is the aggregate of one group of
 * rows over a time range of a fixed width. Materialized views fill the summaries and the table of exceptions. */
#pragma once

#include "store/clickhouse/db/link.h"

#define CH_SCHEMA_VERSION 4

typedef enum {
    CH_TABLE_SPANS,
    CH_TABLE_LOGS,
    CH_TABLE_POINTS,
    CH_TABLE_SPAN_SUMMARY,
    CH_TABLE_LOG_SUMMARY,
    CH_TABLE_POINT_SUMMARY,
    CH_TABLE_EXCEPTIONS,
    CH_TABLE_SOURCES,
    CH_TABLE_SERIES,
    CH_TABLE_HISTORY,
    CH_TABLE_COUNT,
} ch_table;

typedef struct {
    const char *name;
    bool holds_rows;    /* It is a signal's table of rows. */
    signal_kind signal; /* It is SIGNAL_COUNT if the table serves several signals, and has a column `signal`. */
    const char *day;    /* An expression for the day that a row belongs to. */
    /* The columns that an insert sends, in order. It is NULL if a materialized view fills the table. */
    const char *insert_columns;
    const char *other_columns; /* The rest of its columns, and its indexes. It may be NULL. */
    const char *engine, *order, *shard_key;
    const char *view; /* For a summary, the start of the query that fills it. ch_put_view completes that. */
    /* The clauses of an ALTER TABLE that upgrades it from version 1, and may run twice. NULL means no change. */
    const char *from_version_1;
} ch_table_definition;

extern const ch_table_definition ch_tables[CH_TABLE_COUNT];

/* Each returns one of a signal's tables. That of definitions says what the number of a source or series stands for. */
ch_table ch_rows_table(signal_kind signal);
ch_table ch_summary_table(signal_kind signal);
ch_table ch_definitions_table(signal_kind signal);

/* Whether the rows of a signal also feed the table of exceptions. */
bool ch_has_exceptions(signal_kind signal);

/* Appends a list of column definitions without their codecs; or, unless `with_types`, only the columns' names. */
void ch_put_columns(ch_statement *s, const char *definitions, bool with_types);

/* Appends the query that fills a summary, or the table of exceptions, from the rows that meet `condition`. */
void ch_put_view(ch_statement *s, ch_table target, signal_kind signal, const char *condition);

/* The materialized views ignore an insert that has this for its `log_comment`. */
#define CH_ROWS_ONLY "pintail-rows-only"

/* This many low bits of the column `batch` count a writer's inserts, and the others name the writer. */
#define CH_BATCH_COUNTER_BITS 24

/* The widths of the cells in each signal's summary, from the finest to the coarsest, which is an hour. 0 ends a list.
 */
extern const int64_t *const ch_cell_widths_ns[SIGNAL_COUNT];

/* The bits of the column `has`, which say which of a record's texts are present. A label is a span's `entry` or a log's
 * `event_name`. These values are stored. */
enum { CH_HAS_TEXT = 1, CH_HAS_LABEL = 2, CH_HAS_SEVERITY_TEXT = 4 };

/* A span's marks are in the higher bits of `has`. */
#define CH_HAS_MARKS_SHIFT 4

/* The column `form` of a point. These values are stored. */
typedef enum {
    CH_FORM_GAP = 0,
    CH_FORM_NUMBER = 1,
    CH_FORM_TOTAL = 2,
    CH_FORM_DISTRIBUTION = 3,
    CH_FORM_MARKER = 4,
} ch_point_form;

/* A page of history is stored in *pieces*, so that a scan reads only what it needs: the page's aggregates, its reports
 * of exceptions, or the downsamples of one metric name. The column `piece` holds one of these values, or the hash of
 * that name. */
enum { CH_PIECE_OF_AGGREGATES = 0, CH_PIECE_OF_REPORTS = 1 };

/* ---- Attributes ---- */

/* Returns the bytes that follow the type in the stored form of a value, which it borrows. */
static inline slice ch_value_data(const value *v) {
    if (value_has_data(*v)) return value_data(*v);
    return v->type == VALUE_EMPTY ? SLICE("") : SLICE_OF_OBJECT(v->integer);
}

/* The column `dimensions` has this byte in the place of a stored value that it leaves out. */
#define CH_LEFT_OUT 0xFF

/* Writes the key that an attribute has in the column `dimensions`, which is its name's hash in hex, and returns that
 * hash. */
#define CH_DIMENSION_TAG_BYTES 16
uint64_t ch_dimension_tag(slice name, char out[static CH_DIMENSION_TAG_BYTES]);

/* Appends the clauses of an ALTER TABLE that upgrades spans or logs from version 3. It may run twice. */
void ch_put_upgrade_from_version_3(ch_statement *s);

/* ---- Searching text ---- */

/* The column `folded` starts with this, unless it is empty or was written by version 1. */
#define CH_FOLDED_MARK "|"
/* A row of version 1 whose words cannot be told from its columns has this one token. All others are in lower case. */
#define CH_WORDS_UNKNOWN "UNKNOWN"
/* This is true of a row of version 1 that may have escapes, or characters that are indexed in pairs. */
#define CH_WORDS_ARE_UNKNOWN                                                                                           \
    "multiSearchAny(text, " CH_ESCAPES ") OR (notEmpty(folded) AND empty(text)) OR "                                   \
    "match(folded, '[\\\\x{E00}-\\\\x{3FFFF}]')"
/* This gives the tokens of a record's searched text, with only ASCII between them. */
#define CH_WORDS                                                                                                       \
    "if(startsWith(folded, '" CH_FOLDED_MARK "'), folded, "                                                            \
    "if(" CH_WORDS_ARE_UNKNOWN ", '" CH_WORDS_UNKNOWN "', if(empty(folded), lower(text), folded)))"
/* An escape or a terminal code starts with one of these bytes. */
#define CH_ESCAPES "['\\\\', '\\x1B']"

/* Appends what the column `folded` holds for a text that is not plain. */
void ch_fold(buffer *out, slice text);

/* ---- Aggregating spans: these expressions do what aggregate_add_span does. `apdex` is the threshold. ---- */

#define CH_DURATION "greatest(duration_ns, 0)"
#define CH_TOTAL "sum(toUInt128(" CH_DURATION ") * weight)"
#define CH_SATISFIED(apdex) "sumIf(weight, NOT failed AND duration_ns <= " apdex ")"
#define CH_TOLERATING(apdex)                                                                                           \
    "sumIf(weight, NOT failed AND duration_ns > " apdex " AND intDiv(duration_ns - 1, 4) < " apdex ")"
_Static_assert(APDEX_TOLERATED == 4, "CH_TOLERATING has this factor");

/* ---- Downsampling points ---- */

/* These do what point_number and point_subseries do. */
#define CH_NUMBER "if(type = 3, toFloat64(reinterpretAsInt64(bits)), reinterpretAsFloat64(bits))"
#define CH_SUBSERIES "if(form = 2, start_ns, 0)"
_Static_assert(VALUE_INT == 3 && CH_FORM_TOTAL == 2, "the SQL has these numbers");

/* This packs a point into one UInt256 that sorts by position. The first and the last point of a group are then the
 * least and the greatest of some numbers, which ClickHouse finds quickly. */
#define CH_PACKED_POINT                                                                                                \
    "reinterpretAsUInt256(concat(reinterpretAsFixedString(toUInt64(since_ns * 256 + type)), "                          \
    "reinterpretAsFixedString(bits), reinterpretAsFixedString(seq), reinterpretAsFixedString(time_ns)))"

typedef struct {
    uint64_t type : 8, since_ns : 56;
    uint64_t bits, seq;
    int64_t time_ns;
} ch_packed_point;

_Static_assert(sizeof(ch_packed_point) == 32, "it is read from a UInt256");
