#include "store/native/history.h"

#include "store/native/change.h"
#include "store/segment/compact/compact.h"

/* The other server lacked data before `to_ns`, unless that is 0, and so now does this one. */
static bool add_gap(change *c, const history_import *asked, manifest_gap_cause cause, int64_t to_ns, error *err) {
    if (to_ns == 0) return true;
    manifest_gap gap = {.cause = cause, .signal = asked->page->signal, .project = asked->project, .to_ns = to_ns};
    return manifest_add_gap(change_manifest(c), gap, err);
}

bool native_history_store(native_store *s, const history_import *asked, error *err) {
    change *c = s->change;
    const history *page = asked->page;
    if (!change_begin(c, err)) return false;
    bool ok = disk_limit_check_min_free(&s->config, err) &&
              compact_import_history(&s->compactor, asked->project, page, change_new_segments(c), err) &&
              add_gap(c, asked, MANIFEST_GAP_ROWS, page->gap_end_ns, err) &&
              add_gap(c, asked, MANIFEST_GAP_SUMMARIES, page->header.summaries_from_ns, err);
    if (!ok) {
        change_abandon(c);
        return false;
    }
    change_describe(c, LOGGER_DEBUG, "stored a page of history of %s", signal_name(page->signal));
    return change_commit(c, err);
}
