/* wal_quota.h: a bound on the size of the write-ahead log's file, which SQLite has no setting for. A transaction that
 * would pass it fails as on a full disk. */
#pragma once

#include "store/sqlite/db/db.h"

typedef struct {
    size_t max_bytes;
    bool refused; /* Set by each write that it stops. */

    sqlite3_file *file;
    sqlite3_io_methods methods;
    const sqlite3_io_methods *inner;
} wal_quota;

/* The connection has read from its log, and is closed before `q` goes. At first there is no bound. */
bool wal_quota_attach(wal_quota *q, db *connection, error *err);
size_t wal_quota_used_bytes(const wal_quota *q);
