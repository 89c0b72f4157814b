/* schema.h: the database's files, its tables, and their version. docs/formats/sqlite.md */
#pragma once

#include "store/sqlite/db/db.h"

#define SCHEMA_FILE_NAME "telemetry.sqlite"
#define SCHEMA_WAL_NAME SCHEMA_FILE_NAME "-wal"
#define SCHEMA_WAL_INDEX_NAME SCHEMA_FILE_NAME "-shm"
/* SQLite's WAL is a header and then frames, each of which is a header and a page. */
#define SCHEMA_WAL_HEADER_BYTES 32
#define SCHEMA_FRAME_HEADER_BYTES 24

/* Creates the tables in an empty file, or upgrades those of an earlier release. A file of another program, or of a
 * later release, is refused and left as it is. */
bool schema_prepare(db *d, error *err);
