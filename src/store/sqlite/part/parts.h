/* parts.h: the unit of storage, and the table `parts` that lists them. docs/formats/sqlite.md
 *
 * A row of SQLite for each span would cost more than all else together, so rows are stored by the thousand. A part is
 * up to some thousands of rows of one partition. It is stored as a row of the table `parts` and a few blobs (blob.h),
 * and it never changes. */
#pragma once

#include "base/arena.h"
#include "model/signal.h"
#include "store/sqlite/db/db.h"

/* A part is full at either bound. They keep the time and the memory for reading or rewriting one small. */
#define PART_WEIGHT_MAX (2 * MIB)
static inline int64_t part_rows_max(int64_t signal) { return signal == SIGNAL_METRICS ? 32768 : 16384; }

/* What a part holds. These numbers are stored, in the column `holds`. */
typedef enum {
    PART_ROWS = 0,
    PART_KEPT_ROWS = 1, /* Rows that have outlasted those around them, and that a summary counts already. */
    PART_SUMMARY = 2,   /* Only the summary of rows that are gone. */
} part_content;
#define PART_CONTENT_COUNT 3

/* The blobs that a part can have. These numbers are stored, in the ids of blobs and as bits of the column `kinds`. */
typedef enum {
    BLOB_ROWS = 0,
    BLOB_SUMMARY = 1,
    BLOB_BLOOM = 2,
    BLOB_EXCEPTIONS = 3,
    BLOB_NOTABLE_TRACES = 4,
} blob_kind;

/* This bit of `kinds` says that a PART_SUMMARY has masked the messages of its exceptions. One that an earlier release
 * wrote lacks it. */
#define PART_IS_MASKED (1 << 8)

/* Rows with the same key may share a part. The parts of one partition do not overlap in their sequence numbers. The
 * fields are as wide as their columns, and one that is read from a damaged database may have any value. */
typedef struct {
    int64_t project;
    int64_t signal;  /* A signal_kind. */
    int64_t day;     /* The UTC day, counted from 1970. */
    int64_t content; /* A part_content. */
    slice name;      /* The metric's name. It is empty for spans and logs. */
} partition_key;

typedef struct {
    partition_key partition;
    int64_t id;
    int64_t first_seq, end_seq;                   /* Its rows' sequence numbers are from the first until the second. */
    int64_t min_ns, max_ns;                       /* The times of its earliest and latest rows. */
    int64_t exceptions_min_ns, exceptions_max_ns; /* Both are 0 if it has no exceptions. */
    int64_t rows;
    int64_t weight; /* About the size of its rows when decompressed, or of its summary if the rows are gone. */
    int64_t bytes;  /* The stored size of its blobs. */
    int64_t kinds;  /* A bit for each kind of blob that it has, and PART_IS_MASKED. */
} part;

static inline bool part_has(const part *p, blob_kind kind) { return p->kinds >> kind & 1; }

/* ---- Finding parts ---- */

/* Every statement whose rows are read as parts begins with this. */
#define PARTS_SELECT                                                                                                   \
    "SELECT project, signal, day, holds, first_seq, id, end_seq, min_ns, max_ns, exceptions_min_ns,"                   \
    " exceptions_max_ns, row_count, weight, bytes, kinds, name FROM parts "
/* A statement for the parts of one partition begins with this. Its own parameters start at ?6. */
#define PARTS_OF_PARTITION PARTS_SELECT "WHERE project = ?1 AND signal = ?2 AND day = ?3 AND holds = ?4 AND name = ?5 "

/* Starts a statement that begins with PARTS_OF_PARTITION. It borrows the partition's name. */
db_query parts_query_partition(db *d, const char *sql, const partition_key *partition);
/* Reads the next part, as db_next does a row. The name of its partition is valid until the next. */
bool parts_next(db_query *q, part *out);

/* Parts that outlast their query, so that the tables can be changed meanwhile. It starts as zero. */
typedef struct {
    buffer parts;
    arena names;
} part_list;

/* Appends all the parts that the query gives, and finishes it. Free the list even if this fails. A signal or a content
 * that is no value of its enum is ERR_CORRUPT, so callers may switch over those of a listed part. */
bool part_list_read(part_list *list, db_query q, error *err);
void part_list_free(part_list *list);
static inline size_t part_list_count(const part_list *list) { return BUFFER_COUNT(&list->parts, part); }
static inline part *part_list_items(const part_list *list) { return BUFFER_ITEMS(&list->parts, part); }

/* ---- Changing them, in a write transaction. Each keeps the table `totals` in step. ---- */

/* Lists a part whose blobs have been stored. */
bool parts_insert(db *d, const part *p, error *err);
/* Removes a part and its blobs. */
bool parts_remove(db *d, const part *p, error *err);
/* Works out the table `totals` again from the parts. */
bool parts_recount_totals(db *d, error *err);
