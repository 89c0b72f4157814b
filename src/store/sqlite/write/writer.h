/* writer.h: the one thread that writes to the database.
 *
 * It puts all the writes that wait into one transaction, with their summaries and Bloom filters, and the commit is
 * their acknowledgement. Whatever arrives during one commit shares the next. Between commits it does maintenance, a few
 * milliseconds at a time. Other threads reach it through its write_queue. */
#pragma once

#include "store/sqlite/write/write_queue.h"

typedef struct sqlite_writer sqlite_writer;

/* Opens the database at `path`, creating or upgrading it as needed, and starts the thread. It borrows `config`, `path`
 * and `queue` until it is destroyed. */
bool sqlite_writer_open(const engine_config *config, const char *path, write_queue *queue, sqlite_writer **out,
                        error *err);
/* Waits for the thread to answer the queued writes and end, and then moves the WAL into the database file. */
bool sqlite_writer_finish(sqlite_writer *w, error *err);
/* The thread must have ended, and every other connection to the database must be closed. Accepts NULL. */
void sqlite_writer_destroy(sqlite_writer *w);

/* Ends the thread for good, and does the work of `pintail check` on the calling thread. */
bool sqlite_writer_check(sqlite_writer *w, engine_check *check, error *err);
