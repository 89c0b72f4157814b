/* builder.h: one segment while it is being written. For this folder only. */
#pragma once

#include "base/table.h"
#include "codec/parquet/parquet.h"
#include "store/segment/container.h"
#include "store/segment/write/writer.h"

/* Rows are sorted as these, and stay where they are. */
typedef struct {
    int64_t time_ns;
    uint32_t batch, row;
} row_ref;

#define DRAFT_SPARE_PER_ROW (SEGMENT_SCRATCH_PER_ROW - sizeof(row_ref))

/* Sorted rows lie all over the head, so a pass over them asks for memory this many rows ahead. */
#define PREFETCH_ROWS ((size_t)8)

typedef struct {
    segment_writer *writer;
    segment *segment;
    batch *const *batches;
    row_ref *rows; /* In order of time, and then of arrival. */
    void *spare;   /* DRAFT_SPARE_PER_ROW bytes for each row, for any use. */
    size_t count;

    table sources; /* A draft_source for each id. */
    container_writer summary;
    buffer root; /* The summary's. */
} draft;

typedef struct {
    const source *source;
    uint32_t number;
} draft_source;

/* Gives a draft that has its writer a new segment, which it also appends to `segments`. Free the draft either way. */
bool draft_begin(draft *d, signal_kind signal, segment_facts facts, buffer *segments, error *err);
/* Saves the summary, which comes last. */
bool draft_finish(draft *d, error *err);
void draft_free(draft *d);

/* Makes one segment of all the batches, which are of one project. `group_key` has the facts that rows do not tell. */
bool draft_write_all(segment_writer *w, batch *const *batches, size_t count, segment_facts group_key, buffer *segments,
                     error *err);

/* NULL without memory. */
const draft_source *draft_add_source(draft *d, const source *from);

/* Puts a count and that many encoded items into the summary's root, and frees `items`. */
void draft_put_list(draft *d, uint32_t number, size_t count, buffer *items);

/* Writes one of the segment's Parquet files. */
bool draft_write_table(draft *d, segment_file file, parquet_table *rows, size_t group_rows, error *err);
/* Rows share their text in the head but not in a row group, so a chunk of large rows is cut short. */
#define DRAFT_CHUNK_BYTES_MAX MIB

/* Each writes the files that only its signal has, and adds its parts to the summary. */
bool draft_write_records(draft *d, error *err);
bool draft_write_points(draft *d, error *err);
bool draft_write_sources(draft *d, error *err);

/* A table of text that is made row by row: `row` gives each cell to text_table_put, in the order of the columns. */
typedef struct text_table text_table;
struct text_table {
    parquet_table table;
    void (*row)(text_table *self, size_t number);
    buffer cell; /* For building one. */
    parquet_column *next_column;
    size_t place, bytes;
};

void text_table_put(text_table *t, slice text);
void text_table_put_json(text_table *t, value_walk pairs);
void text_table_put_number(text_table *t, size_t number);
/* Frees the table's memory too. */
bool text_table_write(text_table *t, draft *d, segment_file file, error *err);
