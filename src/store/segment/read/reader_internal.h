/* reader_internal.h: the state of a segment_reader, and the steps that only scans use. For this folder only. */
#pragma once

#include "store/segment/read/contents.h"
#include "store/segment/read/level_reader.h"
#include "store/segment/read/statement.h"
#include "store/summary/group_filter.h"

struct segment_reader {
    feed feed;
    row_statement statement;
    container_reader summary_file, index_file;
    buffer pieces; /* The level_piece of each range that is being read. */
    arena scratch; /* Holds one chunk of rows, one part or one family at a time. */

    /* The selected segment, and what has been read of it. */
    const segment *segment;
    arena memory;
    summary summary;
    segment_index index;
    const summary_key **term_keys; /* For each of the filter's terms, what prune_find_key says. */
    level_cache levels;
    verdict *verdicts; /* For each group, whether it matches the filter. NULL until prune_groups has run. */
};

/* ---- reader.c ---- */

/* Opens the index, unless it is open already. */
bool reader_open_index(segment_reader *r, error *err);

/* Fills r->pieces as levels_cover does. If the segment has no rows and its blocks do not fit the scan, it adds a caveat
 * that the answer is rounded to hours. */
bool reader_cover(segment_reader *r, slice levels, error *err);
/* Reads the cells of one of those pieces that is not raw. They are valid until the next call. */
static inline bool reader_load_cells(segment_reader *r, const level_piece *piece, slice *cells, error *err) {
    return levels_load(&r->levels, &r->summary_file, NULL, piece->cells, cells, err);
}
/* Adds a caveat that the scan needs rows which the segment no longer has. */
void reader_miss_rows(const segment_reader *r);

/* Runs r->statement, which has been begun, on the rows from `first` to `end` that meet the condition. */
bool reader_run(segment_reader *r, size_t first, size_t end, slice condition, parquet_chunk_visitor *visit,
                void *context, error *err);

/* ---- prune.c ---- */

/* Returns the key under which records or events may have the term's attribute, or NULL if none has it. Where that may
 * be under either of two names or inside a map, the key has no name. The summary must be open. */
const summary_key *prune_find_key(const segment_reader *r, const filter_term *term);
/* Opens the summary and fills r->verdicts. It sets `*overall` to VERDICT_MAYBE if only rows can decide some group in
 * the role, and otherwise to whether any group matches. */
bool prune_groups(segment_reader *r, span_role role, verdict *overall, error *err);
/* Returns whether some source makes a record match the term without having its attribute. The summary must be open. */
bool prune_matches_a_source(segment_reader *r, const filter_term *term);

/* ---- pushdown.c ---- */

/* Appends SQL conditions that every match meets, though other rows may too. The summary must be open. */
void pushdown_filter(segment_reader *r, buffer *condition);

/* ---- read_points.c ---- */

/* Adds to `points`, which has a count for each of the segment's series, the points that are in the scan's range. */
bool reader_count_points(segment_reader *r, uint64_t *points, error *err);
