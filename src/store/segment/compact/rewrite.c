/* Merging, keeping and salvaging are one thing: read rows whole, and seal those that are wanted again. What comes out
 * is thus what a seal would have made of them. */
#include <stdlib.h>

#include "store/segment/compact/compact.h"
#include "store/segment/compact/full_scan.h"
#include "store/segment/compact/row_buffer.h"
#include "store/segment/read/checksums.h"

/* With three bits for each of the few traces that are marked, others are kept by mistake very rarely. */
#define MARKS_PER_ROW 8
#define MARKS_MIN (512 * KIB)

/* A Bloom filter of trace ids. */
typedef struct {
    record_request request;
    uint64_t *bits;
    size_t size; /* In bits. */
    bool any;
} trace_marks;

typedef struct {
    full_scan whole;
    segment_reader reader;
    restock *stock;
    record_request records;
    point_request points;
    const series *series;     /* All of the segment's. */
    const trace_marks *marks; /* Unless it is NULL, only spans of these traces are wanted. */
} copier;

static size_t mark_place(const trace_marks *m, const trace_id *id, uint64_t which) {
    return hash_seeded(SLICE_OF_OBJECT(*id), which) % m->size;
}

static bool is_marked(const trace_marks *m, const trace_id *id) {
    for (uint64_t which = 0; which < 3; which++) {
        size_t place = mark_place(m, id, which);
        if (!(m->bits[place / 64] >> place % 64 & 1)) return false;
    }
    return true;
}

static bool mark(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)seq, (void)number, (void)err;
    trace_marks *m = CONTAINER_OF(self, trace_marks, request);
    for (uint64_t which = 0; which < 3; which++) {
        size_t place = mark_place(m, &row->trace, which);
        m->bits[place / 64] |= UINT64_C(1) << place % 64;
    }
    return m->any = true;
}

static bool copy_record(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)number;
    copier *c = CONTAINER_OF(self, copier, records);
    return (c->marks && !is_marked(c->marks, &row->trace)) || restock_add_record(c->stock, row, seq, err);
}

static bool copy_point(point_request *self, point *p, size_t series_number, size_t number, error *err) {
    (void)number;
    const copier *c = CONTAINER_OF(self, copier, points);
    if (series_number >= c->reader.summary.series_count) return unknown_series(err);
    p->series = &c->series[series_number];
    return restock_add_point(c->stock, p, err);
}

/* Finish it even if it fails. */
static bool copier_start(copier *c, segment_writer *w, segment_kind holds, buffer *out) {
    *c = (copier){.stock = restock_create(w, holds, out),
                  .records = {COLUMNS_ALL, true, .visit = copy_record},
                  .points.visit = copy_point};
    segment_reader_init(&c->reader, full_scan_init(&c->whole), w->reader);
    return c->stock != NULL;
}

static bool copier_finish(copier *c, bool ok, error *err) {
    ok = restock_finish(c->stock, ok, err); /* First, since rows may point into the reader. */
    buffer_free(&c->records.condition);
    return full_scan_finish(&c->reader, ok, err);
}

static bool open_by_tables(copier *c, const segment *from, error *err) {
    c->stock->from = from;
    return reader_select(&c->reader, from, err) && read_tables(&c->reader, &c->stock->lasting, &c->series, err);
}

static bool open_by_summary(copier *c, error *err) {
    segment_reader *r = &c->reader;
    if (!reader_need_summary(r, err)) return false;
    series *all = ARENA_ARRAY(&r->memory, series, r->summary.series_count);
    if (!all) return error_no_memory(err);
    for (const summary_family *f = r->summary.families; f < r->summary.families + r->summary.family_count; f++) {
        family_members members;
        if (!read_family(r, f, &r->memory, &members, err)) return false;
        memcpy(all + f->first_series, members.series, f->series_count * sizeof *all);
    }
    c->series = all;
    return true;
}

static bool copy_rows(copier *c, size_t first, size_t end, error *err) {
    segment_reader *r = &c->reader;
    if (r->segment->signal != SIGNAL_METRICS) return read_records(r, &c->records, first, end, err);
    c->points.columns = r->summary.columns;
    return read_points(r, &c->points, first, end, 0, INT64_MAX, "", err);
}

static bool copy_all(copier *c, const segment *from, error *err) {
    return open_by_tables(c, from, err) && copy_rows(c, 0, (size_t)from->facts.rows, err);
}

