#include "store/native/seal.h"

#include <inttypes.h>

#include "model/limits.h"
#include "store/native/change.h"
#include "store/segment/index.h"

_Static_assert(LIMIT_ROWS <= SEGMENT_ROWS_MAX, "any batch fits in a segment");

/* Lists the batches to seal, and tells the change and the disk space about them. They stay in the head, from which only
 * the sealer removes, so the list needs no references. */
static bool choose_batches(native_store *s, signal_kind signal, buffer *batches, error *err) {
    assert(store_lock_may_change(&s->lock));
    head_list unsealed = head_list_of(s->head, signal);
    size_t max_bytes = MIN(schedule_seal_bytes(s->schedule), disk_space_seal_max_bytes(s->space));
    size_t max_rows = schedule_seal_rows(s->schedule);
    seal_size size = {0};
    size_t rows = 0;
    while (size.batches < unsealed.count && size.bytes < max_bytes && rows < max_rows) {
        batch *next = unsealed.entries[size.batches].rows;
        assert(next->signal == signal);
        if (rows + next->count > SEGMENT_ROWS_MAX) break;
        if (!BUFFER_PUSH(batches, next)) return error_no_memory(err);
        size.batches++;
        size.bytes += batch_bytes(next);
        rows += next->count;
    }
    assert(size.batches > 0);

    const batch *last = unsealed.entries[size.batches - 1].rows;
    manifest *next = change_manifest(s->change);
    next->sealed_seq[signal] = (int64_t)(last->first_seq + last->count);
    next->sealed_rows[signal] += (int64_t)rows;
    change_seal_batches(s->change, signal, size.batches);
    disk_space_begin_seal(s->space, size);
    return true;
}

/* Whether the segments have as many rows as the batches. The WAL is dropped on the strength of that. */
static bool has_every_row(const buffer *segments, const buffer *batches) {
    size_t written = 0, given = 0;
    for (size_t i = 0; i < segments_count(segments); i++) written += (size_t)segments_at(segments, i)->facts.rows;
    for (size_t i = 0; i < BUFFER_COUNT(batches, batch *); i++) given += BUFFER_ITEMS(batches, batch *)[i]->count;
    return written == given;
}

static bool write_batches(native_store *s, const buffer *batches, error *err) {
    buffer *segments = change_new_segments(s->change);
    if (!segment_write(s->writer, BUFFER_ITEMS(batches, batch *), BUFFER_COUNT(batches, batch *), segments, err))
        return false;
    assert(has_every_row(segments, batches));
    return true;
}

bool seal_oldest(native_store *s, signal_kind signal, error *err) {
    if (change_is_unsaved(s->change)) return change_commit(s->change, err);
    if (!change_begin(s->change, err)) return false;
    int64_t started_ns = clock_steady_ns();

    buffer batches = {0};
    store_lock_acquire(&s->lock);
    bool ok = choose_batches(s, signal, &batches, err);
    store_lock_release(&s->lock);
    if (ok) ok = write_batches(s, &batches, err);
    buffer_free(&batches);
    if (!ok) {
        change_abandon(s->change);
        return error_wrap(err, "seal %s", signal_name(signal));
    }
    change_describe(s->change, LOGGER_DEBUG, "sealed %s in %" PRId64 " ms", signal_name(signal),
                    (clock_steady_ns() - started_ns) / MILLISECOND_NS);
    return change_commit(s->change, err);
}

static bool has_unsealed_rows(native_store *s, signal_kind signal) {
    store_lock_acquire(&s->lock);
    bool has_rows = head_list_of(s->head, signal).count > 0;
    store_lock_release(&s->lock);
    return has_rows;
}

bool seal_all(native_store *s, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        while (has_unsealed_rows(s, signal)) {
            if (!seal_oldest(s, signal, err)) return false;
        }
    }
    return true;
}
