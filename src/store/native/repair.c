#include "store/native/repair.h"

#include <inttypes.h>

#include "store/native/maintenance.h"
#include "store/native/seal.h"
#include "store/segment/compact/compact.h"
#include "store/segment/read/checksums.h"

/* Sets `*intact`. It fails only if a file cannot be read for another reason than damage. */
static bool verify(const segment *listed, bool *intact, error *err) {
    *intact = true;
    for (segment_file file = 0; file < SEGMENT_FILES; file++) {
        if (!segment_has_file(listed, file)) continue;
        if (checksums_verify_file(listed, file, err)) continue;
        if (err->kind != ERR_CORRUPT) return false;
        log_error("segment %" PRId64 " is damaged: %s", listed->facts.id, err->message);
        *intact = false;
    }
    return true;
}

/* Replaces the segment with what can be read of it, and sets `*lost` to how many rows that leaves out. */
static bool salvage(native_store *s, segment *damaged, int64_t *lost, error *err) {
    /* Without their folder all files are missing, but none is damaged. */
    if (!s->config.disk->sync_dir(s->config.disk, s->segment_dir.path.text, err)) return false;
    *lost = damaged->facts.rows;
    if (segment_has_rows(damaged) &&
        !compact_salvage(&s->compactor, damaged, lost, change_new_segments(s->change), err))
        return false;
    return change_remove(s->change, damaged, err);
}

static const char *rows_noun(signal_kind signal) {
    switch (signal) {
    case SIGNAL_SPANS: return "spans";
    case SIGNAL_LOGS: return "logs";
    case SIGNAL_METRICS: return "points";
    }
    UNREACHABLE();
}

static bool record_loss(change *c, const segment *damaged, int64_t lost, error *err) {
    const segment_facts *facts = &damaged->facts;
    change_set_aside(c);
    change_describe(c, LOGGER_ERROR,
                    "set segment %" PRId64 " aside in segments/" SEGMENT_DAMAGED_DIR "; %s%" PRId64 " of its %" PRId64
                    " %s are lost, and answers say so until `pintail check --accept-losses`",
                    facts->id, segment_has_rows(damaged) ? "" : "the counts of ", lost, facts->rows,
                    rows_noun(damaged->signal));
    manifest_gap gap = {.cause = MANIFEST_GAP_DAMAGE,
                        .signal = damaged->signal,
                        .project = facts->project,
                        .from_ns = facts->exceptions ? MIN(facts->min_ns, facts->exceptions_min_ns) : facts->min_ns,
                        .to_ns = segment_end_ns(damaged),
                        .segment = facts->id,
                        .rows = lost};
    return manifest_add_gap(change_manifest(c), gap, err);
}

/* Fills the open change. `*is_rebuilt` says whether a new segment has all that the damaged one had. */
static bool repair(native_store *s, segment *damaged, bool *is_rebuilt, error *err) {
    change *c = s->change;
    int64_t id = damaged->facts.id;
    *is_rebuilt = false;
    if (segment_is_rollup(damaged)) {
        change_describe(c, LOGGER_INFO, "removed rollup %" PRId64 "; nothing is lost", id);
        return change_remove(c, damaged, err);
    }
    int64_t lost;
    if (!salvage(s, damaged, &lost, err)) return error_wrap(err, "repair segment %" PRId64, id);
    if (lost != 0) return record_loss(c, damaged, lost, err);
    change_describe(c, LOGGER_INFO, "rebuilt segment %" PRId64 " from its rows; nothing is lost", id);
    *is_rebuilt = true;
    return true;
}

bool repair_step(native_store *s, error *err) {
    const manifest *m = segment_set_manifest(s->segments);
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        if (!atomic_load(&listed->health->suspect)) continue;
        bool intact, is_rebuilt;
        if (!verify(listed, &intact, err)) return false;
        if (!intact) return repair(s, listed, &is_rebuilt, err);
        log_warn("segment %" PRId64 " is as it was written after all", listed->facts.id);
        atomic_store(&listed->health->suspect, false);
    }
    return true;
}

/* ---- pintail check ---- */

static bool check_segment(native_store *s, segment *listed, engine_check *check, error *err) {
    bool intact;
    if (!verify(listed, &intact, err)) return false;
    if (!segment_is_rollup(listed)) check->parts++;
    check->bytes += (size_t)listed->facts.bytes;
    bool must_rebuild = check->rebuild && segment_has_rows(listed);
    if (intact && !must_rebuild) return true;

    if (!change_begin(s->change, err)) return false;
    bool is_rebuilt;
    if (!repair(s, listed, &is_rebuilt, err)) {
        change_abandon(s->change);
        return false;
    }
    if (is_rebuilt) check->rebuilt++;
    return change_commit(s->change, err);
}

/* It goes from the highest id down, so it comes to a rollup before any repair of a covered segment removes that. Each
 * segment is released at once, so that a rebuild needs disk space for just one more. */
static bool check_segments(native_store *s, engine_check *check, error *err) {
    manifest unchecked = {0};
    bool ok = manifest_copy(segment_set_manifest(s->segments), &unchecked, err);
    while (ok && manifest_count(&unchecked) > 0) {
        segment *last = manifest_at(&unchecked, manifest_count(&unchecked) - 1);
        ok = check_segment(s, last, check, err);
        manifest_remove(&unchecked, last);
    }
    manifest_free(&unchecked);
    return ok;
}

static bool accept_losses(change *c, error *err) {
    if (!change_begin(c, err)) return false;
    manifest *next = change_manifest(c);
    for (size_t i = manifest_gap_count(next); i-- > 0;) {
        if (manifest_gap_at(next, i)->cause == MANIFEST_GAP_DAMAGE) manifest_remove_gap(next, i);
    }
    change_describe(c, LOGGER_INFO, "answers no longer mention the losses");
    return change_commit(c, err);
}

bool repair_check_all(native_store *s, engine_check *check, error *err) {
    disk_space_begin_check(s->space);
    /* Sealing comes first because it sets damaged files of the WAL aside, where they are not found again. */
    bool ok = seal_all(s, err) && check_segments(s, check, err);
    check->losses = segment_set_totals(s->segments)->losses;
    if (!ok) return false;
    if (!check->accept_losses || check->losses == 0) return true;
    return accept_losses(s->change, err);
}
