/* append.h: commits the rows of requests, and answers their senders. It gives every row its sequence number. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_appender *sqlite_append_create(void);
void sqlite_append_destroy(struct sqlite_appender *appender); /* Accepts NULL. */

/* Reads the next sequence number from the database. Call this once, at the start. */
bool sqlite_append_load_sequence(sqlite_writer *w, error *err);
/* Opens the watermark, and records a loss if the database lacks rows that were acknowledged. Call this once, at the
 * start, when transactions are possible. */
bool sqlite_append_check_watermark(sqlite_writer *w, error *err);

/* Stores a list of writes in one transaction, and answers each of them. If they do not fit within the disk limit, it
 * runs maintenance to make space, and may wait some seconds for that. */
void sqlite_append_commit(sqlite_writer *w, engine_write *writes);
