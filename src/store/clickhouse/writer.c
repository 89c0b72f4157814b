/* While one insert runs, the writes for the next gather, so inserts grow with the load and nothing waits on a timer.
 *
 * An insert that fails may have reached some shards, or a table but not its summary. It is therefore completed, even
 * after its senders were told to give up, and nothing else is taken meanwhile.
 */
#include "base/logger.h"
#include "store/clickhouse/arrivals.h"
#include "store/clickhouse/store.h"

#define RETRY_NS (250 * MILLISECOND_NS)
#define BUSY_SURVEY_NS (10 * SECOND_NS)
/* An insert that is still running is not sent again before this. */
#define ATTEMPT_MAX_NS (5 * MINUTE_NS)
/* After so many refusals by a cluster that is otherwise well, the fault is taken to be the insert's. */
#define REFUSALS_MAX 40
#define GATHER_ROUNDS 2
#define GROUP_MAX_BYTES (64 * MIB)

/* Most of a small insert is planning its views. Their plans gain nothing from being optimized, nor their cells from
 * being merged again. */
#define LEAN_SETTINGS "&query_plan_enable_optimizations=0&optimize_on_insert=0"

/* Whatever went wrong, the sender should try again; only a write that can never fit is told otherwise. */
static void answer(engine_write *writes, const error *failure) {
    error told = failure ? *failure : (error){0};
    if (told.kind != ERR_LIMIT || (writes && writes->next)) told.kind = ERR_BUSY;
    engine_answer(writes, failure ? &told : NULL);
}

static void refuse(ch_store *s, engine_write *writes, const error *failure) {
    mutex_lock(&s->lock);
    for (const engine_write *w = writes; w; w = w->next) s->stats.insert_failures++;
    mutex_unlock(&s->lock);
    answer(writes, failure);
}

static void refuse_sending(ch_store *s, const error *failure) {
    refuse(s, s->sending, failure);
    s->sending = NULL;
}

void ch_append(engine *e, engine_write *write) {
    ch_store *s = ch_store_of(e);
    write->next = NULL;
    mutex_lock(&s->lock);
    bool taken = s->stats.writable;
    error problem;
    if (taken) {
        *s->queue_end = write;
        s->queue_end = &write->next;
        pthread_cond_signal(&s->wake);
    } else {
        problem = s->stats.problem;
    }
    mutex_unlock(&s->lock);
    if (!taken) refuse(s, write, &problem);
}

void ch_set_problem(ch_store *s, const error *problem) {
    engine_write *refused = NULL;
    mutex_lock(&s->lock);
    bool changed = s->stats.writable == (problem != NULL);
    s->stats.writable = !problem;
    if (problem) {
        s->stats.problem = *problem;
        SWAP(refused, s->queue);
        s->queue_end = &s->queue;
    }
    mutex_unlock(&s->lock);
    if (changed && problem) log_error("exports are refused for now: %s", problem->message);
    if (changed && !problem) log_info("ClickHouse is back");
    if (refused) refuse(s, refused, problem);
}

bool ch_is_closing(ch_store *s) {
    mutex_lock(&s->lock);
    bool closing = s->closing;
    mutex_unlock(&s->lock);
    return closing;
}

/* ---- Waiting ---- */

static bool is_prompt(const void *watcher, error *err) {
    const ch_store *s = watcher;
    return clock_steady_ns() - s->waiting_from_ns < CH_PATIENCE_NS ||
           error_fail(err, ERR_BUSY, "ClickHouse has not answered for %d s", (int)(CH_PATIENCE_NS / SECOND_NS));
}

ch_call ch_writer_call(ch_store *s) {
    s->waiting_from_ns = clock_steady_ns();
    return (ch_call){.may_go_on = is_prompt, .watcher = s, .began_ns = &s->waiting_from_ns};
}

/* A slow insert may yet succeed, so it goes on after those who wait for it have been refused. */
static bool insert_may_go_on(const void *watcher, error *err) {
    ch_store *s = (ch_store *)watcher;
    if (is_prompt(s, err)) return true;
    ch_set_problem(s, err);
    refuse_sending(s, err);
    return !ch_is_closing(s) && clock_steady_ns() - s->waiting_from_ns < ATTEMPT_MAX_NS;
}

/* ---- Inserting ---- */

typedef enum { ALL_ROWS, MISSING_ROWS } selection;

