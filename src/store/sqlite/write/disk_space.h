/* disk_space.h: keeps the data folder within the disk limit. store/disk_limit.h says how that is divided.
 *
 * A transaction writes only to the WAL, and the database file takes its new size at the next checkpoint, while the WAL
 * is still there. So the WAL's quota is what the larger of the file's two sizes leaves of the limit. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

/* Borrows `config`. Returns NULL if there is no memory. */
struct sqlite_disk_space *sqlite_disk_space_create(const engine_config *config);
/* The writer's connection must be closed first. Accepts NULL. */
void sqlite_disk_space_destroy(struct sqlite_disk_space *space);

/* Puts the writer's connection under the quota. Call this once, after the connection has read from the database. */
bool sqlite_disk_space_attach(sqlite_writer *w, error *err);
/* Reads the sizes of the files. Call this after a checkpoint, and when the limit may have come into force. */
void sqlite_disk_space_measure(sqlite_writer *w);
/* Stops enforcing the limit, for `pintail check`, which evicts nothing. */
void sqlite_disk_space_lift_limit(sqlite_writer *w);

/* Returns the size to which a commit, a part or a step of shrinking is roughly kept. */
size_t sqlite_disk_space_step_bytes(const sqlite_writer *w);
/* Returns how much the database may take before parts are evicted. */
size_t sqlite_disk_space_allowance(const sqlite_writer *w);
/* Returns the size of the WAL's file, including frames that are in the database file already. */
size_t sqlite_disk_space_wal_file_bytes(const sqlite_writer *w);

/* ---- The quota of a transaction ---- */

/* Says whether the transactions that follow are appends, which must leave some space for maintenance. */
void sqlite_disk_space_set_appending(sqlite_writer *w, bool is_appending);
/* Removes the quota and forgets any refusal, before a transaction begins. */
void sqlite_disk_space_reset_quota(sqlite_writer *w);
/* Lowers the quota to what the inventory leaves. It fails, as a write would, if the WAL is past that already. */
bool sqlite_disk_space_bound_wal(sqlite_writer *w, error *err);
/* Whether the quota has stopped a write since it was reset, or since sqlite_disk_space_forget_refusal. */
bool sqlite_disk_space_was_refused(const sqlite_writer *w);
void sqlite_disk_space_forget_refusal(sqlite_writer *w);

/* ---- A commit that needs more space than the allowance leaves ---- */

/* Lowers the allowance, so that eviction frees more. Returns false if it has been lowered as far as it may be. */
bool sqlite_disk_space_ask_for_more(sqlite_writer *w);
/* Whether the allowance has been lowered in that way. */
bool sqlite_disk_space_has_request(const sqlite_writer *w);
/* Restores the allowance. */
void sqlite_disk_space_withdraw_request(sqlite_writer *w);
