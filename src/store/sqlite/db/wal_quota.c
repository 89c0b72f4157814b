#include "store/sqlite/db/wal_quota.h"

static int write_within_quota(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset) {
    wal_quota *q = CONTAINER_OF(file->pMethods, wal_quota, methods);
    if ((size_t)offset + (size_t)size <= q->max_bytes) return q->inner->xWrite(file, bytes, size, offset);
    q->refused = true;
    return SQLITE_FULL;
}

bool wal_quota_attach(wal_quota *q, db *connection, error *err) {
    *q = (wal_quota){.max_bytes = SIZE_MAX};
    sqlite3_file_control(db_handle(connection), "main", SQLITE_FCNTL_JOURNAL_POINTER, &q->file);
    if (!q->file || !q->file->pMethods) return error_fail(err, ERR_IO, "SQLite has opened no write-ahead log");
    q->inner = q->file->pMethods;
    q->methods = *q->inner;
    q->methods.xWrite = write_within_quota;
    q->file->pMethods = &q->methods;
    return true;
}

size_t wal_quota_used_bytes(const wal_quota *q) {
    sqlite3_int64 size = 0;
    q->inner->xFileSize(q->file, &size);
    return (size_t)size;
}
