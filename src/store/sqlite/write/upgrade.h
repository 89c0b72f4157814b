/* upgrade.h: rewrites the parts of spans and logs that version 1 of the schema left, the newest first.
 *
 * Their blobs may lack what today's rules need. Answers are right all the same, but have to come from the rows. The
 * upgrade of the schema lists such parts in the table `outdated_parts`. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Deals with one entry of that table, if there is any, and sets `*did_one` to whether it did. A transaction must be
 * open. */
bool sqlite_upgrade_step(sqlite_writer *w, bool *did_one, error *err);
