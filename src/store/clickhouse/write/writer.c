#include "store/clickhouse/write/writer.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/logger.h"
#include "store/clickhouse/db/arrivals.h"
#include "store/clickhouse/write/encoder.h"
#include "store/clickhouse/write/receipt_column.h"

/* A write waits this long for ClickHouse, and ClickHouse counts as down if one statement takes this long. */
#define TIMEOUT_NS (20 * SECOND_NS)
#define RETRY_NS (250 * MILLISECOND_NS)
/* While rows are being inserted, the inventory is refreshed this often. */
#define INVENTORY_MAX_AGE_NS (10 * SECOND_NS)
/* An insert that is still running is not sent again before this. */
#define ATTEMPT_MAX_NS (5 * MINUTE_NS)
/* After so many refusals by a cluster that is otherwise well, the fault is taken to be the insert's. */
#define REFUSALS_MAX 40
/* The queue is visited this often for one insert: see send_writes. */
#define COLLECT_ROUNDS 2
#define INSERT_MAX_BYTES (64 * MIB)

/* Most of a small insert is planning its views. Their plans gain nothing from being optimized, nor their cells from
 * being merged again. */
#define LEAN_SETTINGS "&query_plan_enable_optimizations=0&optimize_on_insert=0"

struct ch_writer {
    ch_link *link;
    ch_inventory *inventory;
    ch_maintenance *maintenance;
    pthread_t thread;
    bool started;

    /* Only the writer's thread uses these. */
    budget memory;
    account account;
    ch_encoder *encoder;
    uint64_t next_batch; /* The number of the next insert: see CH_BATCH_COUNTER_BITS. */
    unsigned slot;       /* The slot (arrivals.h) that the next insert tries first. */
    ch_receipt_watch watches[SIGNAL_COUNT];
    engine_write *sending;      /* The writes of the current insert, until they are answered. */
    int64_t statement_began_ns; /* A steady time. */

    mutex lock; /* It guards all that follows. */
    pthread_cond_t wake;
    engine_write *queue, **queue_end;
    bool closing;
    bool writable; /* While this is false, the queue is empty and `problem` says why. */
    error problem;
    uint64_t refused_writes;
};

/* ---- Answering ---- */

/* Whatever went wrong, the senders should try again. Only a single write that can never fit is told otherwise. */
static void refuse(ch_writer *w, engine_write *writes, const error *failure) {
    mutex_lock(&w->lock);
    for (const engine_write *write = writes; write; write = write->next) w->refused_writes++;
    mutex_unlock(&w->lock);
    error told = *failure;
    if (told.kind != ERR_LIMIT || (writes && writes->next)) told.kind = ERR_BUSY;
    engine_answer(writes, &told);
}

static void refuse_sending(ch_writer *w, const error *failure) {
    refuse(w, w->sending, failure);
    w->sending = NULL;
}

/* Refuses the queued writes, and all that come until set_writable is called. */
static void set_problem(ch_writer *w, const error *problem) {
    mutex_lock(&w->lock);
    bool was_writable = w->writable;
    w->writable = false;
    w->problem = *problem;
    engine_write *queued = w->queue;
    w->queue = NULL;
    w->queue_end = &w->queue;
    mutex_unlock(&w->lock);
    if (was_writable) log_error("exports are refused for now: %s", problem->message);
    if (queued) refuse(w, queued, problem);
}

static void set_writable(ch_writer *w) {
    mutex_lock(&w->lock);
    bool was_writable = w->writable;
    w->writable = true;
    mutex_unlock(&w->lock);
    if (!was_writable) log_info("ClickHouse is back");
}

/* ---- Waiting ---- */

static bool is_closing(ch_writer *w) {
    mutex_lock(&w->lock);
    bool closing = w->closing;
    mutex_unlock(&w->lock);
    return closing;
}

static bool is_in_time(const void *watcher, error *err) {
    const ch_writer *w = watcher;
    if (clock_steady_ns() - w->statement_began_ns < TIMEOUT_NS) return true;
    return error_fail(err, ERR_BUSY, "ClickHouse has not answered for %d s", (int)(TIMEOUT_NS / SECOND_NS));
}

/* Returns a call under which each statement is given up after TIMEOUT_NS. */
static ch_call timed_call(ch_writer *w) {
    return (ch_call){.may_go_on = is_in_time, .watcher = w, .began_ns = &w->statement_began_ns};
}

/* A slow insert may yet succeed, so it goes on after those who wait for it have been refused. */
static bool insert_may_go_on(const void *watcher, error *err) {
    ch_writer *w = (ch_writer *)watcher;
    if (is_in_time(w, err)) return true;
    set_problem(w, err);
    refuse_sending(w, err);
    return !is_closing(w) && clock_steady_ns() - w->statement_began_ns < ATTEMPT_MAX_NS;
}

