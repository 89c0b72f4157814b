#include "store/segment/compact/summary_merge.h"

#include <stdlib.h>

#include "store/segment/compact/compact.h"
#include "store/segment/compact/full_scan.h"

/* A query inflates a whole level of a summary, so a byte of the file counts for much more memory than merging needs. */
#define MEMORY_PER_BYTE 16
/* A rollup is small beside the rows that it stands for, so it is hardly compressed. */
#define MEMORY_PER_ROLLUP_BYTE 4
/* The root, which has every source and name in full, is held as it is read, as keys, and as it is written. */
#define ROOT_COPIES 3

static void add_facts(segment *result, const segment *input) {
    segment_facts *all = &result->facts;
    const segment_facts *next = &input->facts;
    assert(input->signal == result->signal && next->project == all->project);
    all->rows += next->rows;
    all->min_ns = MIN(all->min_ns, next->min_ns);
    all->max_ns = MAX(all->max_ns, next->max_ns);
    all->end_seq = MAX(all->end_seq, next->end_seq);
    if (!segment_is_rollup(result)) return;
    all->exceptions += next->exceptions; /* A rollup lists none, but a filter must know whether there are any. */
    all->last_covered = segment_is_rollup(input) ? next->last_covered : next->id;
}

static bool merge_contents(summary_merge *m, error *err) {
    switch (m->result->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return summary_merge_records(m, err);
    case SIGNAL_METRICS: return summary_merge_points(m, err);
    }
    UNREACHABLE();
}

static bool write_summary(summary_merge *m, segment *result, error *err) {
    if (!merge_contents(m, err)) return false;
    m->current = NULL;
    for (size_t i = 0; i < m->count; i++) add_facts(result, m->inputs[i]);
    size_t held_bytes = m->merge_bytes + ROOT_COPIES * summary_writer_root_bytes(&m->summary);
    if (!summary_writer_save(&m->summary, err)) return false;
    int64_t per_byte = segment_is_rollup(result) ? MEMORY_PER_ROLLUP_BYTE : MEMORY_PER_BYTE;
    result->facts.merge_bytes = (int64_t)held_bytes + result->facts.bytes * per_byte;
    return true;
}

/* `m` has its page, or its inputs and their readers. */
static bool make_segment(const compactor *c, summary_merge *m, signal_kind signal, segment_facts facts, buffer *out,
                         error *err) {
    segment *result = segment_writer_begin(c->writer, signal, facts, out);
    if (!result) return error_no_memory(err);
    assert(!segment_has_rows(result));
    m->result = result;
    m->memory_bytes = c->memory_bytes;
    summary_writer_init(&m->summary, result);
    bool ok = write_summary(m, result, err);
    summary_writer_free(&m->summary);
    return ok;
}

static bool open_inputs(summary_merge *m, const scan *everything, error *err) {
    for (size_t i = 0; i < m->count; i++) {
        m->readers[i] = segment_reader_create(everything);
        if (!m->readers[i]) return error_no_memory(err);
        if (!segment_reader_select(m->readers[i], m->inputs[i], err)) return false;
    }
    return true;
}

static bool merge_inputs(const compactor *c, segment_kind kind, segment *const *inputs, size_t count, buffer *out,
                         error *err) {
    assert(count > 0);
    summary_merge m = {.inputs = inputs, .readers = calloc(count, sizeof(segment_reader *)), .count = count};
    if (!m.readers) return error_no_memory(err);
    segment_writer_release_memory(c->writer); /* A seal may have left it with all our memory. */
    const segment_facts *first = &inputs[0]->facts;
    segment_facts facts = {.project = first->project,
                           .kind = kind,
                           .min_ns = first->min_ns,
                           .first_seq = first->first_seq,
                           .apdex_ns = first->apdex_ns};
    full_scan everything;
    bool ok =
        open_inputs(&m, full_scan_init(&everything), err) && make_segment(c, &m, inputs[0]->signal, facts, out, err);
    for (size_t i = 0; i < count && m.readers[i]; i++) {
        bool is_to_blame = !ok && m.readers[i] == m.current;
        if (is_to_blame) m.current = NULL;
        full_scan_finish(m.readers[i], !is_to_blame, err);
    }
    free(m.readers);
    return ok;
}

bool compact_merge_summaries(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err) {
    return merge_inputs(c, SEGMENT_SUMMARY_ONLY, inputs, count, out, err);
}

bool compact_roll_up(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err) {
    return merge_inputs(c, SEGMENT_ROLLUP, inputs, count, out, err);
}

bool compact_import_history(const compactor *c, project_id project, const history *page, buffer *out, error *err) {
    assert(!history_is_empty(page));
    segment_facts facts = {.project = project,
                           .kind = SEGMENT_SUMMARY_ONLY,
                           .rows = (int64_t)page->rows,
                           .min_ns = page->min_ns,
                           .max_ns = page->max_ns,
                           .apdex_ns = page->header.apdex_ns};
    return make_segment(c, &(summary_merge){.page = page}, page->signal, facts, out, err);
}