/* `table` is that of the group's rows, or of their definitions. */
static bool attempt(ch_store *s, const ch_insert *group, ch_table table, selection wanted, bool *reached, error *err) {
    const ch_table_definition *t = &ch_tables[table];
    bool of_rows = table < TABLE_SUMMARY;
    ch_call call = ch_writer_call(s);
    call.may_go_on = insert_may_go_on;
    call.rows = buffer_slice(of_rows ? &s->encoder.rows.packed : &s->encoder.definitions.packed);
    for (unsigned tries = 0; tries < CH_SLOTS; tries++, s->slot = (s->slot + 1) % CH_SLOTS) {
        ch_statement insert = {0};
        ch_sql(&insert, "INSERT INTO %s%s (", t->name, s->link.all);
        ch_put_columns(&insert, t->sent, false);
        ch_sql(&insert, "%s) SELECT ", of_rows ? ", seq, batch" : "");
        ch_put_columns(&insert, t->sent, false);
        if (of_rows) {
            ch_sql(&insert, ", ");
            ch_arrivals_number(&s->link, &insert, s->slot);
            ch_sql(&insert, ", %" PRIu64, group->batch);
        }
        ch_sql(&insert, " FROM input('ordinal UInt32, ");
        ch_put_columns(&insert, t->sent, true);
        ch_sql(&insert, "')");
        if (wanted == MISSING_ROWS) {
            ch_put_missing_rows(&insert, &s->link, group);
        } else {
            buffer_printf(&insert.settings, CH_INSERT_SETTINGS LEAN_SETTINGS "&insert_deduplication_token=%s-%" PRIu64,
                          t->name, group->batch);
        }
        if (ch_run(&s->link, &insert, &call, err)) return true;
        if (call.code != CH_QUERY_ID_IN_USE) break;
    }
    if (reached) *reached = call.reached && call.code != CH_QUERY_ID_IN_USE;
    return false;
}

/* A replica that cannot catch up does not stand in the way of an insert that is seen to be whole. */
static bool look_up(ch_store *s, const ch_insert *group, ch_progress *progress, error *err) {
    if (!ch_find_progress(&s->link, ch_writer_call(s), group, progress, err)) return false;
    if (progress->is_whole) return true;
    return ch_sync_replicas(&s->link, ch_writer_call(s), err) &&
           ch_find_progress(&s->link, ch_writer_call(s), group, progress, err);
}

/* ClickHouse may have forgotten the insert's token, so only what is seen to be missing is sent. If that is everything,
 * the first copy may still be on its way, and the same token keeps out one of the two. */
static bool complete(ch_store *s, const ch_insert *group, error *err) {
    ch_table rows = TABLE_ROWS + group->signal;
    ch_progress progress;
    if (!look_up(s, group, &progress, err)) return false;
    if (progress.has_nothing) {
        if (!attempt(s, group, rows, ALL_ROWS, NULL, err) || !look_up(s, group, &progress, err)) return false;
    }
    if (progress.is_whole) return true;
    if (!progress.has_rows && !attempt(s, group, rows, MISSING_ROWS, NULL, err)) return false;
    return ch_complete_views(&s->link, ch_writer_call(s), group, err);
}

static void pause_before_retry(ch_store *s) {
    int64_t until_ns = clock_steady_ns() + RETRY_NS;
    mutex_lock(&s->lock);
    while (!s->closing && mutex_wait_until(&s->lock, &s->wake, until_ns)) continue;
    mutex_unlock(&s->lock);
}

/* `err` has the failure so far. With a problem set, a survey first waits for the attempts that are still running. */
static bool retry(ch_store *s, const ch_insert *group, int64_t began_ns, error *err) {
    for (unsigned refusals = 0; refusals < REFUSALS_MAX;) {
        ch_set_problem(s, err);
        if (clock_steady_ns() - began_ns > CH_PATIENCE_NS) refuse_sending(s, err);
        if (ch_is_closing(s)) break;
        pause_before_retry(s);
        if (!ch_survey(s, err)) continue;
        if (complete(s, group, err)) return ch_survey(s, err);
        refusals++;
    }
    log_error("gave up an insert of %u %s rows, some of which may be stored: %s", s->encoder.rows.rows,
              ch_tables[TABLE_ROWS + group->signal].name, err->message);
    /* Under the same writer, the next insert's high-water mark would vouch for this one. */
    s->next_batch += UINT64_C(1) << CH_BATCH_COUNTER_BITS;
    return false;
}

