/* parts.h: the unit of storage. A part is up to some thousands of rows of one lane, as a row of the table `parts` and a
 * few blobs, its pieces. It never changes. docs/formats/sqlite.md */
#pragma once

#include "base/arena.h"
#include "store/scan.h"
#include "store/sqlite/db/db.h"

/* A part is full at either bound. They keep the time and the memory for reading or rewriting one small. */
#define PART_WEIGHT_MAX (2 * MIB)
static inline int64_t part_rows_max(int64_t signal) { return signal == SIGNAL_METRICS ? 32768 : 16384; }

/* The database holds the numbers of these three. */
typedef enum {
    PART_ROWS,
    PART_KEPT_ROWS, /* Errors that outlast the rows around them, and that a summary counts already. */
    PART_SUMMARY,   /* Of rows that are gone. */
    PART_CONTENT_COUNT,
} part_content;

typedef enum { BLOB_ROWS, BLOB_SUMMARY, BLOB_BLOOM, BLOB_EXCEPTIONS, BLOB_NOTABLE_TRACES, PIECE_KINDS } blob_kind;
typedef enum { GAP_ROWS_REMOVED, GAP_SUMMARIES_REMOVED, GAP_DAMAGE } gap_cause;
#define GAP_ANY (-1) /* As a gap's project or signal. */

/* The rows that may share a part. Parts of one lane do not overlap in their sequence numbers. */
typedef struct {
    int64_t project, signal, day, content;
    slice name; /* Of a metric. */
} partition_key;

typedef struct {
    partition_key partition;
    int64_t first_seq, id, end_seq;
    int64_t min_ns, max_ns;
    int64_t exceptions_min_ns, exceptions_max_ns; /* 0 if there are none. */
    int64_t rows;
    int64_t weight; /* About the size of its rows, or else of its summary, when unpacked. */
    int64_t bytes;  /* Of its pieces. */
    int64_t kinds;  /* A bit for each piece that it has. */
} part;

static inline bool part_has(const part *p, blob_kind kind) { return p->kinds >> kind & 1; }

/* Starts a statement for parts_next. */
#define PARTS_SELECT                                                                                                   \
    "SELECT project, signal, day, holds, first_seq, id, end_seq, min_ns, max_ns, exceptions_min_ns,"                   \
    " exceptions_max_ns, row_count, weight, bytes, kinds, name FROM parts "
/* The same for one lane, to which parts_query_partition binds; ?6 is left for the caller. */
#define PARTS_OF_PARTITION PARTS_SELECT "WHERE project = ?1 AND signal = ?2 AND day = ?3 AND holds = ?4 AND name = ?5 "

db_query parts_query_partition(db *d, const char *sql, const partition_key *of, int64_t sixth);
/* The name lasts until the next row. */
bool parts_next(db_query *q, part *out);
/* Appends all that the statement gives to `list`, with their names in `memory`, and ends it. */
bool parts_list(db_query q, arena *memory, buffer *list, error *err);

bool parts_insert(db *d, const part *p, error *err);
bool parts_remove(db *d, const part *p, error *err);
/* Notes that answers which need the part are no longer whole. */
bool gaps_add(db *d, const part *gone, gap_cause kind, error *err);
/* The same for rows of any project and signal from before a time. */
bool gaps_add_lost_wal(db *d, int64_t until_ns, error *err);
/* Adds the gaps that concern a scan to its caveats. */
bool gaps_add_to_caveats(db *d, const scan *s, gap_cause eviction, error *err);
bool parts_next_id(db *d, int64_t *out, error *err);

/* ---- Pieces. One that is missing or damaged is ERR_CORRUPT. ---- */

bool blob_store(db *d, part *of, blob_kind kind, slice bytes, error *err);
/* Compresses the sections into `out`, each as bytes. */
bool blob_compress(ZSTD_CCtx *compressor, const buffer *const *sections, size_t count, buffer *out, error *err);
/* The reverse, for exactly `count` sections. */
bool blob_read_sections(db *d, int64_t part_id, blob_kind kind, arena *memory, slice *sections, size_t count,
                        error *err);

/* For reading some of one. Close it with sqlite3_blob_close. */
bool blob_open(db *d, int64_t part_id, blob_kind kind, sqlite3_blob **out, error *err);