static void pause_before_retry(ch_writer *w) {
    int64_t until_ns = clock_steady_ns() + RETRY_NS;
    mutex_lock(&w->lock);
    while (!w->closing && mutex_wait_until(&w->lock, &w->wake, until_ns)) continue;
    mutex_unlock(&w->lock);
}

/* ---- Inserting ---- */

typedef struct {
    ch_insert insert;
    ch_insert_bodies bodies;
    int64_t began_ns;     /* The steady time from which on its senders have been waiting for it. */
    bool may_have_stored; /* The last attempt that failed had reached ClickHouse. */
} pending_insert;

typedef enum { SEND_DEFINITIONS, SEND_ALL_ROWS, SEND_MISSING_ROWS } attempt_kind;

static ch_statement make_statement(const ch_writer *w, const ch_insert *insert, attempt_kind kind) {
    ch_table table = kind == SEND_DEFINITIONS ? ch_definitions_table(insert->signal) : ch_rows_table(insert->signal);
    const ch_table_definition *t = &ch_tables[table];
    ch_statement s = {0};
    ch_sql(&s, "INSERT INTO %s%s (", t->name, w->link->all);
    ch_put_columns(&s, t->insert_columns, false);
    ch_sql(&s, "%s) SELECT ", t->holds_rows ? ", seq, batch" : "");
    ch_put_columns(&s, t->insert_columns, false);
    if (t->holds_rows) {
        ch_sql(&s, ", ");
        ch_arrivals_number(w->link, &s, w->slot);
        ch_sql(&s, ", %" PRIu64, insert->batch);
    }
    ch_sql(&s, " FROM input('ordinal UInt32, ");
    ch_put_columns(&s, t->insert_columns, true);
    ch_sql(&s, "')");
    if (kind == SEND_MISSING_ROWS) {
        ch_put_missing_rows(&s, w->link, insert);
    } else {
        buffer_printf(&s.settings, CH_INSERT_SETTINGS LEAN_SETTINGS "&insert_deduplication_token=%s-%" PRIu64, t->name,
                      insert->batch);
    }
    return s;
}

/* Sends one body of the insert once, in the first slot that no other insert has. */
static bool attempt(ch_writer *w, pending_insert *p, attempt_kind kind, error *err) {
    ch_call call = timed_call(w);
    call.may_go_on = insert_may_go_on;
    call.rows = kind == SEND_DEFINITIONS ? p->bodies.definitions : p->bodies.rows;
    assert(call.rows.len > 0);
    for (unsigned tries = 0; tries < CH_SLOTS; tries++) {
        ch_statement s = make_statement(w, &p->insert, kind);
        if (ch_run(w->link, &s, &call, err)) return true;
        if (call.code != CH_QUERY_ID_IN_USE) break;
        w->slot = (w->slot + 1) % CH_SLOTS;
    }
    p->may_have_stored = call.reached && call.code != CH_QUERY_ID_IN_USE;
    return false;
}

/* The replicas are synced only if something seems to be missing. So one that cannot catch up does not stand in the way
 * of an insert that is seen to be whole. */
static bool find_progress(ch_writer *w, const ch_insert *insert, ch_progress *progress, error *err) {
    if (!ch_find_progress(w->link, timed_call(w), insert, progress, err)) return false;
    if (progress->is_whole) return true;
    return ch_sync_replicas(w->link, timed_call(w), err) &&
           ch_find_progress(w->link, timed_call(w), insert, progress, err);
}

/* ClickHouse may have forgotten the insert's token, so only what is seen to be missing is sent. If that is everything,
 * the first copy may still be on its way, and the same token keeps out one of the two. */
static bool complete(ch_writer *w, pending_insert *p, error *err) {
    ch_progress progress;
    if (!find_progress(w, &p->insert, &progress, err)) return false;
    if (progress.has_nothing) {
        if (!attempt(w, p, SEND_ALL_ROWS, err)) return false;
        if (!find_progress(w, &p->insert, &progress, err)) return false;
    }
    if (progress.is_whole) return true;
    if (!progress.has_rows && !attempt(w, p, SEND_MISSING_ROWS, err)) return false;
    return ch_complete_views(w->link, timed_call(w), &p->insert, err);
}

/* This checks the schema, and waits for the inserts that are still running, which may be our own earlier attempts. */
static bool refresh_fully(ch_writer *w, error *err) {
    return ch_maintenance_refresh(w->maintenance, timed_call(w), true, err);
}

