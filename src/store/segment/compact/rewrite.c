/* Merging, keeping and salvaging rows are one thing: read rows whole, and write those that are wanted again. What comes
 * out is thus what a seal would have made of them. */
#include <stdlib.h>

#include "model/block/block_filter.h"
#include "store/retention.h"
#include "store/segment/compact/compact.h"
#include "store/segment/compact/full_scan.h"
#include "store/segment/compact/row_buffer.h"

/* Few traces are in the Bloom filter, so with these sizes others are very rarely kept by mistake. */
#define BLOOM_BITS_PER_ROW 8
#define BLOOM_BITS_MIN (512 * KIB)
#define BLOOM_HASHES 3

/* A Bloom filter of the ids of the traces to keep. */
typedef struct {
    uint64_t *bits;
    size_t bit_count;
    bool any;
    /* While it is filled, a span in this range counts if it failed, or is a request that took longer than this. */
    int64_t from_ns, to_ns, frustrated_ns;
} kept_traces;

typedef struct {
    full_scan everything;
    segment_reader *reader;
    const summary *summary; /* The reader's, which describes the segment that is being copied. */
    const series *series;   /* All of that segment's series. */
    row_buffer *rows;
    point_request points;
    const kept_traces *kept; /* Unless it is NULL, only spans of these traces are copied. */
    uint8_t least_severity;  /* Only logs of at least this are copied. */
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

static void keep_trace(kept_traces *kept, const trace_id *id) {
    for (uint64_t which = 0; which < BLOOM_HASHES; which++) {
        size_t bit = bit_of(kept, id, which);
        kept->bits[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    kept->any = true;
}

static bool keep_traces_of(void *context, column_block *b, error *err) {
    kept_traces *kept = context;
    row_selection rows = selection_of_all(b->rows);
    if (!block_filter_times(b, kept->from_ns, kept->to_ns, &rows, err) ||
        !block_load(b, BLOCK_TRACE | BLOCK_FAILED | BLOCK_KIND | BLOCK_DURATION, err))
        return false;
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[i];
        if (b->failed[row] || (b->kind[row] == KIND_SERVER && b->duration_ns[row] > kept->frustrated_ns))
            keep_trace(kept, &b->trace[row]);
    }
    return true;
}

static bool copy_records(const copier *c, column_block *b, error *err) {
    if (!block_load(b, BLOCK_SEQ, err) || !block_open_records(b, BLOCK_ALL_FIELDS, ATTRIBUTES_ALL, err)) return false;
    row_buffer_leave_room(c->rows, b->memory->size);
    for (size_t i = 0; i < b->rows; i++) {
        if (c->kept && !is_kept(c->kept, &b->trace[i])) continue;
        if (c->least_severity && b->severity[i] < c->least_severity) continue;
        const record *row = block_record(b, i);
        if (!row) return error_no_memory(err);
        if (!row_buffer_add_record(c->rows, row, b->seq[i], err)) return false;
    }
    return true;
}

static bool copy_point(point_request *self, point *p, size_t series_number, error *err) {
    const copier *c = CONTAINER_OF(self, copier, points);
    if (series_number >= c->summary->series_count) return segment_unknown_series(err);
    p->series = &c->series[series_number];
    return row_buffer_add_point(c->rows, p, err);
}

/* If this succeeds, the copier must be finished. */
static bool copier_start(copier *c, const compactor *with, segment_kind kind, buffer *out, error *err) {
    *c = (copier){.points = {.columns = COLUMNS_ALL, .visit = copy_point}};
    c->reader = segment_reader_create(full_scan_init(&c->everything));
    if (!c->reader) return error_no_memory(err);
    c->summary = segment_reader_summary(c->reader);
    c->rows = row_buffer_create(with, kind, out);
    if (!c->rows) return segment_reader_finish(c->reader, error_no_memory(err), err);
    return true;
}

static bool copier_finish(copier *c, bool ok, error *err) {
    ok = row_buffer_finish(c->rows, ok, err); /* This comes first, since rows may point into the reader. */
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

/* Copies a row group of the segment that is open. All its columns are read before any row is copied, so damage leaves
 * all of it out. */
static bool copy_row_group(copier *c, const segment *from, const parquet_footer *footer, size_t group, error *err) {
    const parquet_group *rows = &footer->groups[group];
    column_block *b;
    switch (from->signal) {
    case SIGNAL_SPANS:
    case SIGNAL_LOGS: return segment_open_block(c->reader, group, &b, err) && copy_records(c, b, err);
    case SIGNAL_METRICS:
        return segment_read_points(c->reader, &c->points, rows->first_row, rows->first_row + rows->rows, 0, INT64_MAX,
                                   err);
    }
    UNREACHABLE();
}

static bool copy_rows(copier *c, const segment *from, error *err) {
    const parquet_footer *footer;
    if (!segment_open_rows(c->reader, &footer, err)) return false;
    for (size_t group = 0; group < footer->group_count; group++) {
        if (!copy_row_group(c, from, footer, group, err)) return false;
    }
    return true;
}

static bool copy_all(copier *c, const segment *from, error *err) {
    return open_by_tables(c, from, err) && copy_rows(c, from, err);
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

/* Adds to `kept` the traces that have a failed or frustrated span in the segment. */
static bool find_kept_traces(segment_reader *r, const segment *in, kept_traces *kept, error *err) {
    block_set blocks;
    return segment_reader_select(r, in, err) && segment_reader_open_summary(r, err) &&
           prune_blocks(r, kept->from_ns, kept->to_ns, &blocks, err) &&
           segment_read_blocks(r, &blocks, keep_traces_of, kept, err);
}

static bool keep_spans(const compactor *c, const segment *from, segment *const *neighbours, size_t count, buffer *out,
                       error *err) {
    copier copy;
    if (!copier_start(&copy, c, SEGMENT_KEPT, out, err)) return false;
    size_t words = MAX((size_t)from->facts.rows * BLOOM_BITS_PER_ROW, BLOOM_BITS_MIN) / 64;
    kept_traces kept = {.bits = calloc(words, sizeof *kept.bits),
                        .bit_count = words * 64,
                        .from_ns = from->facts.min_ns - RETENTION_KEEP_REACH_NS,
                        .to_ns = MIN(from->facts.max_ns, INT64_MAX - RETENTION_KEEP_REACH_NS) + RETENTION_KEEP_REACH_NS,
                        .frustrated_ns =
                            MIN(segment_writer_apdex_ns(c->writer), INT64_MAX / APDEX_TOLERATED) * APDEX_TOLERATED};
    if (!kept.bits) return copier_finish(&copy, error_no_memory(err), err);

    bool ok = find_kept_traces(copy.reader, from, &kept, err);
    for (size_t i = 0; ok && i < count; i++) ok = find_kept_traces(copy.reader, neighbours[i], &kept, err);

    copy.kept = &kept;
    if (ok && kept.any) ok = copy_all(&copy, from, err);
    free(kept.bits);
    return copier_finish(&copy, ok, err);
}

static bool keep_logs(const compactor *c, const segment *from, buffer *out, error *err) {
    copier copy;
    if (!copier_start(&copy, c, SEGMENT_KEPT, out, err)) return false;
    copy.least_severity = RETENTION_KEEP_SEVERITY;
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

/* Copies the row groups that are sound, and takes their rows off `*lost`. */
static bool salvage_row_groups(copier *c, const segment *from, int64_t *lost, error *err) {
    const parquet_footer *footer;
    if (!open_by_summary(c, err) || !segment_open_rows(c->reader, &footer, err))
        return err->kind == ERR_CORRUPT; /* Then all the rows are lost. */
    for (size_t group = 0; group < footer->group_count; group++) {
        if (copy_row_group(c, from, footer, group, err)) {
            *lost -= (int64_t)footer->groups[group].rows;
        } else if (err->kind != ERR_CORRUPT) {
            return false;
        }
    }
    return true;
}

static bool salvage(copier *c, const segment *from, int64_t *lost, error *err) {
    *lost = from->facts.rows;
    atomic_store(&from->health->sound_at_ns, 0); /* A disk can go bad without changing a file's times. */
    if (open_by_tables(c, from, err)) {
        *lost = 0;
        return copy_rows(c, from, err);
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
