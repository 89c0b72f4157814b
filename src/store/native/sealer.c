/* Seals and upkeep take turns, so that neither can starve the other. Each change is about as much work as one seal, and
 * has all of the memory for sealing to itself. */
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/heap.h"
#include "model/limits.h"
#include "store/native/native_store.h"
#include "store/segment/index.h"

#define RETRY_MIN_NS (100 * MILLISECOND_NS)
#define RETRY_MAX_NS (30 * SECOND_NS)
/* Of the failures in a row, the first few are logged, and then about one an hour. */
#define FAILURES_LOGGED 3
#define FAILURES_PER_REMINDER (HOUR_NS / RETRY_MAX_NS)
/* Requests and queries come first. If sealing falls behind, the head fills and slows ingest until it catches up. */
#define NICENESS 10
/* After a change, freed memory is kept this long for the next head before it goes back to the system. */
#define TRIM_AFTER_NS (5 * SECOND_NS)

_Static_assert(LIMIT_ROWS <= SEGMENT_ROWS_MAX, "any batch fits in a segment");

/* The batches stay in the head, which only the sealer takes from, so they need no references. */
static bool write_oldest(store *s, change *c, error *err) {
    buffer batches = {0};
    int64_t started_ns = clock_steady_ns();
    mutex_lock(&s->lock);
    const head *h = &s->heads[c->signal];
    size_t max_bytes = MIN(schedule_seal_bytes(s), s->room.seal_max_bytes);
    for (size_t bytes = 0, rows = 0; c->batches < head_count(h) && bytes < max_bytes && rows < schedule_seal_rows(s);
         c->batches++) {
        batch *next = head_at(h, c->batches)->rows;
        bytes += batch_bytes(next);
        rows += next->count;
        s->room.seal_taken_bytes = bytes;
        s->room.seal_is_divisible = c->batches > 0;
        if (rows > SEGMENT_ROWS_MAX) break;
        BUFFER_PUSH(&batches, next);
        c->next.sealed_seq[c->signal] = (int64_t)(next->first_seq + next->count);
        c->next.sealed_rows[c->signal] += (int64_t)next->count;
    }
    mutex_unlock(&s->lock);
    bool ok = buffer_ok(&batches, err) && (c->batches == 0 || segment_write(&s->writer, BUFFER_ITEMS(&batches, batch *),
                                                                            c->batches, &c->written, err));
    buffer_free(&batches);
    change_note(c, LOGGER_DEBUG, "sealed %s in %" PRId64 " ms", signal_name(c->signal),
                (clock_steady_ns() - started_ns) / MILLISECOND_NS);
    return ok || error_wrap(err, "seal %s", signal_name(c->signal));
}

bool sealer_step(store *s, signal_kind signal, error *err) {
    change *c = &s->pending;
    if (c->ready) return change_commit(s, err);
    c->signal = signal;
    if (change_begin(s, err) && write_oldest(s, c, err)) return change_commit(s, err);
    change_abandon(s);
    return false;
}

/* Makes one change, if there is any to make. A step that fails does not hold up those after it. */
static bool upkeep_step(store *s, error *err) {
    static const struct {
        bool (*take)(store *s, error *err);
        bool can_wait; /* For room. */
    } steps[] = {
        {.take = repair_step},
        {.take = purge_step},
        {.take = expiry_step},
        {.take = eviction_step},
        {.take = merge_step, .can_wait = true},
        {.take = rollup_step, .can_wait = true},
        {.take = renewal_step, .can_wait = true},
    };
    if (s->pending.ready) return change_commit(s, err);
    bool ok = true;
    for (size_t i = 0; i < COUNT(steps); i++) {
        if (steps[i].can_wait && !room_is_spare(s)) continue;
        error failure;
        bool worked = change_begin(s, &failure) && steps[i].take(s, &failure);
        if (worked && s->pending.note[0]) return change_commit(s, err);
        change_abandon(s);
        if (!worked && ok) *err = failure;
        ok &= worked;
    }
    return ok;
}

void effort_fail(effort *e, const char *consequence, const error *why) {
    if (e->failures < FAILURES_LOGGED || e->failures % FAILURES_PER_REMINDER == 0)
        log_error("%s; %s", why->message, consequence);
    e->retry_ns = clock_steady_ns() + MIN(RETRY_MIN_NS << MIN(e->failures, 16), RETRY_MAX_NS);
    e->failures++;
    e->problem = *why;
}

