#include "store/native/recovery.h"

#include <inttypes.h>

#include "base/logger.h"
#include "store/native/change.h"
#include "store/native/seal.h"
#include "store/native/wal/receipt_files.h"

/* ---- The manifest and the segments ---- */

static bool refuse_any_file(void *store, const char *name, error *err) {
    const native_store *s = store;
    return error_fail(err, ERR_CORRUPT, "%s has %s but no manifest; restore that, or move the folder away",
                      s->config.dir, name);
}

static bool create_manifest(native_store *s, manifest *m, error *err) {
    m->next_id = 1;
    return fs_list(s->segment_dir.path.text, refuse_any_file, s, err) &&
           fs_list(wal_dir(s->wal), refuse_any_file, s, err) && manifest_save(m, s->config.disk, s->config.dir, err);
}

/* Loads or creates the manifest, and opens the folders. `m` must be freed either way. */
static bool open_folder(native_store *s, manifest *m, error *err) {
    /* Nothing is created before the manifest is known to be ours to open. */
    bool is_new = !manifest_load(s->config.dir, &s->segment_dir, m, err);
    if (is_new && err->kind != ERR_NOT_FOUND) return false;
    fs_path path;
    fs_join(&path, s->config.dir, NATIVE_SEGMENTS_DIR);
    if (!segment_dir_open(&s->segment_dir, disk_space_segment_disk(s->space), path.text, err)) return false;
    if (!wal_make_dir(s->wal, err)) return false;
    if (is_new && !create_manifest(s, m, err)) return false;
    return manifest_reconcile(m, s->config.disk, s->config.dir, err);
}

/* Makes `m` the manifest of the live segments, without a change, and so without saving it. */
static void install_manifest(native_store *s, manifest *m) {
    store_lock_acquire(&s->lock);
    segment_set_swap(s->segments, m);
    store_lock_release(&s->lock);
}

/* A crash came before the file was committed, or before it could be removed or set aside. */
static bool dispose_if_unlisted(void *store, const char *name, error *err) {
    const native_store *s = store;
    const manifest *m = segment_set_manifest(s->segments);
    int64_t id;
    if (!segment_parse_name(name, &id) || manifest_has_segment(m, id)) return true;
    const manifest_gap *damage = manifest_find_damage(m, id);
    if (damage) return segment_dir_dispose(&s->segment_dir, name, damage->project, DISPOSAL_SET_ASIDE, err);
    return segment_dir_dispose(&s->segment_dir, name, 0, DISPOSAL_REMOVE, err);
}

static bool recover_segments(native_store *s, error *err) {
    manifest loaded;
    bool ok = open_folder(s, &loaded, err);
    if (ok) install_manifest(s, &loaded);
    manifest_free(&loaded);
    if (!ok) return false;
    segment_writer_set_next_id(s->writer, segment_set_manifest(s->segments)->next_id);
    return fs_list(s->segment_dir.path.text, dispose_if_unlisted, s, err);
}

/* ---- Replaying the WAL ---- */

/* Seals as far as is needed to keep the replay within the memory limit, which may be lower than when the WAL was
 * written. After one failure it tries no more: with a full disk it is better to start, and serve reads. */
static void seal_if_memory_is_short(native_store *s) {
    store_lock_acquire(&s->lock);
    while (head_bytes(s->head) >= 2 * schedule_seal_bytes(s->schedule) && !schedule_failure(s->schedule, JOB_SEAL)) {
        signal_kind largest = head_largest(s->head);
        store_lock_release(&s->lock);
        error err;
        bool ok = seal_oldest(s, largest, &err);
        store_lock_acquire(&s->lock);
        if (!ok) schedule_note_failure(s->schedule, JOB_SEAL, &err);
    }
    store_lock_release(&s->lock);
}

static bool decode(const wal_entry *entry, budget *row_memory, otlp_cache *cache, otlp_result *result, error *err) {
    otlp_options options = {
        .max_inflated_bytes = GIB, .row_memory = row_memory, .refused_rows = &entry->refused_rows, .cache = cache};
    return otlp_decode(&entry->payload, &options, result, err);
}

