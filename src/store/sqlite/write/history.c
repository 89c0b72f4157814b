/* A page of history becomes lasting summaries. That is one transaction, which the writer makes while the caller waits.
 */
#include <assert.h>

#include "store/sqlite/write/writer_internal.h"

static bool store_parts(sqlite_store *d, partition_key of, const history *page, error *err) {
    if (page->signal != SIGNAL_METRICS) {
        part_writer_begin(d->writer, &of);
        return part_writer_copy_history(d->writer, page, err) && depot_end_part(d, err);
    }
    for (size_t next = 0; next < page->downsample_count;) {
        of.name = page->downsamples[next].series->metric->name;
        part_writer_begin(d->writer, &of);
        for (size_t end = history_name_end(page, next); next < end; next++) {
            if (!part_writer_add_downsample(d->writer, page, &page->downsamples[next], err)) return false;
        }
        if (!depot_end_part(d, err)) return false;
    }
    return true;
}

static bool note_gap(sqlite_store *d, partition_key of, gap_cause kind, int64_t to_ns, error *err) {
    return to_ns == 0 || gaps_add(d->db, &(part){.partition = of, .max_ns = to_ns - 1}, kind, err);
}

static bool store_page(sqlite_store *d, const history_import *asked, error *err) {
    const history *page = asked->page;
    partition_key of = {.project = asked->project,
                        .signal = page->signal,
                        .day = history_day(page),
                        .content = PART_SUMMARY,
                        .name = SLICE("")};
    if (!disk_limit_check_min_free(&d->config, err)) return false;
    bool ok = depot_begin(d, err) && store_parts(d, of, page, err) &&
              note_gap(d, of, GAP_ROWS_REMOVED, page->gap_end_ns, err) &&
              note_gap(d, of, GAP_SUMMARIES_REMOVED, page->header.summaries_from_ns, err);
    ok = depot_end(d, ok, err);
    d->expiry_ns = 0;
    /* After a failure too: what the log has used may be all the room that there is. */
    if (!ok || d->log_bytes >= d->checkpoint_at) depot_checkpoint(d, !ok, &(error){0});
    return ok;
}

void depot_serve_import(sqlite_store *d) {
    history_import *asked = d->import;
    mutex_unlock(&d->lock);
    asked->ok = store_page(d, asked, &asked->problem);
    mutex_lock(&d->lock);
    d->import = NULL;
    pthread_cond_signal(&d->imported);
}

bool depot_import_history(engine *e, history_import *asked) {
    sqlite_store *d = CONTAINER_OF(e, sqlite_store, base);
    mutex_lock(&d->lock);
    assert(!d->import);
    d->import = asked;
    pthread_cond_signal(&d->wake);
    while (d->import) mutex_wait(&d->lock, &d->imported);
    mutex_unlock(&d->lock);
    return asked->ok;
}