bool compact_merge_rows(segment_writer *w, segment *const *inputs, size_t count, buffer *out, error *err) {
    copier c;
    bool ok = copier_start(&c, w, (segment_kind)inputs[0]->facts.holds, out);
    for (size_t i = 0; ok && i < count; i++) ok = copy_all(&c, inputs[i], err);
    return copier_finish(&c, ok, err);
}

static bool mark_traces(segment_reader *r, const segment *in, const segment_facts *near, int64_t apdex_ns,
                        trace_marks *m, error *err) {
    int64_t from_ns = near->min_ns - RETENTION_KEEP_REACH_NS,
            to_ns = MIN(near->max_ns, INT64_MAX - RETENTION_KEEP_REACH_NS) + RETENTION_KEEP_REACH_NS;
    block_set blocks;
    if (!reader_select(r, in, err) || !reader_need_summary(r, err) || !prune_blocks(r, from_ns, to_ns, &blocks, err))
        return false;
    record_request_narrow(r, &m->request, from_ns, to_ns);
    buffer_printf(&m->request.condition, " AND (failed OR (kind = %d AND duration_ns > %lld))", KIND_SERVER,
                  (long long)MIN(apdex_ns, INT64_MAX / APDEX_TOLERATED) * APDEX_TOLERATED);
    return read_record_blocks(r, &m->request, &blocks, err);
}

static bool keep_traces(copier *c, const segment *from, segment *const *neighbours, size_t count, error *err) {
    int64_t apdex_ns = c->stock->writer->apdex_ns;
    size_t words = MAX((size_t)from->facts.rows * MARKS_PER_ROW, MARKS_MIN) / 64;
    trace_marks m = {{COLUMN(TRACE), .visit = mark}, calloc(words, sizeof *m.bits), words * 64};
    bool ok = (m.bits || error_no_memory(err)) && mark_traces(&c->reader, from, &from->facts, apdex_ns, &m, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = mark_traces(&c->reader, neighbours[i], &from->facts, apdex_ns, &m, err);
    buffer_free(&m.request.condition);
    c->marks = &m;
    ok = ok && (!m.any || copy_all(c, from, err));
    c->marks = NULL;
    free(m.bits);
    return ok;
}

static bool keep_errors(copier *c, const segment *from, error *err) {
    buffer_printf(&c->records.condition, " AND severity_number >= %d", SEVERITY_ERROR);
    return copy_all(c, from, err);
}

bool compact_keep_rows(segment_writer *w, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err) {
    if (from->signal == SIGNAL_METRICS) return true;
    copier c;
    bool ok =
        copier_start(&c, w, SEGMENT_KEPT, out) &&
        (from->signal == SIGNAL_LOGS ? keep_errors(&c, from, err) : keep_traces(&c, from, neighbours, count, err));
    return copier_finish(&c, ok, err);
}

/* A row group is verified before any of its rows is read, so each is copied whole or not at all. */
static bool salvage_groups(copier *c, int64_t *lost, error *err) {
    if (!open_by_summary(c, err)) return err->kind == ERR_CORRUPT;
    slice list = c->reader.summary.row_groups;
    row_group group = {0};
    for (pb_reader groups = pb_open(list); row_group_next(&groups, &group) && group.rows;) {
        size_t end = group.first_row + group.rows;
        if (!checksums_verify_rows(c->reader.segment, list, group.first_row, end, err)) {
            if (err->kind != ERR_CORRUPT) return false;
        } else if (copy_rows(c, group.first_row, end, err)) {
            *lost -= (int64_t)group.rows;
        } else {
            return false;
        }
    }
    return true;
}

static bool salvage(copier *c, const segment *from, int64_t *lost, error *err) {
    *lost = from->facts.rows;
    atomic_store(&from->trust->sound_at_ns, 0); /* A disk can go bad without changing a file's times. */
    if (!open_by_tables(c, from, err)) return err->kind == ERR_CORRUPT && salvage_groups(c, lost, err);
    *lost = 0;
    return copy_rows(c, 0, (size_t)from->facts.rows, err);
}

bool compact_salvage(segment_writer *w, const segment *from, int64_t *lost, buffer *out, error *err) {
    copier c;
    bool ok = copier_start(&c, w, (segment_kind)from->facts.holds, out) && salvage(&c, from, lost, err);
    return copier_finish(&c, ok, err);
}
