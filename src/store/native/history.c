/* A page of history becomes a summary without rows. That is one change, which the sealer makes while the caller waits.
 */
#include <assert.h>

#include "store/native/native_store.h"
#include "store/segment/compact/compact.h"
#include "store/summary/history.h"

static bool add_gap(change *c, const history_import *asked, gap_cause cause, int64_t to_ns, error *err) {
    gap missing = {.cause = cause, .signal = asked->page->signal, .project = asked->project, .to_ns = to_ns};
    return to_ns == 0 || manifest_add_gap(&c->next, missing) || error_no_memory(err);
}

static bool store_page(store *s, const history_import *asked, error *err) {
    change *c = &s->pending;
    const history *page = asked->page;
    change_note(c, LOGGER_DEBUG, "stored a page of history of %s", signal_name(page->signal));
    if (change_begin(s, err) && disk_limit_check_min_free(&s->config, err) &&
        compact_import_history(&s->writer, asked->project, page, &c->written, err) &&
        add_gap(c, asked, GAP_ROWS, page->gap_end_ns, err) &&
        add_gap(c, asked, GAP_SUMMARIES, page->header.summaries_from_ns, err))
        return change_commit(s, err);
    change_abandon(s);
    return false;
}

/* A page whose manifest could not be saved is stored later. The caller may have looked before that, and so may offer
 * its contents again. It is told to look once more. */
void store_serve_import(store *s) {
    history_import *asked = s->import;
    if (s->pending.ready || s->import_in_doubt) {
        s->import_in_doubt &= s->pending.ready;
        asked->ok = error_fail(&asked->problem, ERR_BUSY, "an earlier change has yet to be saved; try again");
    } else {
        mutex_unlock(&s->lock);
        asked->ok = store_page(s, asked, &asked->problem);
        mutex_lock(&s->lock);
        s->import_in_doubt = s->save_fails = s->pending.ready;
    }
    s->import = NULL;
    pthread_cond_signal(&s->imported);
}

bool store_import_history(engine *e, history_import *asked) {
    store *s = CONTAINER_OF(e, store, base);
    mutex_lock(&s->lock);
    assert(!s->import);
    s->import = asked;
    pthread_cond_signal(&s->wake_sealer);
    while (s->import) mutex_wait(&s->lock, &s->imported);
    mutex_unlock(&s->lock);
    return asked->ok;
}
