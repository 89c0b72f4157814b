/* reader_pool.h: the connections through which scans read. Each scan has one to itself, in a read transaction, and a
 * few are kept open between scans.
 *
 * Any thread may use the pool. Its lock guards only the list of idle connections, and no other is taken under it. */
#pragma once

#include "store/sqlite/db/db.h"

typedef struct reader_pool reader_pool;

/* Borrows the database's path. Returns NULL if there is no memory. */
reader_pool *reader_pool_create(const char *path);
/* Every connection must have been released. Accepts NULL. */
void reader_pool_destroy(reader_pool *pool);

/* Gives the caller a connection in a read transaction, and the first sequence number that the transaction does not see.
 * If it fails, it sets them to NULL and 0. */
bool reader_pool_acquire(reader_pool *pool, db **out, uint64_t *next_seq, error *err);
/* Ends the transaction, and takes the connection back. Accepts NULL. */
void reader_pool_release(reader_pool *pool, db *reader);