static bool insert(ch_store *s, const ch_insert *group, int64_t began_ns, error *err) {
    ch_table definitions = group->signal == SIGNAL_METRICS ? TABLE_SERIES : TABLE_SOURCES;
    bool reached;
    if (s->encoder.definitions.rows && (!attempt(s, group, definitions, ALL_ROWS, NULL, err) || !s->sending))
        return false;
    if (!attempt(s, group, TABLE_ROWS + group->signal, ALL_ROWS, &reached, err))
        return reached && retry(s, group, began_ns, err);
    mutex_lock(&s->lock);
    s->stats.rows[group->signal] += group->extent.rows;
    ch_want_survey(s, BUSY_SURVEY_NS);
    mutex_unlock(&s->lock);
    return true;
}

/* Takes the writes of a signal out of the queue, as far as they fit beside `sending`. */
static engine_write *take_writes(ch_store *s, signal_kind signal) {
    size_t bytes = 0, max_bytes = MIN(s->memory.limit / 4, GROUP_MAX_BYTES);
    for (const engine_write *w = s->sending; w; w = w->next) bytes += batch_bytes(w->rows);
    engine_write *taken = NULL, **from = &s->queue, **to = &taken;
    mutex_lock(&s->lock);
    while (*from) {
        engine_write *w = *from;
        bytes += w->rows->signal == signal ? batch_bytes(w->rows) : 0;
        if (w->rows->signal != signal || ((s->sending || taken) && bytes > max_bytes)) {
            from = &w->next;
            continue;
        }
        *from = w->next;
        *to = w;
        to = &w->next;
    }
    *to = NULL;
    s->queue_end = from;
    mutex_unlock(&s->lock);
    return taken;
}

/* Adds waiting writes to `sending`, and answers those that are stored already. */
static bool gather(ch_store *s, signal_kind signal, error *err) {
    engine_write *taken = take_writes(s, signal), **end = &s->sending;
    bool ok = !taken || ch_find_stored(&s->link, ch_writer_call(s), &s->watches[signal], taken, err);
    while (*end) end = &(*end)->next;
    for (*end = taken; *end;) {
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

/* Senders that were answered together come back together, while ClickHouse is asked about the first of them. Asking
 * about the others too costs far less than an insert of their own. */
static void send_group(ch_store *s, signal_kind signal) {
    int64_t began_ns = clock_steady_ns();
    error err;
    for (int round = 0; round < GATHER_ROUNDS; round++) {
        if (gather(s, signal, &err)) continue;
        ch_set_problem(s, &err);
        refuse_sending(s, &err);
        return;
    }
    if (!s->sending) return;
    ch_insert group = {signal, s->next_batch++, ch_extent_of(s->sending)};
    s->account.too_large = false;
    bool encoded = ch_encode(&s->encoder, s->sending, &err), ok = encoded && insert(s, &group, began_ns, &err);
    if (encoded) ch_set_problem(s, ok ? NULL : &err);
    if (!ok) {
        ch_encoder_forget(&s->encoder);
        refuse_sending(s, &err);
    }
    if (s->sending) s->watches[signal].expected_rows += group.extent.rows;
    answer(s->sending, NULL);
    s->sending = NULL;
    ch_encoder_rest(&s->encoder);
}

/* ---- The thread ---- */

void *ch_writer_main(void *store) {
    ch_store *s = store;
    error err;
    bool surveyed_last = false; /* So that slow surveys cannot shut writes out. */
    mutex_lock(&s->lock);
    while (s->queue || !s->closing) {
        ch_want_survey(s, CH_UPKEEP_EVERY_NS);
        bool down = !s->stats.writable, surveys = down || (s->survey_wanted && !(surveyed_last && s->queue));
        bool retains = s->policy_due && clock_steady_ns() >= s->retain_at_ns;
        if (!surveys && !retains && !s->queue) {
            mutex_wait_until(&s->lock, &s->wake, s->policy_due ? s->retain_at_ns : s->surveyed_ns + CH_UPKEEP_EVERY_NS);
            continue;
        }
        signal_kind first = s->queue ? s->queue->rows->signal : SIGNAL_COUNT;
        mutex_unlock(&s->lock);
        if (down) pause_before_retry(s);
        if (surveys) {
            ch_set_problem(s, ch_survey(s, &err) ? NULL : &err);
        } else if (retains) {
            ch_apply_policy(s);
        } else {
            send_group(s, first);
        }
        surveyed_last = surveys;
        mutex_lock(&s->lock);
    }
    mutex_unlock(&s->lock);
    return NULL;
}
