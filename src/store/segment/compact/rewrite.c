/* Merging, keeping and salvaging rows are one thing: read rows whole, and write those that are wanted again. What comes
 * out is thus what a seal would have made of them. */
#include <stdlib.h>

#include "store/retention.h"
#include "store/segment/compact/compact.h"
#include "store/segment/compact/full_scan.h"
#include "store/segment/compact/row_buffer.h"
#include "store/segment/read/checksums.h"

/* Few traces are in the Bloom filter, so with these sizes others are very rarely kept by mistake. */
#define BLOOM_BITS_PER_ROW 8
#define BLOOM_BITS_MIN (512 * KIB)
#define BLOOM_HASHES 3

/* A Bloom filter of the ids of the traces to keep, with the request that fills it. */
typedef struct {
    record_request request;
    uint64_t *bits;
    size_t bit_count;
    bool any;
} kept_traces;

typedef struct {
    full_scan everything;
    segment_reader *reader;
    const summary *summary; /* The reader's, which describes the segment that is being copied. */
    const series *series;   /* All of that segment's series. */
    row_buffer *rows;
    record_request records;
    point_request points;
    const kept_traces *kept; /* Unless it is NULL, only spans of these traces are copied. */
} copier;

static size_t bit_of(const kept_traces *kept, const trace_id *id, uint64_t which) {
    return hash_seeded(SLICE_OF_OBJECT(*id), which) % kept->bit_count;
}

static bool is_kept(const kept_traces *kept, const trace_id *id) {
    for (uint64_t which = 0; which < BLOOM_HASHES; which++) {
        size_t bit = bit_of(kept, id, which);
        if (!(kept->bits[bit / 64] >> bit % 64 & 1)) return false;
    }
    return true;
}

static bool keep_trace_of(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)seq;
    (void)number;
    (void)err;
    kept_traces *kept = CONTAINER_OF(self, kept_traces, request);
    for (uint64_t which = 0; which < BLOOM_HASHES; which++) {
        size_t bit = bit_of(kept, &row->trace, which);
        kept->bits[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    kept->any = true;
    return true;
}

static bool copy_record(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)number;
    copier *c = CONTAINER_OF(self, copier, records);
    if (c->kept && !is_kept(c->kept, &row->trace)) return true;
    return row_buffer_add_record(c->rows, row, seq, err);
}

static bool copy_point(point_request *self, point *p, size_t series_number, size_t number, error *err) {
    (void)number;
    const copier *c = CONTAINER_OF(self, copier, points);
    if (series_number >= c->summary->series_count) return segment_unknown_series(err);
    p->series = &c->series[series_number];
    return row_buffer_add_point(c->rows, p, err);
}

/* If this succeeds, the copier must be finished. */
static bool copier_start(copier *c, const compactor *with, segment_kind kind, buffer *out, error *err) {
    *c = (copier){.records = {.columns = COLUMNS_ALL, .all_attributes = true, .visit = copy_record},
                  .points.visit = copy_point};
    c->reader = segment_reader_create(full_scan_init(&c->everything), with->reader);
    if (!c->reader) return error_no_memory(err);
    c->summary = segment_reader_summary(c->reader);
    c->rows = row_buffer_create(with, kind, out);
    if (!c->rows) return segment_reader_finish(c->reader, error_no_memory(err), err);
    return true;
}

static bool copier_finish(copier *c, bool ok, error *err) {
    ok = row_buffer_finish(c->rows, ok, err); /* This comes first, since rows may point into the reader. */
    buffer_free(&c->records.condition);
    return full_scan_finish(c->reader, ok, err);
}

static bool open_by_tables(copier *c, const segment *from, error *err) {
    row_buffer_set_origin(c->rows, from);
    return segment_reader_select(c->reader, from, err) &&
           segment_read_tables(c->reader, row_buffer_lasting_memory(c->rows), &c->series, err);
}

/* The alternative for a segment that open_by_tables has selected, and found damaged. */
static bool open_by_summary(copier *c, error *err) {
    if (!segment_reader_open_summary(c->reader, err)) return false;
    const summary *s = c->summary;
    arena *memory = segment_reader_memory(c->reader);
    series *all = ARENA_ARRAY(memory, series, s->series_count);
    if (!all) return error_no_memory(err);
    for (const summary_family *f = s->families; f < s->families + s->family_count; f++) {
        family_members members;
        if (!segment_read_family(c->reader, f, memory, &members, err)) return false;
        memcpy(all + f->first_series, members.series, f->series_count * sizeof *all);
    }
    c->series = all;
    return true;
}

/* Copies some rows of the segment that is open. */
static bool copy_rows(copier *c, const segment *from, size_t first, size_t end, error *err) {
    switch (from->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return segment_read_records(c->reader, &c->records, first, end, err);
    case SIGNAL_METRICS:
        c->points.columns = c->summary->columns;
        return segment_read_points(c->reader, &c->points, first, end, 0, INT64_MAX, "", err);
    }
    UNREACHABLE();
}

static bool copy_all(copier *c, const segment *from, error *err) {
    return open_by_tables(c, from, err) && copy_rows(c, from, 0, (size_t)from->facts.rows, err);
}

