/* A change commits by replacing the manifest. Until then its new files are garbage, and afterwards the old ones are. */
#include <stdarg.h>
#include <stdio.h>

#include "store/native/native_store.h"

/* Under a flood of small requests, ten minutes of receipts could be more than the disk limit. They get this share. */
#define RECEIPT_DISK_SHARES 16

bool change_begin(store *s, error *err) {
    s->pending.fate = DISPOSAL_REMOVE;
    s->room.refused_bytes = 0;
    return manifest_copy(&s->manifest, &s->pending.next) || error_no_memory(err);
}

bool change_remove(change *c, segment *listed, error *err) {
    if (!BUFFER_PUSH(&c->removed, listed)) return error_no_memory(err); /* It takes over the manifest's reference. */
    segment **all = BUFFER_ITEMS(&c->next.segments, segment *), **place = all;
    while (*place != listed) place++;
    c->next.segments.len -= sizeof *place;
    memmove(place, place + 1, c->next.segments.len - (size_t)(place - all) * sizeof *place);
    return true;
}

void change_note(change *c, logger_level level, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(c->note, sizeof c->note, format, args);
    va_end(args);
    c->level = level;
}

static void doom_all(const buffer *list, segment_disposal fate) {
    for (size_t i = 0; i < segments_count(list); i++) {
        segment *doomed = segments_at(list, i);
        segment_retire(doomed, segment_is_rollup(doomed) ? DISPOSAL_REMOVE : fate);
    }
}

void change_abandon(store *s) {
    change *c = &s->pending;
    /* A save that fails may still have happened, so after one the files stay until the next start knows better. */
    if (!c->ready) doom_all(&c->written, DISPOSAL_REMOVE);
    manifest_free(&c->next);
    segments_free(&c->written);
    segments_free(&c->removed);
    *c = (change){0};
    room_end_draft(s);
}

void store_count_sealed(store *s) {
    memset(s->sealed_rows, 0, sizeof s->sealed_rows);
    memset(s->held_bytes, 0, sizeof s->held_bytes);
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        const segment *listed = manifest_at(&s->manifest, i);
        if (segment_has_rows(listed)) s->sealed_rows[listed->signal] += (uint64_t)listed->facts.rows;
        s->held_bytes[listed->facts.holds] += (size_t)listed->facts.bytes;
    }
    s->losses = 0;
    for (size_t i = 0; i < manifest_gap_count(&s->manifest); i++) {
        const gap *g = manifest_gap_at(&s->manifest, i);
        /* Damage to the log has a gap for each signal. */
        s->losses += g->cause == GAP_DAMAGE && (g->segment || g->signal == SIGNAL_SPANS);
    }
}

void store_drop_sealed_log(store *s) {
    mutex_lock(&s->lock);
    uint64_t needed_seq = s->published_seq;
    for (const head *h = s->heads; h < s->heads + SIGNAL_COUNT; h++) {
        if (head_count(h)) needed_seq = MIN(needed_seq, head_at(h, 0)->rows->first_seq);
    }
    mutex_unlock(&s->lock);
    wal_drop_before(&s->log, needed_seq, s->config.disk_limit_bytes / RECEIPT_DISK_SHARES);
}

/* `sealed` has room for the change's batches. */
static void switch_over(store *s, head_entry *sealed) {
    change *c = &s->pending;
    mutex_lock(&s->lock);
    SWAP(s->manifest, c->next);
    store_count_sealed(s);
    s->upkeep_wanted = true;
    if (c->batches) {
        head *h = &s->heads[c->signal];
        memcpy(sealed, h->entries.data, c->batches * sizeof *sealed);
        h->entries.len -= c->batches * sizeof *sealed;
        memmove(h->entries.data, head_at(h, c->batches), h->entries.len);
        for (size_t i = 0; i < c->batches; i++) {
            h->bytes -= batch_bytes(sealed[i].rows);
            h->rows -= sealed[i].rows->count;
        }
        s->memory_wanted = false;
    }
    mutex_unlock(&s->lock);
    for (size_t i = 0; i < c->batches; i++) batch_release(sealed[i].rows);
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
        if (segment_is_rollup(listed) && covers_any(listed, &c->removed) && !change_remove(c, listed, err))
            return false;
    }
    return true;
}

static bool make_ready(store *s, error *err) {
    change *c = &s->pending;
    if (!remove_stale_rollups(c, err)) return false;
    for (size_t i = 0; i < segments_count(&c->written); i++) {
        if (!segments_add(&c->next.segments, segments_at(&c->written, i))) return error_no_memory(err);
    }
    c->next.next_id = s->writer.next_id;
    c->ready = c->written.len == 0 || s->config.disk->sync_dir(s->config.disk, s->segments.path.text, err);
    return c->ready;
}

bool change_commit(store *s, error *err) {
    change *c = &s->pending;
    if (!c->ready && !make_ready(s, err)) return change_abandon(s), false;
    buffer sealed = {0};
    bool ok = (buffer_reserve(&sealed, c->batches * sizeof(head_entry)) || error_no_memory(err)) &&
              manifest_save(&c->next, s->config.disk, s->dir.text, err);
    if (ok) {
        switch_over(s, BUFFER_ITEMS(&sealed, head_entry));
        doom_all(&c->removed, c->fate);
        logger_write(c->level, "%s", c->note);
        change_abandon(s);
        store_drop_sealed_log(s);
        room_measure(s);
    }
    buffer_free(&sealed);
    return ok;
}
