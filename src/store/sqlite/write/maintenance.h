/* maintenance.h: decides what the writer does between commits, and tries it again when it fails.
 *
 * Maintenance runs in turns of a few milliseconds. A turn is one transaction of small steps, and then any checkpoint or
 * purge that is due. From the most urgent, a step repairs a part, expires, evicts, compacts, shrinks the file, or
 * rewrites what an earlier release wrote. Nothing runs until the writer has been given the list of projects. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Returns NULL if there is no memory. */
struct sqlite_maintenance *sqlite_maintenance_create(void);
void sqlite_maintenance_destroy(struct sqlite_maintenance *m); /* Accepts NULL. */

/* Whether there is work that can be done now. */
bool sqlite_maintenance_is_due(const sqlite_writer *w);
/* When none is due, this returns the steady time at which to look again, or NEVER_NS. */
int64_t sqlite_maintenance_next_due_ns(const sqlite_writer *w);

/* Takes turns while work is due, until one of them ends after `allowed_ns` or fails. A failure is logged, and the work
 * is put off for longer with each one. No transaction may be open. */
void sqlite_maintenance_run(sqlite_writer *w, int64_t allowed_ns);
/* Evicts and shrinks as far as is due, and empties the WAL, for a commit that has found no disk space. Returns false if
 * that cannot all be done now. */
bool sqlite_maintenance_free_space(sqlite_writer *w);

/* Returns how many turns in a row have failed. */
unsigned sqlite_maintenance_failures(const sqlite_writer *w);
/* Ends any wait after a failure. */
void sqlite_maintenance_retry_now(sqlite_writer *w);

/* Has the next step verify and repair a part. Only one part can wait for that at a time. */
void sqlite_maintenance_schedule_repair(sqlite_writer *w, int64_t part_id);
bool sqlite_maintenance_has_repair(const sqlite_writer *w);