/* These two are called, and return, with the lock held. */

static void attempt_seal(store *s, signal_kind signal) {
    error err;
    size_t before = store_db_bytes(s);
    mutex_unlock(&s->lock);
    bool ok = sealer_step(s, signal, &err);
    mutex_lock(&s->lock);
    size_t written = store_db_bytes(s) - before;
    /* Far over the limit, as when it has just been lowered, rows may still come in half as fast as others leave. */
    s->seal_again_bytes = before - MIN(before, written);
    if (ok) s->sealing = (effort){0};
    atomic_store(&s->may_renew, true);
    if (room_adjust_seal(s, written)) {
        s->seal_again_bytes = 0;
        s->upkeep_wanted = true;
        if (s->upkeep.failures == 0) return; /* Any eviction comes next, and then the seal again. */
    }
    if (!ok) effort_fail(&s->sealing, "the rows stay in the log, and sealing will be tried again", &err);
}

static void attempt_upkeep(store *s) {
    bool has_new_orders = s->next_projects.data != NULL;
    if (has_new_orders) {
        SWAP(s->projects, s->next_projects);
        buffer_free(&s->next_projects);
    }
    s->upkeep_wanted = false;
    mutex_unlock(&s->lock);
    if (has_new_orders) room_measure(s); /* The limit may have come into force with them. */
    error err;
    bool ok = upkeep_step(s, &err);
    int64_t next_expiry_ns = retention_next_expiry_ns(s);
    mutex_lock(&s->lock);
    s->next_expiry_ns = next_expiry_ns;
    s->upkeep_wanted |= !ok;
    if (ok) s->upkeep = (effort){0};
    if (!ok) effort_fail(&s->upkeep, "that will be tried again", &err);
}

/* Whether to start the work now. If it is due but has to wait, it brings `*next_ns` forward. */
static bool may_start(const effort *e, bool due, int64_t *next_ns) {
    bool waits = due && e->retry_ns > clock_steady_ns();
    if (waits) *next_ns = MIN(*next_ns, e->retry_ns);
    return due && !waits;
}

/* Does whatever is due. Otherwise it says when to look again. */
static bool work(store *s, bool *sealed_last, int64_t *next_ns) {
    signal_kind signal = schedule_seal(s, next_ns);
    bool seal_due = signal != SIGNAL_COUNT;
    if (seal_due) *next_ns = NEVER_NS;
    bool upkeep_due = schedule_upkeep(s, next_ns);
    if (s->pending.ready) { /* Nothing else can happen before that. */
        seal_due = s->pending.batches > 0;
        upkeep_due = !seal_due;
    }
    bool seals = may_start(&s->sealing, seal_due, next_ns), tends = may_start(&s->upkeep, upkeep_due, next_ns);
    if (!seals && !tends) return false;
    bool has_room = !retention_is_over_limit(s) || store_db_bytes(s) <= s->seal_again_bytes;
    *sealed_last = !tends || (seals && !*sealed_last && has_room);
    s->changing = true;
    if (*sealed_last) {
        attempt_seal(s, signal);
    } else {
        attempt_upkeep(s);
    }
    s->changing = false;
    s->save_fails = s->pending.ready;
    return true;
}

void *sealer_main(void *context) {
    store *s = context;
    setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS); /* On Linux this is the thread's alone. */
    int64_t trim_ns = clock_steady_ns() + TRIM_AFTER_NS, next_ns;
    bool sealed_last = false;
    mutex_lock(&s->lock);
    while (s->sealer_runs) {
        if (s->import) store_serve_import(s);
        if (work(s, &sealed_last, &next_ns)) {
            trim_ns = clock_steady_ns() + TRIM_AFTER_NS;
        } else if (trim_ns <= clock_steady_ns()) {
            trim_ns = NEVER_NS;
            mutex_unlock(&s->lock);
            segment_writer_release_memory(&s->writer);
            heap_give_back();
            mutex_lock(&s->lock);
        } else {
            mutex_wait_until(&s->lock, &s->wake_sealer, MIN(next_ns, trim_ns));
        }
    }
    mutex_unlock(&s->lock);
    return NULL;
}
