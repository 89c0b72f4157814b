#include "store/native/change.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* Under a flood of small requests, ten minutes of receipts could be more than the disk limit. So their files get no
 * more than the limit divided by this. */
#define RECEIPT_FILES_DIVISOR 16

typedef enum { CHANGE_IDLE, CHANGE_OPEN, CHANGE_UNSAVED } change_state;

struct change {
    native_store *store;
    change_state state;

    manifest next;
    buffer written, removed;   /* Each has references to segments. The written ones join `next` at the commit. */
    segment_disposal disposal; /* What becomes of the removed segments' files. */

    signal_kind sealed_signal;
    size_t sealed_batches; /* It is 0 unless the change is a seal. */

    char description[256];
    logger_level level;
};

static bool is_in_state(const change *c, change_state state) {
    assert(store_lock_is_sealer(&c->store->lock));
    return c->state == state;
}

/* Lets go of all that the change holds, and makes it idle. */
static void reset(change *c) {
    native_store *s = c->store;
    manifest_free(&c->next);
    segments_free(&c->written);
    segments_free(&c->removed);
    *c = (change){.store = s, .state = CHANGE_IDLE};
    disk_space_end_change(s->space);
}

change *change_create(native_store *s) {
    change *c = malloc(sizeof *c);
    if (c) *c = (change){.store = s, .state = CHANGE_IDLE};
    return c;
}

void change_destroy(change *c) {
    if (!c) return;
    assert(!is_in_state(c, CHANGE_OPEN));
    if (c->state == CHANGE_UNSAVED) reset(c);
    free(c);
}

bool change_begin(change *c, error *err) {
    native_store *s = c->store;
    assert(is_in_state(c, CHANGE_IDLE));
    assert(!store_lock_is_held(&s->lock));
    disk_space_begin_change(s->space);
    if (!manifest_copy(segment_set_manifest(s->segments), &c->next, err)) {
        reset(c);
        return false;
    }
    c->state = CHANGE_OPEN;
    c->disposal = DISPOSAL_REMOVE;
    return true;
}

/* ---- Filling the open change ---- */

manifest *change_manifest(change *c) {
    assert(!is_in_state(c, CHANGE_IDLE)); /* Recovery adds its losses to a seal that is unsaved. */
    return &c->next;
}

buffer *change_new_segments(change *c) {
    assert(is_in_state(c, CHANGE_OPEN));
    return &c->written;
}

bool change_remove(change *c, segment *listed, error *err) {
    assert(is_in_state(c, CHANGE_OPEN));
    if (!segments_add(&c->removed, listed)) return error_no_memory(err);
    manifest_remove(&c->next, listed);
    return true;
}

void change_set_aside(change *c) {
    assert(is_in_state(c, CHANGE_OPEN));
    c->disposal = DISPOSAL_SET_ASIDE;
}

void change_seal_batches(change *c, signal_kind signal, size_t count) {
    assert(is_in_state(c, CHANGE_OPEN));
    assert(c->sealed_batches == 0 && count > 0);
    c->sealed_signal = signal;
    c->sealed_batches = count;
}

void change_describe(change *c, logger_level level, const char *format, ...) {
    assert(is_in_state(c, CHANGE_OPEN));
    va_list args;
    va_start(args, format);
    vsnprintf(c->description, sizeof c->description, format, args);
    va_end(args);
    c->level = level;
}

bool change_is_described(const change *c) {
    assert(!is_in_state(c, CHANGE_IDLE));
    return c->description[0] != '\0';
}

/* ---- Ending it ---- */

bool change_is_unsaved(const change *c) { return is_in_state(c, CHANGE_UNSAVED); }

bool change_is_seal(const change *c) {
    assert(!is_in_state(c, CHANGE_IDLE));
    return c->sealed_batches > 0;
}

/* A rollup has nothing of its own, so it is never worth setting aside. */
static void retire_all(const buffer *list, segment_disposal disposal) {
    for (size_t i = 0; i < segments_count(list); i++) {
        segment *retired = segments_at(list, i);
        segment_retire(retired, segment_is_rollup(retired) ? DISPOSAL_REMOVE : disposal);
    }
}

