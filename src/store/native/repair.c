/* A damaged segment is replaced by a new one of all that can still be read of it. If that is not everything, its files
 * are set aside, and a gap in the manifest makes answers say so. */
#include <inttypes.h>

#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"
#include "store/segment/read/checksums.h"

static bool repair(store *s, segment *damaged, error *err) {
    change *c = &s->pending;
    if (segment_is_rollup(damaged)) {
        change_note(c, LOGGER_INFO, "removed rollup %" PRId64 "; nothing is lost", damaged->facts.id);
        return change_remove(c, damaged, err);
    }
    const segment_facts *facts = &damaged->facts;
    int64_t lost = facts->rows;
    /* Without their folder all files are missing, but none is damaged. */
    if (!s->config.disk->sync_dir(s->config.disk, s->segments.path.text, err) ||
        !(segment_has_rows(damaged) ? compact_salvage(&s->writer, damaged, &lost, &c->written, err) : true) ||
        !change_remove(c, damaged, err))
        return error_wrap(err, "repair segment %" PRId64, facts->id);
    if (lost == 0) {
        change_note(c, LOGGER_INFO, "rebuilt segment %" PRId64 " from its rows; nothing is lost", facts->id);
        return true;
    }
    c->fate = DISPOSAL_SET_ASIDE;
    change_note(c, LOGGER_ERROR,
                "set segment %" PRId64 " aside in segments/" SEGMENT_DAMAGED_DIR "; %s%" PRId64 " of its %" PRId64
                " %s are lost, and answers say so until `pintail check --accept-losses`",
                facts->id, segment_has_rows(damaged) ? "" : "the counts of ", lost, facts->rows,
                damaged->signal == SIGNAL_METRICS ? "points" : signal_name(damaged->signal));
    int64_t from_ns = facts->exceptions ? MIN(facts->min_ns, facts->exceptions_min_ns) : facts->min_ns;
    gap missing = {GAP_DAMAGE, damaged->signal, facts->project, from_ns, segment_end_ns(damaged), facts->id, lost};
    return manifest_add_gap(&c->next, missing) || error_no_memory(err);
}

/* Fails only if a file cannot be read for another reason than damage. */
static bool verify(const segment *listed, bool *sound, error *err) {
    *sound = true;
    for (segment_file file = 0; file < SEGMENT_FILES; file++) {
        if (!segment_has_file(listed, file) || checksums_verify_file(listed, file, err)) continue;
        if (err->kind != ERR_CORRUPT) return false;
        log_error("segment %" PRId64 " is damaged: %s", listed->facts.id, err->message);
        *sound = false;
    }
    return true;
}

bool repair_step(store *s, error *err) {
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        segment *listed = manifest_at(&s->manifest, i);
        bool sound;
        if (!atomic_load(&listed->trust->suspect)) continue;
        if (!verify(listed, &sound, err)) return false;
        if (!sound) return repair(s, listed, err);
        log_warn("segment %" PRId64 " is as it was written after all", listed->facts.id);
        atomic_store(&listed->trust->suspect, false);
    }
    return true;
}

static bool check_segment(store *s, segment *listed, engine_check *check, error *err) {
    bool sound;
    if (!verify(listed, &sound, err)) return false;
    check->parts += !segment_is_rollup(listed);
    check->bytes += (size_t)listed->facts.bytes;
    if (sound && !(check->rebuild && segment_has_rows(listed))) return true;
    if (!change_begin(s, err) || !repair(s, listed, err)) return change_abandon(s), false;
    check->rebuilt += s->pending.fate == DISPOSAL_REMOVE && !segment_is_rollup(listed);
    return change_commit(s, err);
}

static bool accept_losses(store *s, error *err) {
    if (!change_begin(s, err)) return change_abandon(s), false;
    manifest *m = &s->pending.next;
    size_t kept = 0;
    for (size_t i = 0; i < manifest_gap_count(m); i++) {
        if (manifest_gap_at(m, i)->cause != GAP_DAMAGE) *manifest_gap_at(m, kept++) = *manifest_gap_at(m, i);
    }
    m->gaps.len = kept * sizeof(gap);
    change_note(&s->pending, LOGGER_INFO, "answers no longer mention the losses");
    return change_commit(s, err);
}

bool store_check(engine *e, engine_check *check, error *err) {
    store *s = CONTAINER_OF(e, store, base);
    store_stop_threads(s);
    s->room.is_checking = true;
    room_measure(s);
    manifest before = {0};
    /* Sealing first puts a damaged log aside, where it is not found again. */
    bool ok = store_seal_all(s, err) && (manifest_copy(&s->manifest, &before) || error_no_memory(err));
    /* Each is let go at once, so that a rebuild needs room for just one more. */
    for (; ok && before.segments.len; before.segments.len -= sizeof(segment *)) {
        segment *last = manifest_at(&before, manifest_count(&before) - 1);
        ok = check_segment(s, last, check, err);
        segment_release(last);
    }
    manifest_free(&before);
    check->losses = s->losses;
    return ok && (!check->accept_losses || s->losses == 0 || accept_losses(s, err));
}
