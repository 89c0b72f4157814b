/* Opening a folder is the same after a crash as after a clean stop: the manifest says what is sealed, files that it
 * does not list are unfinished work, and the log holds the rest. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/logger.h"
#include "store/native/native_store.h"
#include "store/native/wal/receipt_files.h"

static bool refuse_any_file(void *context, const char *name, error *err) {
    return error_fail(err, ERR_CORRUPT, "%s has %s but no manifest; restore that, or move the folder away",
                      (const char *)context, name);
}

static bool create_manifest(store *s, error *err) {
    s->manifest.next_id = 1;
    return fs_list(s->segments.path.text, refuse_any_file, s->dir.text, err) &&
           fs_list(s->log.dir.text, refuse_any_file, s->dir.text, err) &&
           manifest_save(&s->manifest, s->config.disk, s->dir.text, err);
}

static int compare_id(const void *id, const void *listed) {
    return COMPARE(*(const int64_t *)id, (*(segment *const *)listed)->facts.id);
}

static bool remove_unlisted(void *context, const char *name, error *err) {
    const store *s = context;
    size_t count = manifest_count(&s->manifest);
    int64_t id;
    if (!segment_parse_name(name, &id) ||
        (count && bsearch(&id, s->manifest.segments.data, count, sizeof(segment *), compare_id)))
        return true;
    const gap *damage = manifest_find_damage(&s->manifest, id);
    if (damage) return segment_dir_dispose(&s->segments, name, damage->project, DISPOSAL_SET_ASIDE, err);
    return segment_dir_dispose(&s->segments, name, 0, DISPOSAL_REMOVE, err);
}

typedef struct {
    store *store;
    otlp_cache cache;
    uint64_t found_rows[SIGNAL_COUNT]; /* Of those that the watermark counts. */
} replay;

static bool decode(const wal_entry *r, budget *rows, otlp_cache *cache, otlp_result *result, error *err) {
    otlp_options options = {
        .max_inflated_bytes = GIB, .row_memory = rows, .refused_rows = &r->refused_rows, .cache = cache};
    return otlp_decode(&r->payload, &options, result, err);
}

/* Keeps a replay within the memory limit, which may be lower than when the log was written. */
static void relieve(store *s) {
    for (;;) {
        signal_kind largest = 0;
        size_t total = 0;
        for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
            total += s->heads[signal].bytes;
            if (s->heads[signal].bytes > s->heads[largest].bytes) largest = signal;
        }
        error err;
        if (total < 2 * schedule_seal_bytes(s) || s->sealing.failures) return;
        if (sealer_step(s, largest, &err)) continue;
        /* With a full disk it is better to start, and serve reads, than to fail again and again. */
        effort_fail(&s->sealing, "the rows stay in the log, and sealing will be tried again", &err);
    }
}

static bool restore_rows(store *s, const wal_entry *r, otlp_cache *cache, error *err) {
    relieve(s);
    otlp_result result;
    /* What was acknowledged must come back, even if it no longer fits the budget. */
    if (!decode(r, s->config.row_memory, cache, &result, err) && !decode(r, NULL, NULL, &result, err)) {
        if (err->kind != ERR_BUSY) err->kind = ERR_CORRUPT;
        return false;
    }
    bool ok = result.rows->count == r->rows && r->rows > 0;
    if (!ok) error_set(err, ERR_CORRUPT, "a request of %" PRIu64 " rows now has %zu", r->rows, result.rows->count);
    ok = ok && (buffer_reserve(&s->heads[r->payload.signal].entries, sizeof(head_entry)) || error_no_memory(err));
    result.rows->first_seq = r->first_seq;
    if (ok) head_add(s, result.rows);
    batch_release(result.rows);
    return ok;
}

static bool replay_record(void *context, const wal_entry *r, error *err) {
    replay *state = context;
    store *s = state->store;
    bool is_sealed = r->first_seq < (uint64_t)s->manifest.sealed_seq[r->payload.signal];
    if (!is_sealed && !restore_rows(s, r, &state->cache, err)) return false;
    if (!is_sealed && r->first_seq < s->acknowledged.mark.next_seq) state->found_rows[r->payload.signal] += r->rows;
    if (s->config.receipts) receipt_set_load(s->config.receipts, &r->receipt);
    return true;
}

