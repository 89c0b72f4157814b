#include "store/sqlite/write/checkpoint.h"

#include <stdlib.h>

#include "base/mutex.h"
#include "store/sqlite/db/schema.h"
#include "store/sqlite/write/compaction.h"
#include "store/sqlite/write/disk_space.h"
#include "store/sqlite/write/stats.h"

/* Readers that overlap would let the WAL grow for ever. At this many times its usual size, we wait for them. */
#define WAIT_FOR_READERS_FACTOR 4

struct sqlite_checkpointer {
    /* Only the writer's thread uses these. Each is a size of the WAL. */
    size_t next_attempt_bytes;
    size_t wait_for_readers_bytes;

    mutex lock; /* It guards the rest. */
    pthread_cond_t file_unlocked;
    size_t wal_bytes; /* Only the writer's thread changes this, so that thread may read it without the lock. */
    unsigned snapshots;
    bool file_is_locked;
};

struct sqlite_checkpointer *sqlite_checkpoint_create(void) {
    struct sqlite_checkpointer *c = calloc(1, sizeof *c);
    if (!c) return NULL;
    mutex_init(&c->lock);
    pthread_cond_init(&c->file_unlocked, NULL);
    return c;
}

void sqlite_checkpoint_destroy(struct sqlite_checkpointer *c) {
    if (!c) return;
    assert(c->snapshots == 0 && !c->file_is_locked);
    pthread_cond_destroy(&c->file_unlocked);
    mutex_destroy(&c->lock);
    free(c);
}

static void set_wal_bytes(struct sqlite_checkpointer *c, size_t bytes) {
    mutex_lock(&c->lock);
    c->wal_bytes = bytes;
    mutex_unlock(&c->lock);
}

/* SQLite calls this once a commit is durable. */
static int on_commit(void *context, sqlite3 *handle, const char *name, int frames) {
    (void)handle;
    (void)name;
    sqlite_writer *w = context;
    size_t frame_bytes = SCHEMA_FRAME_HEADER_BYTES + w->inventory.page_bytes;
    set_wal_bytes(w->checkpointer, SCHEMA_WAL_HEADER_BYTES + (size_t)frames * frame_bytes);
    return SQLITE_OK;
}

static void plan_next_attempt(sqlite_writer *w, bool has_waited) {
    struct sqlite_checkpointer *c = w->checkpointer;
    size_t usual_bytes = w->config->checkpoint_bytes;
    c->next_attempt_bytes = c->wal_bytes + usual_bytes;
    if (has_waited || c->wal_bytes == 0)
        c->wait_for_readers_bytes = c->wal_bytes + WAIT_FOR_READERS_FACTOR * usual_bytes;
}

void sqlite_checkpoint_attach(sqlite_writer *w) {
    assert(w->inventory.page_bytes > 0);
    sqlite3_wal_hook(db_handle(w->db), on_commit, w);
    plan_next_attempt(w, false);
    fs_path path;
    size_t wal_bytes = 0;
    fs_file_size(fs_join(&path, w->config->dir, SCHEMA_WAL_NAME), &wal_bytes, &(error){0});
    set_wal_bytes(w->checkpointer, wal_bytes);
    /* On a full disk this fails, and we go on with the WAL as it is. */
    sqlite_checkpoint_run(w, CHECKPOINT_TRUNCATE, &(error){0});
}

size_t sqlite_checkpoint_wal_bytes(const sqlite_writer *w) {
    assert(sqlite_writer_is_owned(w));
    return w->checkpointer->wal_bytes;
}

bool sqlite_checkpoint_is_due(const sqlite_writer *w) {
    return sqlite_checkpoint_wal_bytes(w) >= w->checkpointer->next_attempt_bytes;
}

bool sqlite_checkpoint_try_lock_file(sqlite_writer *w) {
    struct sqlite_checkpointer *c = w->checkpointer;
    mutex_lock(&c->lock);
    assert(!c->file_is_locked);
    bool is_free = c->snapshots == 0;
    c->file_is_locked = is_free;
    mutex_unlock(&c->lock);
    return is_free;
}

void sqlite_checkpoint_unlock_file(sqlite_writer *w) {
    struct sqlite_checkpointer *c = w->checkpointer;
    mutex_lock(&c->lock);
    assert(c->file_is_locked);
    c->file_is_locked = false;
    pthread_cond_broadcast(&c->file_unlocked);
    mutex_unlock(&c->lock);
}

static bool copy_wal_to_file(sqlite_writer *w, bool waits, error *err) {
    int mode = waits ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE;
    int frames = -1, copied = -1;
    int status = sqlite3_wal_checkpoint_v2(db_handle(w->db), "main", mode, &frames, &copied);
    if (status != SQLITE_OK && status != SQLITE_BUSY) return db_fail(w->db, err);
    if (frames >= 0 && copied == frames) set_wal_bytes(w->checkpointer, 0);
    return true;
}

bool sqlite_checkpoint_run(sqlite_writer *w, checkpoint_mode mode, error *err) {
    assert(sqlite_writer_is_owned(w));
    assert(db_transaction_of(w->db) == DB_NO_TRANSACTION);
    const struct sqlite_checkpointer *c = w->checkpointer;
    bool ok = true, waits = false;
    if (sqlite_checkpoint_try_lock_file(w)) {
        waits = mode == CHECKPOINT_TRUNCATE || c->wal_bytes >= c->wait_for_readers_bytes;
        ok = copy_wal_to_file(w, waits, err);
        sqlite_checkpoint_unlock_file(w);
    }
    plan_next_attempt(w, waits);
    sqlite_disk_space_measure(w);
    if (c->wal_bytes == 0) sqlite_compaction_note_empty_wal(w);
    sqlite_stats_publish_wal_bytes(w);
    if (!ok) return error_wrap(err, "checkpoint");
    return true;
}

size_t sqlite_checkpoint_pause(sqlite_writer *w) {
    struct sqlite_checkpointer *c = w->checkpointer;
    mutex_lock(&c->lock);
    c->snapshots++; /* Counting it before the wait keeps another checkpoint from starting meanwhile. */
    while (c->file_is_locked) mutex_wait(&c->lock, &c->file_unlocked);
    size_t wal_bytes = c->wal_bytes;
    mutex_unlock(&c->lock);
    return wal_bytes;
}

bool sqlite_checkpoint_resume(sqlite_writer *w) {
    struct sqlite_checkpointer *c = w->checkpointer;
    mutex_lock(&c->lock);
    assert(c->snapshots > 0 && !c->file_is_locked);
    c->snapshots--;
    bool is_overdue = c->snapshots == 0 && c->wal_bytes >= w->config->checkpoint_bytes;
    mutex_unlock(&c->lock);
    return is_overdue;
}
