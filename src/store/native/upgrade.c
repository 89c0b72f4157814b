/* The index and summary that an earlier release wrote may lack what today's rules need. Answers are right all the same,
 * but come from rows. So such segments are written anew, the newest first, when there is nothing else to do. So are
 * its summaries without rows, which have whole messages; those do not wait for the first seal. */
#include <inttypes.h>

#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"

static bool is_due(const store *s, const segment *listed) {
    const segment_facts *facts = &listed->facts;
    if (facts->holds == SEGMENT_SUMMARY_ONLY) return facts->exceptions && facts->revision < REVISION_OF_MASKED_MESSAGES;
    return listed->signal != SIGNAL_METRICS && segment_has_rows(listed) &&
           facts->revision < REVISION_OF_FINGERPRINT_2 && atomic_load(&s->may_renew);
}

static bool has_room(const store *s) {
    budget *rows = s->config.row_memory;
    return budget_used(rows) < rows->limit / 2 && disk_limit_check_min_free(&s->config, &(error){0});
}

bool renewal_step(store *s, error *err) {
    segment *newest = NULL;
    for (size_t i = 0; i < manifest_count(&s->manifest); i++) {
        segment *next = manifest_at(&s->manifest, i);
        if (!is_due(s, next) || next->renewal_failed || atomic_load(&next->trust->suspect)) continue;
        if (!newest || next->facts.max_ns > newest->facts.max_ns) newest = next;
    }
    if (!newest || !has_room(s)) return true;
    change *c = &s->pending;
    newest->renewal_failed = true; /* If it works, the segment is gone. If not, the next start tries again. */
    if (!(segment_has_rows(newest) ? compact_merge_rows : compact_merge_summaries)(&s->writer, &newest, 1, &c->written,
                                                                                   err) ||
        !change_remove(c, newest, err))
        return error_wrap(err, "renew segment %" PRId64, newest->facts.id);
    change_note(c, LOGGER_DEBUG, "renewed segment %" PRId64, newest->facts.id);
    return true;
}
