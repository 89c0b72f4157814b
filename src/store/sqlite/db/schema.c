#include "store/sqlite/db/schema.h"

#define APPLICATION_ID 1347699020 /* "PTAL" */
#define VERSION 4

#define TEXT_OF(number) #number
#define QUOTED(macro) TEXT_OF(macro)

#define CREATE_RECEIPTS                                                                                                \
    "CREATE TABLE receipts (time_ns INTEGER, receipt BLOB, PRIMARY KEY (time_ns, receipt)) WITHOUT ROWID;"

#define CREATE_OUTDATED_PARTS                                                                                          \
    "CREATE TABLE outdated_parts (project INTEGER, signal INTEGER, day INTEGER, holds INTEGER, first_seq INTEGER);"

static const char creation[] =
    "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
    "BEGIN IMMEDIATE;"
    "CREATE TABLE parts (project INTEGER, signal INTEGER, day INTEGER, name TEXT, holds INTEGER, first_seq INTEGER,"
    " id INTEGER, end_seq INTEGER, min_ns INTEGER, max_ns INTEGER, exceptions_min_ns INTEGER,"
    " exceptions_max_ns INTEGER, row_count INTEGER, weight INTEGER, bytes INTEGER, kinds INTEGER,"
    " PRIMARY KEY (project, signal, day, name, holds, first_seq, id)) WITHOUT ROWID;"
    "CREATE INDEX parts_by_age ON parts (project, signal, holds, max_ns);"
    "CREATE INDEX parts_with_exceptions ON parts (project, signal, exceptions_max_ns) WHERE exceptions_max_ns > 0;"
    "CREATE TABLE pieces (id INTEGER PRIMARY KEY, data BLOB NOT NULL);"
    "CREATE TABLE totals (project INTEGER, signal INTEGER, holds INTEGER, part_count INTEGER, row_count INTEGER,"
    " bytes INTEGER, PRIMARY KEY (project, signal, holds)) WITHOUT ROWID;"
    "CREATE TABLE gaps (project INTEGER, signal INTEGER, cause INTEGER, from_ns INTEGER, to_ns INTEGER,"
    " PRIMARY KEY (project, signal, cause, from_ns)) WITHOUT ROWID;" CREATE_RECEIPTS CREATE_OUTDATED_PARTS
    "CREATE TABLE counters (next_seq INTEGER NOT NULL);"
    "INSERT INTO counters VALUES (1);"
    "PRAGMA application_id = " QUOTED(APPLICATION_ID) "; PRAGMA user_version = " QUOTED(VERSION) "; COMMIT";

static const char migration_from_1[] =
    "BEGIN IMMEDIATE;" CREATE_RECEIPTS CREATE_OUTDATED_PARTS
    "INSERT INTO outdated_parts SELECT project, signal, day, holds, first_seq FROM parts"
    " WHERE signal IN (0, 1) AND holds IN (0, 1) ORDER BY max_ns;"
    "PRAGMA user_version = 2; COMMIT";

bool schema_prepare(db *d, error *err) {
    int64_t application, version, tables;
    if (!db_number(d, "PRAGMA application_id", &application, err) ||
        !db_number(d, "PRAGMA user_version", &version, err) ||
        !db_number(d, "SELECT count(*) FROM sqlite_schema", &tables, err))
        return false;
    if (application == 0 && tables == 0) return db_script(d, creation, err);
    if (application != APPLICATION_ID) return error_fail(err, ERR_INVALID, "it is the database of another program");
    if (version < 1 || version > VERSION) {
        return error_fail(err, ERR_UNSUPPORTED,
                          "it has version %lld of the schema, and this Pintail reads version %d; use a newer release",
                          (long long)version, VERSION);
    }
    /* A copy that was made with VACUUM INTO has lost this. */
    if (!db_script(d, "PRAGMA journal_mode = WAL", err)) return false;
    if (version == 1 && !db_script(d, migration_from_1, err)) return error_wrap(err, "upgrade the schema");
    /* The later versions have the tables of version 2, and read its blobs as they are. */
    if (version < VERSION && !db_script(d, "PRAGMA user_version = " QUOTED(VERSION), err))
        return error_wrap(err, "upgrade the schema");
    return true;
}