/* Nobody knows whose rows were lost, nor how old they were. Damage that no count shows may have been noted before. */
static bool note_loss(manifest *m, const uint64_t lost_rows[static SIGNAL_COUNT], bool is_new, int64_t until_ns) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        gap missing = {.cause = GAP_DAMAGE,
                       .signal = signal,
                       .project = GAP_EVERY_PROJECT,
                       .to_ns = until_ns,
                       .rows = (int64_t)lost_rows[signal]};
        m->sealed_rows[signal] += missing.rows; /* So that the next start does not miss them again. */
        if (!(is_new ? BUFFER_PUSH(&m->gaps, missing) : manifest_add_gap(m, missing))) return false;
    }
    return true;
}

/* Holds what the replay has found against the watermark. */
static bool account_for_rows(store *s, const uint64_t found_rows[static SIGNAL_COUNT], error *err) {
    watermark *mark = &s->acknowledged.mark;
    uint64_t lost[SIGNAL_COUNT];
    bool is_short = false;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        lost[signal] = mark->rows[signal] - MIN(mark->rows[signal], found_rows[signal]);
        is_short |= lost[signal] > 0;
    }
    wal_judge_torn_files(&s->log, is_short);
    if (is_short) {
        log_error("%s lacks %" PRIu64 " spans, %" PRIu64 " logs and %" PRIu64
                  " points that were acknowledged; they are "
                  "lost, and answers say so until `pintail check --accept-losses`",
                  s->log.dir.text, lost[SIGNAL_SPANS], lost[SIGNAL_LOGS], lost[SIGNAL_METRICS]);
        s->log.damaged_until_ns = MAX(s->log.damaged_until_ns, mark->until_ns);
    }
    int64_t until_ns = s->log.damaged_until_ns;
    if (until_ns && !note_loss(&s->manifest, lost, is_short, until_ns)) return error_no_memory(err);
    if (until_ns && s->pending.ready && !note_loss(&s->pending.next, lost, is_short, until_ns))
        return error_no_memory(err);
    store_count_sealed(s);
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++)
        mark->rows[signal] = (uint64_t)s->manifest.sealed_rows[signal] + s->heads[signal].rows;
    return true;
}

static bool replay_log(store *s, error *err) {
    watermark_open(&s->acknowledged, s->config.disk, s->dir.text);
    replay state = {.store = s};
    uint64_t next_seq = s->acknowledged.mark.next_seq;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        next_seq = MAX(next_seq, (uint64_t)s->manifest.sealed_seq[signal]);
        state.found_rows[signal] = (uint64_t)s->manifest.sealed_rows[signal];
    }
    bool ok = wal_replay(&s->log, next_seq, replay_record, &state, err);
    otlp_cache_clear(&state.cache);
    s->published_seq = s->log.next_seq;
    return ok && account_for_rows(s, state.found_rows, err);
}

bool store_recover(store *s, error *err) {
    const engine_config *config = &s->config;
    fs_path path;
    /* Nothing is created before the manifest is known to be ours to open. */
    bool is_new = !manifest_load(s->dir.text, &s->segments, &s->manifest, err);
    if (is_new && err->kind != ERR_NOT_FOUND) return false;
    if (!segment_dir_open(&s->segments, &s->room.segments.disk, fs_join(&path, s->dir.text, STORE_SEGMENTS_DIR), err) ||
        !wal_open(&s->log, config->disk, s->dir.text, MIN(config->checkpoint_bytes / 4, 64 * MIB), err) ||
        (is_new && !create_manifest(s, err)))
        return false;
    if (!manifest_settle(&s->manifest, config->disk, s->dir.text, err) ||
        !fs_list(s->segments.path.text, remove_unlisted, s, err))
        return false;
    s->writer.next_id = s->manifest.next_id;
    store_count_sealed(s);

    receipt_files_load(config->disk, s->dir.text, config->receipts);
    room_measure(s);
    if (!replay_log(s, err)) return false;
    /* A damaged file is the only record of its loss until a manifest has that. */
    if (!s->log.damaged_until_ns || manifest_save(&s->manifest, config->disk, s->dir.text, &(error){0}))
        store_drop_sealed_log(s);
    room_measure(s);

    size_t replayed = s->heads[SIGNAL_SPANS].rows + s->heads[SIGNAL_LOGS].rows + s->heads[SIGNAL_METRICS].rows;
    if (replayed) log_info("recovered %zu unsealed rows from the log", replayed);
    return true;
}
