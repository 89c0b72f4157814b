/* reader_internal.h: the steps that scans of a segment are made of. For this folder only. */
#pragma once

#include "store/segment/read/reader.h"

/* ---- reader.c ---- */

/* Moves on to a segment. Its files are opened when they are first needed. */
bool reader_select(segment_reader *r, const segment *next, error *err);
bool reader_need_summary(segment_reader *r, error *err);
bool reader_need_index(segment_reader *r, error *err);

/* Fills r->pieces as levels_cover does, and notes if the answer is rounded for want of rows. */
bool reader_cover(segment_reader *r, slice levels, error *err);
/* Of one of them that is not raw. They last until the next. */
static inline bool reader_load_cells(segment_reader *r, const level_piece *piece, slice *cells, error *err) {
    return levels_load(&r->parts, &r->summary_file, NULL, piece->cells, cells, err);
}
/* Notes that the scan needs rows which the segment no longer has. */
void reader_miss_rows(const segment_reader *r);

/* Begins a statement that selects these columns, and then any attributes that are added. */
void reader_begin(segment_reader *r, column_set columns);
void reader_add_attribute(segment_reader *r, slice key, value_type type);
/* Runs it for the rows from `first` to `end`. `condition` is empty, or any number of " AND ...". Each chunk has the
 * rows' numbers as its last column. */
bool reader_read(segment_reader *r, size_t first, size_t end, slice condition, parquet_chunk_visitor *take,
                 void *context, error *err);
/* Appends a condition on the rows' time, if the segment has any outside the range. */
void reader_put_times(const segment_reader *r, int64_t from_ns, int64_t to_ns, buffer *condition);

/* ---- prune.c ---- */

/* The key under which records or events may have the term's attribute, or NULL if none has it. Where that may be under
 * either of two names or inside a map, the key has no name. The summary is open. */
const summary_key *prune_find_key(const segment_reader *r, const filter_term *term);
/* Fills r->verdicts. `*overall` is NO if no class in the role can match, YES if each is decided, and else MAYBE. */
bool prune_groups(segment_reader *r, span_role role, verdict *overall, error *err);
/* The blocks that may have a match in this range of time. */
bool prune_blocks(segment_reader *r, int64_t from_ns, int64_t to_ns, block_set *out, error *err);
/* Whether a term matches by way of any source, for a record without its attribute. The summary is open. */
bool prune_matches_a_source(segment_reader *r, const filter_term *term);

/* ---- pushdown.c ---- */

/* Appends conditions that every match meets, though other rows may too. The summary is open. */
void pushdown_filter(segment_reader *r, buffer *condition);

/* ---- read_records.c ---- */

typedef struct record_request record_request;
struct record_request {
    /* The source and what the filter looks at are added. Other fields are zero, but the time is the segment's first. */
    column_set columns;
    bool all_attributes; /* Otherwise just the filter's. */
    buffer condition;
    bool (*visit)(record_request *self, const record *row, uint64_t seq, size_t number, error *err);
};

/* Starts the condition with the filter's, and with a range of time. Free it afterwards. */
void record_request_narrow(segment_reader *r, record_request *request, int64_t from_ns, int64_t to_ns);
bool read_records(segment_reader *r, record_request *request, size_t first, size_t end, error *err);
bool read_record_blocks(segment_reader *r, record_request *request, const block_set *blocks, error *err);

/* ---- read_points.c ---- */

/* One metric name's series. */
typedef struct {
    const summary_family *family;
    series *series;
    uint64_t *points;
} family_members;

bool read_family(segment_reader *r, const summary_family *family, arena *memory, family_members *out, error *err);

typedef struct point_request point_request;
struct point_request {
    column_set columns; /* With the time and the series. */
    /* It is for `visit` to check the series' number, and to give the point its series. */
    bool (*visit)(point_request *self, point *p, size_t series_number, size_t number, error *err);
};

/* Reads the rows from `first` to `end` that are in a range of time. `only` is empty, or " AND ...". */
bool read_points(segment_reader *r, point_request *request, size_t first, size_t end, int64_t from_ns, int64_t to_ns,
                 const char *only, error *err);
/* Adds to each of the segment's series its count of points in the scan's range. */
bool read_point_counts(segment_reader *r, uint64_t *points, error *err);

#define unknown_series(err) error_fail(err, ERR_CORRUPT, "a row has an unknown series")

/* ---- read_tables.c ---- */

/* Fills as much of r->summary as reading whole rows needs from the segment's Parquet files alone, after verifying them.
 * For metrics, `*all` is each of its series. All that is in `memory`. */
bool read_tables(segment_reader *r, arena *memory, const series **all, error *err);
