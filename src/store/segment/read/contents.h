/* contents.h: reads what a segment stores, with no sink in between. Scans are made of these steps, and so is
 * compaction.
 *
 * Each function works on the segment that was selected last. Rows are numbered by their place in the file, from 0. */
#pragma once

#include "codec/parquet/footer.h"
#include "store/segment/read/index_reader.h"
#include "store/segment/read/reader.h"
#include "store/segment/read/summary_reader.h"
#include "store/summary/levels.h"

/* ---- The segment and its summary (reader.c) ---- */

/* Moves on to a segment, or with NULL to none, and frees what was read of the one before. It opens no file, and fails
 * only if the scan is cancelled. */
bool segment_reader_select(segment_reader *r, const segment *next, error *err);
/* Opens the summary, unless it is open already. */
bool segment_reader_open_summary(segment_reader *r, error *err);
/* Does the same, and parses the summary's groups of spans or logs too. */
bool segment_reader_open_groups(segment_reader *r, error *err);
/* Returns where the reader keeps the summary, which segment_reader_open_summary or segment_read_tables fills. */
const summary *segment_reader_summary(const segment_reader *r);
/* Returns the arena that holds the summary, and is reset when another segment is selected. */
arena *segment_reader_memory(segment_reader *r);

/* Reads the coarsest of the summary's `levels` that is no wider than `widest_ns`. The cells go into `memory`, and the
 * array of blocks is valid until the next call. */
bool segment_read_level(segment_reader *r, slice levels, int64_t widest_ns, arena *memory, const level_piece **blocks,
                        size_t *count, error *err);
/* Decompresses a part of the summary into the reader's scratch memory. It is valid until the next part is read. */
bool segment_read_part(segment_reader *r, extent where, slice *out, error *err);
/* Frees that scratch memory. The reader stays usable. */
void segment_reader_free_scratch(segment_reader *r);

/* ---- In place of the summary (read_tables.c) ---- */

/* Verifies the segment's Parquet files, and fills from them as much of the summary as reading whole rows needs. For
 * metrics, it sets `*all` to the segment's series. All of that is kept in `memory`. */
bool segment_read_tables(segment_reader *r, arena *memory, const series **all, error *err);

/* ---- The file of rows (read_records.c) ---- */

/* Opens it, unless it is open already, and gives its footer. The summary, or the tables, must have been read. */
bool segment_open_rows(segment_reader *r, const parquet_footer **out, error *err);

/* ---- Spans and logs (prune_blocks.c and read_records.c) ---- */

/* Sets `out` to the blocks that may have a match of the scan's filter in this range of time. */
bool prune_blocks(segment_reader *r, int64_t from_ns, int64_t to_ns, block_set *out, error *err);

/* Gives a row group of the open file of rows as a block, which is valid until the next is opened. */
bool segment_open_block(segment_reader *r, size_t group, column_block **out, error *err);

typedef bool block_visitor(void *context, column_block *b, error *err);

/* Opens the file of rows, and visits in order the row groups that prune_blocks has chosen, or with NULL all. */
bool segment_read_blocks(segment_reader *r, const block_set *blocks, block_visitor *visit, void *context, error *err);

/* ---- Points (read_points.c) ---- */

/* The series of one metric name, each with its count of points. */
typedef struct {
    const summary_family *family;
    series *series;
    uint64_t *points;
} family_members;

/* Reads a family of the open summary into `memory`. */
bool segment_read_family(segment_reader *r, const summary_family *family, arena *memory, family_members *out,
                         error *err);

typedef struct point_request point_request;
struct point_request {
    column_set columns; /* The columns to read, beside the time and the series. */
    bool only_with_exemplars;
    /* Gets each point without its series. It must check `series_number`, which comes from the file. */
    bool (*visit)(point_request *self, point *p, size_t series_number, error *err);
};

/* Reads the rows from `first` to `end` that are in a range of time. The summary, or the tables, must have been
 * read. */
bool segment_read_points(segment_reader *r, point_request *request, size_t first, size_t end, int64_t from_ns,
                         int64_t to_ns, error *err);

#define segment_unknown_series(err) error_fail(err, ERR_CORRUPT, "a row has an unknown series")
