#include "store/segment/write/writer.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/heap.h"
#include "store/segment/index.h"
#include "store/segment/write/builder.h"
#include "store/segment/write/sort.h"

/* Days with fewer than this share of the rows join the next, so that stray times cannot make thousands of files. */
#define SEGMENTS_PER_PROJECT_MAX 32

struct segment_writer {
    segment_writer_options options;
    int64_t next_id;
    buffer scratch; /* It is kept between seals, because fresh memory costs a page fault for every 80 rows. */
};

segment_writer *segment_writer_create(segment_writer_options options) {
    segment_writer *w = calloc(1, sizeof *w);
    if (w) w->options = options;
    return w;
}

void segment_writer_destroy(segment_writer *w) {
    if (!w) return;
    buffer_free(&w->scratch);
    free(w);
}

int64_t segment_writer_apdex_ns(const segment_writer *w) { return w->options.apdex_ns; }

void segment_writer_set_next_id(segment_writer *w, int64_t id) { w->next_id = id; }

int64_t segment_writer_next_id(const segment_writer *w) { return w->next_id; }

void segment_writer_release_memory(segment_writer *w) { buffer_free(&w->scratch); }

segment *segment_writer_begin(segment_writer *w, signal_kind signal, segment_facts facts, buffer *segments) {
    facts.id = w->next_id++;
    facts.revision = SEGMENT_REVISION;
    if (!buffer_reserve(segments, sizeof(segment *))) return NULL;
    segment *made = segment_create(w->options.dir, signal, facts);
    if (made) BUFFER_PUSH(segments, made);
    return made;
}

static bool write_rows(segment_builder *b, error *err) {
    switch (b->segment->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return builder_write_records(b, err);
    case SIGNAL_METRICS: return builder_write_points(b, err);
    }
    UNREACHABLE();
}

/* Makes one segment of the rows that `b` has, which are sorted. */
static bool write_segment(segment_writer *w, segment_builder b, segment_facts facts, buffer *segments, error *err) {
    assert(b.count > 0);
    const batch *first = b.batches[b.rows[0].batch];
    facts.project = first->project;
    facts.rows = (int64_t)b.count;
    facts.min_ns = b.rows[0].time_ns;
    facts.max_ns = b.rows[b.count - 1].time_ns;
    facts.apdex_ns = first->signal == SIGNAL_SPANS ? w->options.apdex_ns : 0;
    assert(facts.min_ns <= facts.max_ns);
    b.segment = segment_writer_begin(w, first->signal, facts, segments);
    if (!b.segment) return error_no_memory(err);
    summary_writer_init(&b.summary, b.segment);
    bool ok = write_rows(&b, err) && builder_write_sources(&b, err) && summary_writer_save(&b.summary, err);
    summary_writer_free(&b.summary);
    return ok;
}

/* A segment keeps to one day where it can, so that backfilled rows expire apart from fresh ones. */
static bool write_days(segment_writer *w, segment_builder all, segment_facts facts, buffer *segments, error *err) {
    for (size_t start = 0, end; start < all.count; start = end) {
        end = MIN(start + all.count / SEGMENTS_PER_PROJECT_MAX, all.count - 1);
        int64_t last_day = all.rows[end].time_ns / DAY_NS;
        while (end < all.count && all.rows[end].time_ns / DAY_NS == last_day) end++;
        segment_builder day = all;
        day.rows += start;
        day.count = end - start;
        if (!write_segment(w, day, facts, segments, err)) return false;
    }
    return true;
}

/* Starts a builder that has no rows yet, and lends it enough of the writer's scratch memory for all of the batches. */
static bool start_builder(segment_writer *w, batch *const *batches, size_t count, segment_builder *out, error *err) {
    size_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        assert(batches[i]->signal == batches[0]->signal);
        rows += batches[i]->count;
    }
    assert(rows > 0 && rows <= SEGMENT_ROWS_MAX);
    buffer *scratch = &w->scratch;
    /* Growing the buffer would copy it, and make it larger than it need be. */
    if (scratch->capacity < rows * SEGMENT_SCRATCH_PER_ROW || scratch->failed) buffer_free(scratch);
    if (!buffer_reserve(scratch, rows * SEGMENT_SCRATCH_PER_ROW + (scratch->data ? 0 : rows)))
        return error_no_memory(err);
    heap_prefer_huge_pages_for(scratch->data, scratch->capacity);
    row_ref *refs = BUFFER_ITEMS(scratch, row_ref);
    *out = (segment_builder){
        .batches = batches, .rows = refs, .spare = refs + rows, .row_group_bytes = w->options.row_group_bytes};
    return true;
}

/* Replaces the builder's rows with those of one project, in order of time. */
static void select_project(segment_builder *b, size_t batch_count, int64_t project) {
    b->count = 0;
    for (uint32_t i = 0; i < batch_count; i++) {
        const batch *from = b->batches[i];
        for (uint32_t row = 0; from->project == project && row < from->count; row++)
            b->rows[b->count++] = (row_ref){.time_ns = batch_time_ns(from, row), .batch = i, .row = row};
    }
    sort_by_time(b->rows, b->spare, b->count);
}

/* Returns the lowest project of any batch that is above `after`, or INT64_MAX if there is none. */
static int64_t next_project(batch *const *batches, size_t count, int64_t after) {
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        if (batches[i]->project > after) next = MIN(next, batches[i]->project);
    }
    return next;
}

bool segment_write(segment_writer *w, batch *const *batches, size_t count, buffer *segments, error *err) {
    segment_builder all;
    if (!start_builder(w, batches, count, &all, err)) return false;
    const batch *last = batches[count - 1];
    segment_facts facts = {.first_seq = (int64_t)batches[0]->first_seq,
                           .end_seq = (int64_t)(last->first_seq + last->count)};
    for (int64_t project = next_project(batches, count, -1); project != INT64_MAX;
         project = next_project(batches, count, project)) {
        select_project(&all, count, project);
        if (!write_days(w, all, facts, segments, err)) return false;
    }
    return true;
}

bool segment_write_one(segment_writer *w, batch *const *batches, size_t count, segment_facts facts, buffer *segments,
                       error *err) {
    segment_builder all;
    if (!start_builder(w, batches, count, &all, err)) return false;
    for (size_t i = 0; i < count; i++) assert(batches[i]->project == batches[0]->project);
    select_project(&all, count, batches[0]->project);
    return write_segment(w, all, facts, segments, err);
}
