/* snapshot.h: a consistent view of the database's files, for a backup.
 *
 * Only a checkpoint changes the database file, and until one the WAL only grows. So a snapshot holds checkpoints off,
 * and consists of the file and the WAL so far: what a crash would have left. It needs no disk space for a copy. */
#pragma once

#include "store/sqlite/write/writer.h"

/* Does what `snapshot` of engine_ops promises, on any thread. */
bool sqlite_snapshot_take(sqlite_writer *w, engine_snapshot **out, error *err);
