#include "store/sqlite/reader_pool.h"

#include <stdlib.h>

#include "base/mutex.h"

#define IDLE_READERS_MAX 2

struct reader_pool {
    const char *path;
    mutex lock; /* It guards the rest. */
    db *idle[IDLE_READERS_MAX];
    size_t idle_count;
};

reader_pool *reader_pool_create(const char *path) {
    reader_pool *pool = calloc(1, sizeof *pool);
    if (!pool) return NULL;
    pool->path = path;
    mutex_init(&pool->lock);
    return pool;
}

void reader_pool_destroy(reader_pool *pool) {
    if (!pool) return;
    for (size_t i = 0; i < pool->idle_count; i++) db_close(pool->idle[i]);
    mutex_destroy(&pool->lock);
    free(pool);
}

static db *take_idle(reader_pool *pool) {
    db *reader = NULL;
    mutex_lock(&pool->lock);
    if (pool->idle_count > 0) reader = pool->idle[--pool->idle_count];
    mutex_unlock(&pool->lock);
    return reader;
}

/* Returns false if the pool is full. */
static bool keep_idle(reader_pool *pool, db *reader) {
    mutex_lock(&pool->lock);
    bool fits = pool->idle_count < IDLE_READERS_MAX;
    if (fits) pool->idle[pool->idle_count++] = reader;
    mutex_unlock(&pool->lock);
    return fits;
}

bool reader_pool_acquire(reader_pool *pool, db **out, uint64_t *next_seq, error *err) {
    *out = NULL;
    *next_seq = 0;
    db *reader = take_idle(pool);
    if (!reader && !db_open(pool->path, DB_READ_ONLY, &reader, err)) return false;
    /* This first query fixes what the transaction sees. */
    int64_t seq;
    if (!db_begin_read(reader, err) || !db_number(reader, "SELECT next_seq FROM counters", &seq, err)) {
        reader_pool_release(pool, reader);
        return false;
    }
    *out = reader;
    *next_seq = (uint64_t)seq;
    return true;
}

void reader_pool_release(reader_pool *pool, db *reader) {
    if (!reader) return;
    if (db_rollback(reader) && keep_idle(pool, reader)) return;
    db_close(reader);
}
