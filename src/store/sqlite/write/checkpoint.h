/* checkpoint.h: moves the WAL into the database file, and keeps whatever changes that file apart from snapshots.
 *
 * The checkpointer has one lock, for the WAL's size, the number of snapshots and whether the file is being changed.
 * Every function takes it for itself, and takes no other lock under it. */
#pragma once

#include "store/sqlite/write/writer_internal.h"

typedef enum {
    CHECKPOINT_PASSIVE,  /* It waits for no reader, unless readers have let the WAL grow to several times its size. */
    CHECKPOINT_TRUNCATE, /* It waits briefly for readers, and cuts the WAL's file to nothing. */
} checkpoint_mode;

/* Returns NULL if there is no memory. */
struct sqlite_checkpointer *sqlite_checkpoint_create(void);
/* Every snapshot must have been released. Accepts NULL. */
void sqlite_checkpoint_destroy(struct sqlite_checkpointer *c);

/* Starts following the size of the WAL, which turns SQLite's own checkpoints off, and tries to empty it. Call this
 * once, after the inventory has been measured. */
void sqlite_checkpoint_attach(sqlite_writer *w);

/* Returns how many bytes of the WAL hold committed transactions, or 0 if all of them are in the database file. */
size_t sqlite_checkpoint_wal_bytes(const sqlite_writer *w);
/* Whether the WAL has grown enough since the last attempt for another. */
bool sqlite_checkpoint_is_due(const sqlite_writer *w);
/* Moves as much of the WAL into the database file as readers and snapshots allow. It is no failure if that is nothing:
 * sqlite_checkpoint_wal_bytes tells. No transaction may be open. */
bool sqlite_checkpoint_run(sqlite_writer *w, checkpoint_mode mode, error *err);

/* Makes new snapshots wait, so that the caller can change the database file. It returns false, and must not be followed
 * by sqlite_checkpoint_unlock_file, if there is a snapshot already. */
bool sqlite_checkpoint_try_lock_file(sqlite_writer *w);
void sqlite_checkpoint_unlock_file(sqlite_writer *w);

/* ---- For snapshots, on any thread ---- */

/* Waits until the database file is not being changed, and keeps it so until sqlite_checkpoint_resume. Returns the size
 * of the WAL at that moment, which covers every write that has been acknowledged. Calls may overlap. */
size_t sqlite_checkpoint_pause(sqlite_writer *w);
/* Returns true if this ended the last pause, and the WAL has meanwhile grown past the size for a checkpoint. */
bool sqlite_checkpoint_resume(sqlite_writer *w);