bool compact_merge_rows(const compactor *c, segment *const *inputs, size_t count, buffer *out, error *err) {
    assert(count > 0);
    for (size_t i = 1; i < count; i++) {
        assert(inputs[i]->signal == inputs[0]->signal && inputs[i]->facts.project == inputs[0]->facts.project);
        assert(inputs[i]->facts.kind == inputs[0]->facts.kind);
    }
    copier copy;
    if (!copier_start(&copy, c, (segment_kind)inputs[0]->facts.kind, out, err)) return false;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) ok = copy_all(&copy, inputs[i], err);
    return copier_finish(&copy, ok, err);
}

/* Adds to `kept` the traces that have a failed or frustrated span in `in`, around the time of the segment `near`. */
static bool find_kept_traces(segment_reader *r, const segment *in, const segment *near, int64_t apdex_ns,
                             kept_traces *kept, error *err) {
    int64_t from_ns = near->facts.min_ns - RETENTION_KEEP_REACH_NS;
    int64_t to_ns = MIN(near->facts.max_ns, INT64_MAX - RETENTION_KEEP_REACH_NS) + RETENTION_KEEP_REACH_NS;
    if (!segment_reader_select(r, in, err) || !segment_reader_open_summary(r, err)) return false;
    block_set blocks;
    if (!prune_blocks(r, from_ns, to_ns, &blocks, err)) return false;
    record_request_narrow(r, &kept->request, from_ns, to_ns);
    buffer_printf(&kept->request.condition, " AND (failed OR (kind = %d AND duration_ns > %lld))", KIND_SERVER,
                  (long long)MIN(apdex_ns, INT64_MAX / APDEX_TOLERATED) * APDEX_TOLERATED);
    return segment_read_blocks(r, &kept->request, &blocks, err);
}

static bool keep_spans(const compactor *c, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err) {
    copier copy;
    if (!copier_start(&copy, c, SEGMENT_KEPT, out, err)) return false;
    size_t words = MAX((size_t)from->facts.rows * BLOOM_BITS_PER_ROW, BLOOM_BITS_MIN) / 64;
    kept_traces kept = {.request = {.columns = COLUMN(TRACE), .visit = keep_trace_of},
                        .bits = calloc(words, sizeof *kept.bits),
                        .bit_count = words * 64};
    if (!kept.bits) return copier_finish(&copy, error_no_memory(err), err);

    int64_t apdex_ns = segment_writer_apdex_ns(c->writer);
    bool ok = find_kept_traces(copy.reader, from, from, apdex_ns, &kept, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = find_kept_traces(copy.reader, neighbours[i], from, apdex_ns, &kept, err);
    buffer_free(&kept.request.condition);

    copy.kept = &kept;
    if (ok && kept.any) ok = copy_all(&copy, from, err);
    free(kept.bits);
    return copier_finish(&copy, ok, err);
}

static bool keep_logs(const compactor *c, const segment *from, buffer *out, error *err) {
    copier copy;
    if (!copier_start(&copy, c, SEGMENT_KEPT, out, err)) return false;
    buffer_printf(&copy.records.condition, " AND severity_number >= %d", RETENTION_KEEP_SEVERITY);
    bool ok = copy_all(&copy, from, err);
    return copier_finish(&copy, ok, err);
}

bool compact_keep_rows(const compactor *c, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err) {
    switch (from->signal) {
    case SIGNAL_SPANS: return keep_spans(c, from, neighbours, count, out, err);
    case SIGNAL_LOGS: return keep_logs(c, from, out, err);
    case SIGNAL_METRICS: return true;
    }
    UNREACHABLE();
}

/* Copies the row groups that are sound, and takes their rows off `*lost`. A row group is verified before any of its
 * rows is read, so each is copied whole or not at all. */
static bool salvage_row_groups(copier *c, const segment *from, int64_t *lost, error *err) {
    if (!open_by_summary(c, err)) return err->kind == ERR_CORRUPT; /* Then all the rows are lost. */
    slice list = c->summary->row_groups;
    row_group entry = {0};
    for (pb_reader entries = pb_open(list); row_group_next(&entries, &entry) && entry.rows;) {
        size_t end = entry.first_row + entry.rows;
        if (!checksums_verify_rows(from, list, entry.first_row, end, err)) {
            if (err->kind == ERR_CORRUPT) continue;
            return false;
        }
        if (!copy_rows(c, from, entry.first_row, end, err)) return false;
        *lost -= (int64_t)entry.rows;
    }
    return true;
}

static bool salvage(copier *c, const segment *from, int64_t *lost, error *err) {
    *lost = from->facts.rows;
    atomic_store(&from->health->sound_at_ns, 0); /* A disk can go bad without changing a file's times. */
    if (open_by_tables(c, from, err)) {
        *lost = 0;
        return copy_rows(c, from, 0, (size_t)from->facts.rows, err);
    }
    if (err->kind != ERR_CORRUPT) return false;
    return salvage_row_groups(c, from, lost, err);
}

bool compact_salvage(const compactor *c, const segment *from, int64_t *lost, buffer *out, error *err) {
    copier copy;
    if (!copier_start(&copy, c, (segment_kind)from->facts.kind, out, err)) return false;
    bool ok = salvage(&copy, from, lost, err);
    return copier_finish(&copy, ok, err);
}