/* Tries to complete an insert that has failed with `err`, for as long as there is hope. */
static bool retry(ch_writer *w, pending_insert *p, error *err) {
    for (unsigned refusals = 0; refusals < REFUSALS_MAX;) {
        set_problem(w, err);
        if (clock_steady_ns() - p->began_ns > TIMEOUT_NS) refuse_sending(w, err);
        if (is_closing(w)) break;
        pause_before_retry(w);
        if (!refresh_fully(w, err)) continue;
        if (complete(w, p, err)) return refresh_fully(w, err);
        refusals++;
    }
    log_error("gave up an insert of %" PRIu64 " %s rows, some of which may be stored: %s", p->insert.extent.rows,
              ch_tables[ch_rows_table(p->insert.signal)].name, err->message);
    /* From here on we go by another writer's number, or the next insert's high-water mark would vouch for this one. */
    w->next_batch += UINT64_C(1) << CH_BATCH_COUNTER_BITS;
    return false;
}

static bool run_insert(ch_writer *w, pending_insert *p, error *err) {
    if (p->bodies.definitions.len) {
        if (!attempt(w, p, SEND_DEFINITIONS, err)) return false;
        /* If that took so long that the senders were refused, their rows are not stored. `err` has what they got. */
        if (!w->sending) return false;
    }
    if (!attempt(w, p, SEND_ALL_ROWS, err)) {
        if (!p->may_have_stored) return false;
        return retry(w, p, err);
    }
    ch_inventory_add_rows(w->inventory, p->insert.signal, p->insert.extent.rows);
    ch_maintenance_request_refresh(w->maintenance, INVENTORY_MAX_AGE_NS);
    return true;
}

/* Takes the writes of a signal out of the queue, as far as they fit beside `sending`. One write always fits. */
static engine_write *dequeue(ch_writer *w, signal_kind signal) {
    size_t bytes = 0, max_bytes = MIN(w->memory.limit / 4, INSERT_MAX_BYTES);
    for (const engine_write *write = w->sending; write; write = write->next) bytes += batch_bytes(write->rows);
    engine_write *taken = NULL, **from = &w->queue, **to = &taken;
    mutex_lock(&w->lock);
    while (*from) {
        engine_write *write = *from;
        bool has_signal = write->rows->signal == signal;
        if (has_signal) bytes += batch_bytes(write->rows);
        bool fits = bytes <= max_bytes || (!w->sending && !taken);
        if (!has_signal || !fits) {
            from = &write->next;
            continue;
        }
        *from = write->next;
        *to = write;
        to = &write->next;
    }
    *to = NULL;
    w->queue_end = from;
    mutex_unlock(&w->lock);
    return taken;
}

/* Moves queued writes to `sending`, even if it fails, and answers those that are stored already. */
static bool collect_writes(ch_writer *w, signal_kind signal, error *err) {
    engine_write *taken = dequeue(w, signal);
    if (!taken) return true;
    bool ok = ch_find_stored(w->link, timed_call(w), &w->watches[signal], taken, err);
    engine_write **end = &w->sending;
    while (*end) end = &(*end)->next;
    *end = taken;
    while (*end) {
        engine_write *write = *end;
        if (write->stored_before) {
            *end = write->next;
            write->done(write, NULL);
        } else {
            end = &write->next;
        }
    }
    return ok;
}

/* Stores queued writes of one signal as one insert, and answers them.
 *
 * Senders that were answered together come back together, while ClickHouse is asked whether it has the first of their
 * writes already. So the queue is visited again: asking about the others too costs far less than another insert. */
static void send_writes(ch_writer *w, signal_kind signal) {
    assert(!w->sending);
    pending_insert p = {.began_ns = clock_steady_ns()};
    error err;
    for (int round = 0; round < COLLECT_ROUNDS; round++) {
        if (collect_writes(w, signal, &err)) continue;
        set_problem(w, &err);
        refuse_sending(w, &err);
        return;
    }
    if (!w->sending) return;

    p.insert = (ch_insert){.signal = signal, .batch = w->next_batch++, .extent = ch_insert_extent_of(w->sending)};
    w->account.too_large = false;
    bool ok = ch_encode(w->encoder, w->sending, &p.bodies, &err);
    if (ok) {
        ok = run_insert(w, &p, &err);
        if (ok) {
            set_writable(w);
        } else {
            set_problem(w, &err);
        }
    }
    if (!ok) {
        ch_encoder_forget_definitions(w->encoder);
        refuse_sending(w, &err);
    }
    if (w->sending) w->watches[signal].expected_rows += p.insert.extent.rows;
    engine_answer(w->sending, NULL);
    w->sending = NULL;
    ch_encoder_release_buffers(w->encoder);
}