/* What was acknowledged must come back, even if it no longer fits the memory budget. */
static bool decode_at_any_cost(native_store *s, const wal_entry *entry, otlp_cache *cache, otlp_result *result,
                               error *err) {
    if (decode(entry, s->config.row_memory, cache, result, err)) return true;
    if (decode(entry, NULL, NULL, result, err)) return true;
    if (err->kind != ERR_BUSY) err->kind = ERR_CORRUPT;
    return false;
}

static bool add_to_head(native_store *s, const wal_entry *entry, batch *rows, error *err) {
    if (rows->count != entry->rows || rows->count == 0)
        return error_fail(err, ERR_CORRUPT, "a request of %" PRIu64 " rows now has %zu", entry->rows, rows->count);
    rows->first_seq = entry->first_seq;
    store_lock_acquire(&s->lock);
    bool ok = head_reserve(s->head, rows->signal, 1, err);
    if (ok) head_restore(s->head, rows);
    store_lock_release(&s->lock);
    return ok;
}

static bool restore_rows(native_store *s, const wal_entry *entry, otlp_cache *cache, error *err) {
    seal_if_memory_is_short(s);
    otlp_result result;
    if (!decode_at_any_cost(s, entry, cache, &result, err)) return false;
    bool ok = add_to_head(s, entry, result.rows, err);
    batch_release(result.rows);
    return ok;
}

typedef struct {
    native_store *store;
    otlp_cache cache;
    uint64_t found_rows[SIGNAL_COUNT]; /* How many of the rows that the watermark counts are sealed or replayed. */
} replay;

static bool replay_entry(void *context, const wal_entry *entry, error *err) {
    replay *state = context;
    native_store *s = state->store;
    signal_kind signal = entry->payload.signal;
    bool is_sealed = entry->first_seq < (uint64_t)segment_set_manifest(s->segments)->sealed_seq[signal];
    if (!is_sealed) {
        if (!restore_rows(s, entry, &state->cache, err)) return false;
        if (entry->first_seq < s->acknowledged.mark.next_seq) state->found_rows[signal] += entry->rows;
    }
    if (s->config.receipts) receipt_set_load(s->config.receipts, &entry->receipt);
    return true;
}

/* Fills the head from the WAL, and sets `found_rows` as in `replay`. */
static bool replay_wal(native_store *s, uint64_t found_rows[static SIGNAL_COUNT], error *err) {
    const manifest *m = segment_set_manifest(s->segments);
    replay state = {.store = s};
    uint64_t next_seq = s->acknowledged.mark.next_seq;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        next_seq = MAX(next_seq, (uint64_t)m->sealed_seq[signal]);
        state.found_rows[signal] = (uint64_t)m->sealed_rows[signal];
    }
    bool ok = wal_replay(s->wal, next_seq, replay_entry, &state, err);
    otlp_cache_clear(&state.cache);
    if (!ok) return false;

    memcpy(found_rows, state.found_rows, sizeof state.found_rows);
    next_seq = wal_next_seq(s->wal);
    store_lock_acquire(&s->lock);
    head_end_restore(s->head, next_seq);
    store_lock_release(&s->lock);
    return true;
}

/* ---- Losses from the WAL ---- */

typedef struct {
    int64_t until_ns;            /* All that was lost had happened by this time. It is 0 if nothing was. */
    uint64_t rows[SIGNAL_COUNT]; /* By how many rows the watermark's counts exceed what was found. */
    bool has_rows;               /* If not, the replay met damage that no count shows. */
} wal_loss;

