/* repair.h: verifies parts, and mends those that are damaged.
 *
 * Every blob is under a checksum. A damaged part whose rows are sound is rewritten from them. Any other is removed, and
 * leaves a gap that marks the answers which would have needed it. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Verifies one part, if it still exists, and mends it if need be. A transaction must be open. */
bool sqlite_repair_part(sqlite_writer *w, int64_t part_id, error *err);
/* Does the work of `pintail check`: it verifies SQLite's own structures and every part, and recounts the table
 * `totals`. No transaction may be open. */
bool sqlite_repair_check_all(sqlite_writer *w, engine_check *check, error *err);
