/* pool.h: memory that several batches point into, and that goes with the last of them. One thread at a time adds to it;
 * what is in it never changes. */
#pragma once

#include <stdatomic.h>

#include "base/arena.h"

typedef struct {
    account account;
    arena memory;
    atomic_uint references;
} pool;

/* Makes a pool with one reference, or returns NULL. Its memory is charged to `from`, unless that is NULL. */
pool *pool_create(budget *from);
pool *pool_retain(pool *p);
/* Drops a reference, and frees the pool with its last. It does nothing if `p` is NULL. */
void pool_release(pool *p);
