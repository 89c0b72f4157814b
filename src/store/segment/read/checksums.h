/* checksums.h: finds damage in a segment's files before DuckDB reads them.
 *
 * DuckDB verifies nothing in a Parquet file, so a flipped bit would be a wrong answer. The manifest has a checksum
 * of each whole file, and the summary one of each row group, which is what a query can afford to verify. Both checks
 * fail with ERR_CORRUPT for a file that is missing or is not as it was written. Any thread may call them. */
#pragma once

#include "base/pb.h"
#include "store/segment/segment.h"

/* An entry of a summary's list of row groups. The file's footer is listed last, as a row group without rows. */
typedef struct {
    size_t number;
    size_t first_row, rows;
    size_t offset, size;
    uint64_t checksum;
} row_group;

/* Reads the next entry. `entry` must hold the one before, or zeros for the first. Returns false at the end, or with
 * `list->broken` set if the list is malformed. */
bool row_group_next(pb_reader *list, row_group *entry);

/* Reads the whole file. */
bool checksums_verify_file(const segment *s, segment_file file, error *err);
/* Verifies the footer, and the row groups that have any row from `first` to `end`, against the summary's `list`. The
 * segment remembers which were sound, and they are not read again unless the file changes. */
bool checksums_verify_rows(const segment *s, slice list, size_t first, size_t end, error *err);
