/* wal_quota.h: a bound on the size of the write-ahead log's file, which SQLite has no setting for. A transaction that
 * would pass it fails as it would on a full disk. It works by wrapping the methods of the file that SQLite has open. */
#pragma once

#include "store/sqlite/db/db.h"

typedef struct {
    size_t max_bytes; /* The owner may change this at any time. */
    bool refused;     /* Each write that the quota stops sets this, and the owner clears it. */

    /* These are private. */
    sqlite3_file *file;
    sqlite3_io_methods methods;
    const sqlite3_io_methods *inner;
} wal_quota;

/* Puts a connection under a quota, which at first has no bound. The connection must have read from the database, so
 * that its WAL is open, and must be closed before `q` is moved or freed. */
bool wal_quota_attach(wal_quota *q, db *connection, error *err);
/* Returns the size of the WAL's file. */
size_t wal_quota_used_bytes(const wal_quota *q);
