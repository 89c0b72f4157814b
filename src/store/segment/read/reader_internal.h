/* reader_internal.h: the state of a segment_reader, and the steps that only scans use. For this folder only. */
#pragma once

#include "store/segment/read/contents.h"
#include "store/segment/read/level_reader.h"
#include "store/segment/read/row_group.h"
#include "store/segment/read/turn.h"
#include "store/summary/group_filter.h"

struct segment_reader {
    feed feed;
    container_reader summary_file, index_file;
    row_file rows;
    row_group group; /* The one of those rows that was opened last. */
    reading_turn turn;
    buffer pieces; /* The level_piece of each range that is being read. */
    arena scratch; /* Holds one part or one family at a time. */

    /* The selected segment, and what has been read of it. */
    const segment *segment;
    arena memory;
    summary summary;
    segment_index index;
    const summary_key **term_keys; /* For each of the filter's terms, what prune_find_key says. */
    level_cache levels;
    verdict *verdicts; /* For each group, whether it matches the filter. prune_groups sets them. */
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

/* ---- prune_groups.c ---- */

/* Returns the key under which records or events may have the term's attribute, or NULL if none has it. Where that may
 * be under either of two names or inside a map, the key has no name. The summary must be open. */
const summary_key *prune_find_key(const segment_reader *r, const filter_term *term);

/* What a summary's groups say of the rows that are in a scan's role. */
typedef struct {
    bool none_match, all_match;
    bool needs_rows; /* The summary cannot answer for some group that may match. */
} group_outcome;

/* Opens the summary, and finds out whether it can answer the request. If it can, or the segment has nothing but a
 * summary, r->verdicts then says for which groups, and their group keys have the attributes that the request needs. */
bool prune_groups(segment_reader *r, const block_request *request, group_outcome *out, error *err);
/* Opens the summary for a scan that reads rows in any case, and finds out what it can spare that. */
bool prune_rows_by_groups(segment_reader *r, span_role role, group_outcome *out, error *err);
/* Returns the traits that mark a group as having SCAN_OTHER for a name which the request looks at. */
uint64_t prune_folded_traits(const block_request *request);

/* ---- prune_blocks.c ---- */

/* Takes out of `blocks` those that cannot have a match of the scan's filter. Unless it is empty, the index is open. */
bool prune_blocks_by_filter(segment_reader *r, block_set *blocks, error *err);

/* ---- read_records.c. The file of rows must be open. ---- */

/* Frees what was read of the row group before, and waits for the turn to read this one. */
bool reader_take_turn(segment_reader *r, size_t group, error *err);
/* Frees what was read of the last row group, and ends its turn. This one needs no open file. */
void reader_end_turn(segment_reader *r);

/* Whether a row group has any row of these blocks of the index. */
bool reader_index_allows(const segment_reader *r, const block_set *blocks, size_t group);
/* Returns the attribute columns that the scan's filter looks at. */
attribute_set reader_filtered_attributes(const segment_reader *r);

/* ---- read_points.c ---- */

/* Adds to `points`, which has a count for each of the segment's series, the points that are in the scan's range. */
bool reader_count_points(segment_reader *r, uint64_t *points, error *err);
