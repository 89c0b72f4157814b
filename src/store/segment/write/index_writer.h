/* index_writer.h: builds the index of a segment's spans or logs, row by row. index.h has the format. */
#pragma once

#include "base/fs.h"
#include "model/record.h"
#include "store/segment/index.h"

typedef struct index_writer index_writer;

/* Returns NULL without memory. A later lack of memory is reported by index_writer_save. */
index_writer *index_writer_create(signal_kind signal);
/* Rows must come in the order of the file, which is that of time. Their texts and attributes are told apart by address,
 * so they must stay where they are until the index is saved. */
void index_writer_add(index_writer *w, const record *row);
/* Writes and syncs the file. The index must have at least one row, and at most SEGMENT_ROWS_MAX. */
bool index_writer_save(index_writer *w, fs *disk, const char *path, error *err);
/* `w` may be NULL. */
void index_writer_destroy(index_writer *w);
