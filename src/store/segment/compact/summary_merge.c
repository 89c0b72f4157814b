#include "store/segment/compact/summary_merge.h"

#include <stdlib.h>

#include "store/segment/compact/compact.h"
#include "store/segment/compact/full_scan.h"

/* A query inflates a whole level of a summary, so a file's size counts for much more than merging needs. */
#define WEIGHT_PER_BYTE 16
/* A rollup is small beside the rows that it stands for, so it is hardly compressed. */
#define WEIGHT_PER_ROLLUP_BYTE 4
/* The root, which has every source and name in full, is held as it is read, as keys, and as it is written. */
#define ROOT_COPIES 3

static void add_facts(segment_facts *all, const segment *input) {
    const segment_facts *next = &input->facts;
    all->rows += next->rows;
    all->min_ns = MIN(all->min_ns, next->min_ns);
    all->max_ns = MAX(all->max_ns, next->max_ns);
    all->end_seq = MAX(all->end_seq, next->end_seq);
    if (all->holds != SEGMENT_ROLLUP) return;
    all->exceptions += next->exceptions; /* It lists none, but a filter must know whether there are any. */
    all->last_covered = segment_is_rollup(input) ? next->last_covered : next->id;
}

static bool write_contents(digest *d, error *err) {
    return (d->draft.segment->signal == SIGNAL_METRICS ? digest_points : digest_records)(d, err);
}

static bool finish(digest *d, error *err) {
    segment_facts *facts = &d->draft.segment->facts;
    d->weight += ROOT_COPIES * d->draft.root.len;
    if (!draft_finish(&d->draft, err)) return false;
    facts->merge_bytes =
        (int64_t)d->weight + facts->bytes * (facts->holds == SEGMENT_ROLLUP ? WEIGHT_PER_ROLLUP_BYTE : WEIGHT_PER_BYTE);
    return true;
}

static bool write_digest(digest *d, segment_kind holds, segment *const *inputs, buffer *out, error *err) {
    const segment_facts *first = &inputs[0]->facts;
    segment_facts begun = {.project = first->project,
                           .holds = holds,
                           .min_ns = first->min_ns,
                           .first_seq = first->first_seq,
                           .apdex_ns = first->apdex_ns};
    if (!draft_begin(&d->draft, inputs[0]->signal, begun, out, err)) return false;
    for (size_t i = 0; i < d->count; i++) {
        if (!reader_select(&d->inputs[i], inputs[i], err)) return false;
    }
    if (!write_contents(d, err)) return false;
    d->reading = NULL;
    for (size_t i = 0; i < d->count; i++) add_facts(&d->draft.segment->facts, inputs[i]);
    return finish(d, err);
}

static bool remake(segment_writer *w, segment_kind holds, segment *const *inputs, size_t count, buffer *out,
                   error *err) {
    digest d = {.draft.writer = w, .inputs = calloc(count, sizeof *d.inputs), .count = count};
    if (!d.inputs) return error_no_memory(err);
    buffer_free(&w->scratch); /* A seal may have left it as large as all our memory. */
    full_scan whole;
    full_scan_init(&whole);
    for (size_t i = 0; i < count; i++) segment_reader_init(&d.inputs[i], &whole.scan, w->reader);
    bool ok = write_digest(&d, holds, inputs, out, err);
    for (size_t i = 0; i < count; i++) full_scan_finish(&d.inputs[i], ok || d.reading != &d.inputs[i], err);
    draft_free(&d.draft);
    free(d.inputs);
    return ok;
}

bool compact_merge_summaries(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err) {
    return remake(w, SEGMENT_SUMMARY_ONLY, inputs, count, out, err);
}

bool compact_import_history(segment_writer *w, project_id project, const history *page, buffer *out, error *err) {
    digest d = {.draft.writer = w, .page = page};
    segment_facts facts = {.project = project,
                           .holds = SEGMENT_SUMMARY_ONLY,
                           .rows = (int64_t)page->rows,
                           .min_ns = page->min_ns,
                           .max_ns = page->max_ns,
                           .apdex_ns = page->header.apdex_ns};
    bool ok = draft_begin(&d.draft, page->signal, facts, out, err) && write_contents(&d, err) && finish(&d, err);
    draft_free(&d.draft);
    return ok;
}

bool compact_roll_up(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err) {
    return remake(w, SEGMENT_ROLLUP, inputs, count, out, err);
}
