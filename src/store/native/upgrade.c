/* Writes the segments of earlier releases anew, the newest first, when there is nothing else to do.
 *
 * Their indexes and summaries may lack what today's rules need. Answers are right all the same, but come from rows, so
 * these wait for the first seal. Their summaries without rows have whole messages, where today's have masked ones, and
 * those do not wait. */
#include <inttypes.h>

#include "store/native/maintenance.h"

static bool has_unmasked_messages(const segment *listed) {
    const segment_facts *facts = &listed->facts;
    return facts->kind == SEGMENT_SUMMARY_ONLY && facts->exceptions && facts->revision < REVISION_OF_MASKED_MESSAGES;
}

static bool has_outdated_index(const segment *listed) {
    return listed->signal != SIGNAL_METRICS && segment_has_rows(listed) &&
           listed->facts.revision < REVISION_OF_FINGERPRINT_2;
}

/* Returns the segment to upgrade next, or NULL. */
static segment *choose(native_store *s) {
    store_lock_acquire(&s->lock);
    bool has_sealed = schedule_upgrades_are_allowed(s->schedule);
    store_lock_release(&s->lock);

    const manifest *m = segment_set_manifest(s->segments);
    segment *newest = NULL;
    for (size_t i = 0; i < manifest_count(m); i++) {
        segment *listed = manifest_at(m, i);
        bool is_due = has_unmasked_messages(listed) || (has_sealed && has_outdated_index(listed));
        if (!is_due || listed->upgrade_failed || atomic_load(&listed->health->suspect)) continue;
        if (!newest || listed->facts.max_ns > newest->facts.max_ns) newest = listed;
    }
    return newest;
}

static bool has_memory_to_spare(const native_store *s) {
    budget *rows = s->config.row_memory;
    return budget_used(rows) < rows->limit / 2;
}

bool upgrade_step(native_store *s, error *err) {
    segment *outdated = choose(s);
    if (!outdated || !has_memory_to_spare(s)) return true;
    outdated->upgrade_failed = true; /* If it works, the segment is gone. If not, the next start tries again. */
    if (!maintenance_rewrite(s, &outdated, 1, err))
        return error_wrap(err, "renew segment %" PRId64, outdated->facts.id);
    change_describe(s->change, LOGGER_DEBUG, "renewed segment %" PRId64, outdated->facts.id);
    return true;
}
