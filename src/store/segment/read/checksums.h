/* checksums.h: finds damage before DuckDB reads it.
 *
 * DuckDB verifies nothing in a Parquet file, so a flipped bit would be a wrong answer. The manifest has a checksum
 * of each whole file, and the summary one of each row group, which is what a query can afford to verify. */
#pragma once

#include "base/pb.h"
#include "codec/parquet/parquet.h"
#include "store/segment/segment.h"

/* A row group. The file's footer is listed as a last one without rows. */
typedef struct {
    size_t number;
    size_t first_row, rows;
    size_t offset, size;
    uint64_t checksum;
} row_group;

/* Reads the next of a summary's list; `group` starts as zeros. False at the end, or with `list->broken` set. */
bool row_group_next(pb_reader *list, row_group *group);

/* These fail with ERR_CORRUPT for a file that is not as it was written, or is missing. */
bool checksums_verify_file(const segment *s, segment_file file, error *err);
/* What reading the rows from `first` to `end` touches. A group is verified once, unless the file changes. */
bool checksums_verify_rows(const segment *s, slice list, size_t first, size_t end, error *err);