void change_abandon(change *c) {
    assert(is_in_state(c, CHANGE_OPEN));
    retire_all(&c->written, DISPOSAL_REMOVE);
    reset(c);
}

static bool covers_any(const segment *rollup, const buffer *list) {
    for (size_t i = 0; i < segments_count(list); i++) {
        if (segment_rollup_covers(rollup, segments_at(list, i))) return true;
    }
    return false;
}

/* A rollup must never count a segment that is gone. */
static bool remove_stale_rollups(change *c, error *err) {
    for (size_t i = manifest_count(&c->next); i-- > 0;) {
        segment *listed = manifest_at(&c->next, i);
        if (!segment_is_rollup(listed) || !covers_any(listed, &c->removed)) continue;
        if (!change_remove(c, listed, err)) return false;
    }
    return true;
}

/* Completes the next manifest, and makes all the files that it lists durable. */
static bool prepare(change *c, error *err) {
    native_store *s = c->store;
    if (!remove_stale_rollups(c, err)) return false;
    for (size_t i = 0; i < segments_count(&c->written); i++) {
        if (!manifest_add(&c->next, segments_at(&c->written, i), err)) return false;
    }
    assert(c->next.next_id <=
           segment_writer_next_id(s->writer)); /* It is lower if an abandoned change has used up ids. */
    c->next.next_id = segment_writer_next_id(s->writer);
    if (segments_count(&c->written) == 0) return true;
    return s->config.disk->sync_dir(s->config.disk, s->segment_dir.path.text, err);
}

/* Shows the saved change to scans. The rows of a seal leave the head and enter the segments under one hold of the lock,
 * so no scan sees them twice or not at all. `sealed` has space for the seal's batches. */
static void publish(change *c, batch **sealed) {
    native_store *s = c->store;
    store_lock_acquire(&s->lock);
    if (change_is_seal(c)) {
        head_remove_oldest(s->head, c->sealed_signal, c->sealed_batches, sealed);
        /* A replay skips the rows before this number, so they must be just those that have left the head. */
        const batch *last = sealed[c->sealed_batches - 1];
        assert((uint64_t)c->next.sealed_seq[c->sealed_signal] == last->first_seq + last->count);
        schedule_note_memory_freed(s->schedule);
    }
    segment_set_swap(s->segments, &c->next);
    schedule_request_maintenance(s->schedule);
    store_lock_release(&s->lock);
    for (size_t i = 0; i < c->sealed_batches; i++) batch_release(sealed[i]);
}

/* The memory is found first, because nothing may fail once the manifest is saved. */
static bool save_and_publish(change *c, error *err) {
    native_store *s = c->store;
    buffer sealed = {0};
    if (!buffer_reserve(&sealed, c->sealed_batches * sizeof(batch *))) return error_no_memory(err);
    bool is_saved = manifest_save(&c->next, s->config.disk, s->config.dir, err);
    if (is_saved) publish(c, BUFFER_ITEMS(&sealed, batch *));
    buffer_free(&sealed);
    return is_saved;
}

bool change_commit(change *c, error *err) {
    native_store *s = c->store;
    assert(change_is_described(c));
    assert(!store_lock_is_held(&s->lock));
    if (c->state == CHANGE_OPEN && !prepare(c, err)) {
        change_abandon(c);
        return false;
    }
    c->state = CHANGE_UNSAVED;
    if (!save_and_publish(c, err)) return false;
    retire_all(&c->removed, c->disposal);
    logger_write(c->level, "%s", c->description);
    reset(c);
    change_reclaim_wal(s);
    return true;
}

void change_reclaim_wal(native_store *s) {
    assert(store_lock_is_sealer(&s->lock));
    store_lock_acquire(&s->lock);
    uint64_t unsealed_seq = head_unsealed_seq(s->head);
    store_lock_release(&s->lock);
    wal_drop_before(s->wal, unsealed_seq, s->config.disk_limit_bytes / RECEIPT_FILES_DIVISOR);
    disk_space_measure(s->space, &s->segment_dir);
}