/* ---- The thread ---- */

static void refresh(ch_writer *w, bool is_down) {
    if (is_down) pause_before_retry(w);
    error err;
    if (ch_maintenance_refresh(w->maintenance, timed_call(w), is_down, &err)) {
        set_writable(w);
    } else {
        set_problem(w, &err);
    }
}

static void *writer_main(void *writer) {
    ch_writer *w = writer;
    bool just_refreshed = false; /* Writes go between two refreshes, so that slow ones cannot shut them out. */
    mutex_lock(&w->lock);
    while (w->queue || !w->closing) {
        assert(w->writable || !w->queue);
        ch_due_work due = ch_maintenance_due(w->maintenance);
        bool is_down = !w->writable;
        bool refreshes = is_down || (due.refresh && !(just_refreshed && w->queue));
        if (!refreshes && !due.retention && !w->queue) {
            mutex_wait_until(&w->lock, &w->wake, due.next_ns);
            continue;
        }
        signal_kind first_queued = w->queue ? w->queue->rows->signal : SIGNAL_COUNT;
        mutex_unlock(&w->lock);
        if (refreshes) {
            refresh(w, is_down);
        } else if (due.retention) {
            ch_maintenance_run_retention(w->maintenance, timed_call(w));
        } else {
            send_writes(w, first_queued);
        }
        just_refreshed = refreshes;
        mutex_lock(&w->lock);
    }
    mutex_unlock(&w->lock);
    return NULL;
}

static bool prepare(ch_writer *w, const engine_config *config, error *err) {
    if (!ch_encoder_create(config->apdex_ns, &w->account, config->row_memory, &w->encoder, err)) return false;
    if (getrandom(&w->next_batch, sizeof w->next_batch, 0) < 0) return error_errno(err, "cannot get random bytes");
    w->slot = w->next_batch % CH_SLOTS;
    if (refresh_fully(w, err)) return true;
    if (err->kind == ERR_UNSUPPORTED) return false;
    set_problem(w, err);
    return true;
}

bool ch_writer_create(const engine_config *config, ch_link *link, ch_inventory *inventory, ch_maintenance *maintenance,
                      ch_writer **out, error *err) {
    ch_writer *w = malloc(sizeof *w);
    if (!w) return error_no_memory(err);
    *w = (ch_writer){
        .link = link,
        .inventory = inventory,
        .maintenance = maintenance,
        .account.from = &w->memory,
        .lock = MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .queue_end = &w->queue,
        .writable = true,
    };
    budget_init(&w->memory, "inserts", config->seal_memory_bytes);
    if (!prepare(w, config, err)) {
        ch_writer_destroy(w);
        return false;
    }
    *out = w;
    return true;
}

bool ch_writer_start(ch_writer *w, error *err) {
    assert(!w->started);
    int cause = pthread_create(&w->thread, NULL, writer_main, w);
    if (cause) return error_fail(err, ERR_IO, "cannot start a thread: %s", strerror(cause));
    w->started = true;
    return true;
}

void ch_writer_destroy(ch_writer *w) {
    if (!w) return;
    if (w->started) {
        mutex_lock(&w->lock);
        w->closing = true;
        pthread_cond_signal(&w->wake);
        mutex_unlock(&w->lock);
        pthread_join(w->thread, NULL);
    }
    assert(!w->queue && !w->sending);
    ch_encoder_destroy(w->encoder);
    budget_destroy(&w->memory);
    pthread_cond_destroy(&w->wake);
    mutex_destroy(&w->lock);
    free(w);
}

/* ---- What other threads call ---- */

void ch_writer_append(ch_writer *w, engine_write *write) {
    assert(write->rows->count > 0);
    write->next = NULL;
    mutex_lock(&w->lock);
    if (!w->writable) {
        error problem = w->problem;
        mutex_unlock(&w->lock);
        refuse(w, write, &problem);
        return;
    }
    *w->queue_end = write;
    w->queue_end = &write->next;
    pthread_cond_signal(&w->wake);
    mutex_unlock(&w->lock);
}

/* The thread holds the lock from asking what is due until it waits, so it cannot miss this. */
void ch_writer_wake(ch_writer *w) {
    mutex_lock(&w->lock);
    pthread_cond_signal(&w->wake);
    mutex_unlock(&w->lock);
}

void ch_writer_fill_stats(ch_writer *w, engine_stats *out) {
    mutex_lock(&w->lock);
    out->writable = w->writable;
    out->problem = w->problem;
    out->insert_failures = w->refused_writes;
    mutex_unlock(&w->lock);
}
