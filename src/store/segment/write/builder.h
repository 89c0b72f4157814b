/* builder.h: one segment while it is being written from rows. For this folder only. */
#pragma once

#include "codec/parquet/parquet.h"
#include "store/segment/write/sort.h"
#include "store/segment/write/summary_writer.h"
#include "store/segment/write/writer.h"

#define BUILDER_SPARE_PER_ROW (SEGMENT_SCRATCH_PER_ROW - sizeof(row_ref))

/* Rows share their text in the head but not in a row group, so a chunk of large rows ends at this size. */
#define BUILDER_CHUNK_BYTES_MAX MIB

/* Sorted rows lie all over the head, so a pass over them asks for memory this many rows ahead. */
#define PREFETCH_ROWS ((size_t)8)

typedef struct {
    segment *segment;
    batch *const *batches;
    row_ref *rows; /* In order of time, and then of arrival. */
    size_t count;
    void *spare; /* BUILDER_SPARE_PER_ROW bytes for each row, for any use. */
    size_t row_group_bytes;
    summary_writer summary;
} segment_builder;

/* Writes one of the segment's Parquet files, and adds it to the segment's facts. The file of rows must come first. */
bool builder_write_table(segment_builder *b, segment_file file, parquet_table *rows, size_t row_group_rows, error *err);

/* Each of these writes the files that only its signal has, and adds its parts to the summary. */
bool builder_write_records(segment_builder *b, error *err);
bool builder_write_points(segment_builder *b, error *err);
/* Writes the table of the sources that one of those has listed in the summary. */
bool builder_write_sources(segment_builder *b, error *err);
