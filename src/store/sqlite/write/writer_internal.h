/* writer_internal.h: the modules that make up the writer, for this folder only.
 *
 * Each module hides its own state, and its functions take the whole writer so that they can call the others. No lock
 * guards any of this: unless a header says otherwise, only the thread that owns the writer may call its functions. */
#pragma once

#include <pthread.h>

#include "store/sqlite/part/part_writer.h"
#include "store/sqlite/write/inventory.h"
#include "store/sqlite/write/writer.h"

struct sqlite_writer {
    /* These do not change while the writer is open, so any thread may read them. */
    const engine_config *config;
    const char *path;
    /* This is the database file. Closing any descriptor of it would drop SQLite's locks, so this one outlasts all the
     * connections. */
    int fd;
    write_queue *queue;
    struct sqlite_checkpointer *checkpointer;

    /* The owner is the writer's thread while that runs, and otherwise the thread that opens, checks or closes it. */
    pthread_t owner;
    db *db;
    part_writer *part_writer; /* A transaction creates it if need be, and it is freed when the writer is idle. */
    sqlite_inventory inventory;
    struct sqlite_appender *appender;
    struct sqlite_compaction *compaction;
    struct sqlite_disk_space *disk_space;
    struct sqlite_maintenance *maintenance;
    struct sqlite_purge *purge;
    struct sqlite_retention *retention;
    struct sqlite_stats *stats;

    /* Only the thread that opens, checks or closes the writer uses these. */
    pthread_t thread;
    bool has_thread;
};

/* Whether the calling thread owns the writer. This is for assertions. */
static inline bool sqlite_writer_is_owned(const sqlite_writer *w) { return pthread_equal(w->owner, pthread_self()); }
