/* writer.h: the thread that inserts all rows, and runs the maintenance between inserts.
 *
 * While one insert runs, the writes for the next one queue up, so inserts grow with the load and nothing waits on a
 * timer. An insert that fails may have reached some shards, or a table but not its summary. It is therefore completed
 * (repair.h), even after its senders were told to give up, and all other writes are refused meanwhile. */
#pragma once

#include "store/clickhouse/write/maintenance.h"

typedef struct ch_writer ch_writer;

/* Makes a writer, which borrows all four, and runs the first refresh. A ClickHouse that is down is no reason to fail:
 * writes are then refused until it is back. One that refuses our settings is, with ERR_UNSUPPORTED. */
bool ch_writer_create(const engine_config *config, ch_link *link, ch_inventory *inventory, ch_maintenance *maintenance,
                      ch_writer **out, error *err);

/* Starts the thread. From then on, any thread may call the functions below. */
bool ch_writer_start(ch_writer *w, error *err);

/* Waits until every write has been answered, and ends the thread if it was started. It accepts NULL. */
void ch_writer_destroy(ch_writer *w);

/* Queues a write, or refuses it at once, as engine_ops.append describes. */
void ch_writer_append(ch_writer *w, engine_write *write);

/* Makes the thread look again whether maintenance is due. */
void ch_writer_wake(ch_writer *w);

/* Sets `writable`, `problem` and `insert_failures`. */
void ch_writer_fill_stats(ch_writer *w, engine_stats *out);
