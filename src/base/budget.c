#include "base/budget.h"

#include <assert.h>
#include <stdlib.h>

#include "base/clock.h"

void budget_init(budget *b, const char *purpose, size_t limit) {
    *b = (budget){.purpose = purpose, .limit = limit};
    mutex_init(&b->lock);
    pthread_cond_init(&b->released, NULL);
}

void budget_destroy(budget *b) {
    assert(b->used == 0);
    pthread_cond_destroy(&b->released);
    mutex_destroy(&b->lock);
}

void budget_on_wait(budget *b, void (*callback)(void *context), void *context) {
    b->on_wait = callback;
    b->on_wait_context = context;
}

size_t budget_used(budget *b) {
    mutex_lock(&b->lock);
    size_t used = b->used;
    mutex_unlock(&b->lock);
    return used;
}

bool budget_has_waiters(budget *b) {
    mutex_lock(&b->lock);
    bool waited_for = b->waiters > 0;
    mutex_unlock(&b->lock);
    return waited_for;
}

static bool has_room(const budget *b, size_t bytes) {
    assert(mutex_is_held(&b->lock));
    return bytes <= b->limit - b->used;
}

/* Takes `bytes` from the budget once `needed` bytes are free, and waits for that until the deadline. */
static bool acquire(budget *b, size_t bytes, size_t needed, int64_t deadline_ns) {
    if (needed > b->limit) return false;
    mutex_lock(&b->lock);
    if (!has_room(b, needed) && deadline_ns && b->on_wait) {
        mutex_unlock(&b->lock); /* The callback takes locks under which memory is released. */
        b->on_wait(b->on_wait_context);
        mutex_lock(&b->lock);
    }
    b->waiters++;
    while (!has_room(b, needed) && deadline_ns && mutex_wait_until(&b->lock, &b->released, deadline_ns)) {
    }
    b->waiters--;
    bool granted = has_room(b, needed);
    if (granted) b->used += bytes;
    mutex_unlock(&b->lock);
    return granted;
}

bool budget_acquire(budget *b, size_t bytes, int64_t deadline_ns) { return acquire(b, bytes, bytes, deadline_ns); }

void budget_release(budget *b, size_t bytes) {
    mutex_lock(&b->lock);
    assert(bytes <= b->used);
    b->used -= bytes;
    if (b->waiters) pthread_cond_broadcast(&b->released);
    mutex_unlock(&b->lock);
}

size_t account_room(const account *a) {
    size_t most = a->from->limit - a->from->reserved, held = a->held;
    return most - MIN(held, most); /* Threads that charge at once may together pass it by a little. */
}

bool account_charge(account *a, size_t bytes) {
    if (!a) return true;
    if (bytes > account_room(a)) {
        a->too_large = true;
        return false;
    }
    bool is_small = a->held + bytes <= a->from->reserved / 2;
    if (!acquire(a->from, bytes, bytes + (is_small ? 0 : a->from->reserved), a->deadline_ns)) {
        a->refused = bytes;
        return false;
    }
    a->held += bytes;
    return true;
}

void account_refund(account *a, size_t bytes) {
    if (!a || bytes == 0) return;
    assert(bytes <= a->held);
    a->held -= bytes;
    budget_release(a->from, bytes);
}

void *account_realloc(account *a, void *block, size_t old_size, size_t new_size) {
    assert(new_size > old_size);
    if (!account_charge(a, new_size - old_size)) return NULL;
    void *grown = realloc(block, new_size);
    if (!grown) account_refund(a, new_size - old_size);
    return grown;
}

void account_free(account *a, void *block, size_t size) {
    free(block);
    account_refund(a, size);
}

void account_explain(const account *a, error *err) {
    if (!a) {
        error_set(err, ERR_BUSY, "out of memory");
    } else if (a->too_large) {
        error_set(err, ERR_LIMIT, "needs more than %zu MiB, the share of --memory-limit for %s",
                  (a->from->limit - a->from->reserved) / MIB, a->from->purpose);
    } else {
        error_set(err, ERR_BUSY, "the share of --memory-limit for %s is in use", a->from->purpose);
    }
}
