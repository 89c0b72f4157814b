/* kept_rows.h: the rows that outlast eviction for the disk limit. They are the logs of errors, and whole traces that
 * have a failed span or a frustrated request. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Copies those rows of a part into a new part of kept rows, and leaves `from` as it is. A transaction must be open, and
 * no other part may be being written. */
bool sqlite_kept_rows_copy(sqlite_writer *w, const part *from, error *err);
