/* checksums.h: finds damage in a segment's Parquet files by the checksums that are kept outside them.
 *
 * The manifest has a checksum of each whole file. The summary has a `list` of one for each row group of the file of
 * rows, and last one for its footer. A query verifies the footer by that, and a page by the checksum in its header.
 * Only files from before pages had those need the checksums of row groups.
 *
 * Each function fails with ERR_CORRUPT if the bytes are not as they were written. Any thread may call them. */
#pragma once

#include "store/segment/read/input.h"

/* Reads the whole file. */
bool checksums_verify_file(const segment *s, segment_file file, error *err);

/* These two verify that the footer is where the file says it is, and then its bytes, which the caller has read. */
bool checksums_verify_footer_place(slice list, extent where, error *err);
bool checksums_verify_footer(slice list, slice footer, error *err);

/* Reads the whole row group. The segment remembers which were sound, and they are not read again unless the file
 * changes. */
bool checksums_verify_row_group(const segment_input *rows, slice list, size_t number, error *err);