/* Holds what the replay has found against the watermark. */
static wal_loss assess_loss(native_store *s, const uint64_t found_rows[static SIGNAL_COUNT]) {
    const watermark *mark = &s->acknowledged.mark;
    wal_loss loss = {.until_ns = wal_damaged_until_ns(s->wal)};
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        loss.rows[signal] = mark->rows[signal] - MIN(mark->rows[signal], found_rows[signal]);
        if (loss.rows[signal] > 0) loss.has_rows = true;
    }
    wal_resolve_torn_files(s->wal, loss.has_rows);
    if (!loss.has_rows) return loss;
    log_error("%s lacks %" PRIu64 " spans, %" PRIu64 " logs and %" PRIu64 " points that were acknowledged; they are "
              "lost, and answers say so until `pintail check --accept-losses`",
              wal_dir(s->wal), loss.rows[SIGNAL_SPANS], loss.rows[SIGNAL_LOGS], loss.rows[SIGNAL_METRICS]);
    loss.until_ns = MAX(loss.until_ns, mark->until_ns);
    return loss;
}

/* Nobody knows whose rows were lost, nor how old they were. Missing rows are a new loss, and get gaps of their own.
 * Damage that no count shows may have been found at an earlier start, so it only widens the gaps of that. */
static bool add_loss(manifest *m, const wal_loss *loss, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        manifest_gap gap = {.cause = MANIFEST_GAP_DAMAGE,
                            .signal = signal,
                            .project = MANIFEST_GAP_EVERY_PROJECT,
                            .to_ns = loss->until_ns,
                            .rows = (int64_t)loss->rows[signal]};
        m->sealed_rows[signal] += gap.rows; /* The next start must not miss these rows again. */
        bool ok = loss->has_rows ? manifest_append_gap(m, gap, err) : manifest_add_gap(m, gap, err);
        if (!ok) return false;
    }
    return true;
}

/* This is no change of its own, because the server must start, and tell of the loss, even if nothing can be saved. */
static bool record_loss(native_store *s, const wal_loss *loss, error *err) {
    manifest amended = {0};
    bool ok = manifest_copy(segment_set_manifest(s->segments), &amended, err) && add_loss(&amended, loss, err);
    if (ok) install_manifest(s, &amended);
    manifest_free(&amended);
    if (!ok) return false;
    /* A seal of the replay may be waiting to replace that manifest. */
    if (!change_is_unsaved(s->change)) return true;
    return add_loss(change_manifest(s->change), loss, err);
}

/* From here on, the watermark counts just the rows that the manifest and the head account for. */
static void reset_watermark_counts(native_store *s) {
    const manifest *m = segment_set_manifest(s->segments);
    store_lock_acquire(&s->lock);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        s->acknowledged.mark.rows[signal] = (uint64_t)m->sealed_rows[signal] + head_list_of(s->head, signal).rows;
    store_lock_release(&s->lock);
}

/* A damaged file of the WAL is the only evidence of its loss until a saved manifest has that, so it stays till then. */
static void reclaim_wal(native_store *s, const wal_loss *loss) {
    const manifest *m = segment_set_manifest(s->segments);
    if (loss->until_ns && !manifest_save(m, s->config.disk, s->config.dir, &(error){0})) {
        disk_space_measure(s->space, &s->segment_dir);
        return;
    }
    change_reclaim_wal(s);
}

bool recovery_run(native_store *s, error *err) {
    assert(store_lock_is_sealer(&s->lock));
    if (!recover_segments(s, err)) return false;
    receipt_files_load(s->config.disk, s->config.dir, s->config.receipts);
    disk_space_measure(s->space, &s->segment_dir);

    watermark_open(&s->acknowledged, s->config.disk, s->config.dir);
    uint64_t found_rows[SIGNAL_COUNT];
    if (!replay_wal(s, found_rows, err)) return false;
    wal_loss loss = assess_loss(s, found_rows);
    if (loss.until_ns && !record_loss(s, &loss, err)) return false;
    reset_watermark_counts(s);
    reclaim_wal(s, &loss);

    store_lock_acquire(&s->lock);
    size_t replayed_rows = head_rows(s->head);
    store_lock_release(&s->lock);
    if (replayed_rows) log_info("recovered %zu unsealed rows from the write-ahead log", replayed_rows);
    return true;
}
