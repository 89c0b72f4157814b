#include "store/sqlite/part/part_writer.h"

#include <stdlib.h>

#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"

/* Fewer and lighter rows than this are read as quickly as a summary or a Bloom filter of them, so they get neither. */
#define SUMMARISED_ROWS_MIN 32
#define SUMMARISED_WEIGHT_MIN (16 * KIB)

struct part_writer {
    db *db;
    int64_t apdex_ns, next_id;
    ZSTD_CCtx *compressor;
    buffer blob; /* Each blob is built here in turn. */

    /* The rest is about the part that has begun. */
    bool has_begun;
    part part;
    arena inputs; /* It holds the stored parts that were added, which the encoders point into. */
    union {
        struct {
            record_encoder records;
            aggregate_summary_builder aggregates;
            exception_encoder exceptions;
            buffer notable_traces; /* It has the trace's key for each failed span and each frustrated request. */
        };
        point_encoder points;
    };
};

static signal_kind signal_of(const part_writer *w) { return (signal_kind)w->part.partition.signal; }
static bool has_points(const part_writer *w) { return signal_of(w) == SIGNAL_METRICS; }
static bool keeps_rows(const part_writer *w) { return w->part.partition.content != PART_SUMMARY; }

static void discard_part(part_writer *w) {
    if (!w->has_begun) return;
    if (has_points(w)) {
        point_encoder_free(&w->points);
    } else {
        record_encoder_free(&w->records);
        aggregate_summary_builder_free(&w->aggregates);
        exception_encoder_free(&w->exceptions);
        buffer_free(&w->notable_traces);
    }
    arena_free(&w->inputs);
    w->has_begun = false;
}

bool part_writer_create(db *d, int64_t apdex_ns, part_writer **out, error *err) {
    int64_t next_id;
    if (!blob_next_part_id(d, &next_id, err)) return false;
    part_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->db = d;
    w->apdex_ns = apdex_ns;
    w->next_id = next_id;
    w->compressor = ZSTD_createCCtx();
    if (!w->compressor) {
        free(w);
        return error_no_memory(err);
    }
    *out = w;
    return true;
}

void part_writer_destroy(part_writer *w) {
    if (!w) return;
    discard_part(w);
    ZSTD_freeCCtx(w->compressor);
    buffer_free(&w->blob);
    free(w);
}

void part_writer_begin(part_writer *w, const partition_key *partition) {
    assert(db_transaction_of(w->db) == DB_WRITE_TRANSACTION);
    discard_part(w);
    if (w->blob.failed) buffer_free(&w->blob);
    w->has_begun = true;
    w->part = (part){.partition = *partition, .first_seq = INT64_MAX, .min_ns = INT64_MAX};
    if (has_points(w)) {
        point_encoder_init(&w->points);
        return;
    }
    record_encoder_init(&w->records, signal_of(w));
    aggregate_summary_builder_init(&w->aggregates, signal_of(w), w->apdex_ns);
    exception_encoder_init(&w->exceptions, !keeps_rows(w));
    w->notable_traces = (buffer){0};
}

/* ---- Adding rows ---- */

/* Widens the counts and ranges of a part to include those of `more`. */
static void extend(part *p, const part *more) {
    p->rows += more->rows;
    p->min_ns = MIN(p->min_ns, more->min_ns);
    p->max_ns = MAX(p->max_ns, more->max_ns);
    p->first_seq = MIN(p->first_seq, more->first_seq);
    p->end_seq = MAX(p->end_seq, more->end_seq);
}

static void extend_by_row(part *p, int64_t time_ns, int64_t seq) {
    extend(p, &(part){.rows = 1, .min_ns = time_ns, .max_ns = time_ns, .first_seq = seq, .end_seq = seq + 1});
}

static bool is_notable(const record *span, int64_t apdex_ns) {
    return span->failed || (span->kind == KIND_SERVER && span->duration_ns > (__int128)apdex_ns * APDEX_TOLERATED);
}

void part_writer_add_record(part_writer *w, const record *row, uint64_t seq) {
    extend_by_row(&w->part, row->time_ns, (int64_t)seq);
    aggregate_summary_builder_add(&w->aggregates, row);
    exception_encoder_add(&w->exceptions, row, signal_of(w));
    if (!keeps_rows(w)) return;
    record_encoder_add(&w->records, row, seq);
    if (signal_of(w) == SIGNAL_SPANS && is_notable(row, w->apdex_ns)) {
        uint64_t key = index_trace_key(&row->trace);
        BUFFER_PUSH(&w->notable_traces, key);
    }
}

void part_writer_add_point(part_writer *w, const point *row, uint64_t seq) {
    extend_by_row(&w->part, row->time_ns, (int64_t)seq);
    point_encoder_add(&w->points, row, seq);
}

static size_t weight_of_rows(const part_writer *w) {
    return has_points(w) ? point_encoder_weight(&w->points) : record_encoder_weight(&w->records);
}

bool part_writer_is_full(const part_writer *w, size_t max_weight) {
    return w->part.rows >= part_rows_max(signal_of(w)) || weight_of_rows(w) >= MIN(max_weight, PART_WEIGHT_MAX);
}

static bool copy_points(part_writer *w, const part *from, error *err) {
    point_cursor c;
    if (!point_cursor_open(&c, w->db, from->id, &w->inputs, err)) return false;
    while (point_cursor_next(&c)) part_writer_add_point(w, &c.row, c.series.totals[c.number].arrival);
    return point_cursor_ok(&c, err);
}

bool part_writer_copy(part_writer *w, const part *from, record_predicate *wants, void *context, error *err) {
    assert(w->has_begun);
    if (has_points(w)) return copy_points(w, from, err);
    record_cursor c;
    if (!record_cursor_open(&c, w->db, from->id, signal_of(w), &w->inputs, err)) return false;
    while (record_cursor_next(&c)) {
        if (!wants || wants(context, &c.row)) part_writer_add_record(w, &c.row, c.seq);
    }
    return record_cursor_ok(&c, err);
}

/* ---- Adding summaries ---- */

static bool add_record_summary(part_writer *w, const part *summary, const aggregate_summary *aggregates, error *err) {
    extend(&w->part, summary);
    if (!aggregate_summary_builder_add_summary(&w->aggregates, aggregates, err)) return false;
    if (!part_has(summary, BLOB_EXCEPTIONS)) return true;
    exception_cursor exceptions;
    return exception_cursor_open(&exceptions, w->db, summary, &w->inputs, err) &&
           exception_encoder_add_stored(&w->exceptions, &exceptions, err);
}

static bool add_point_summary(part_writer *w, const part *summary, error *err) {
    series_list list;
    slice levels;
    extend(&w->part, summary);
    return downsample_summary_open(&list, &levels, w->db, summary, &w->inputs, err) &&
           point_encoder_add_summary(&w->points, &list, levels, err);
}

bool part_writer_merge_summary(part_writer *w, const part *summary, bool *merged, error *err) {
    assert(w->has_begun && !keeps_rows(w));
    *merged = true;
    if (has_points(w)) return add_point_summary(w, summary, err);
    aggregate_summary aggregates;
    if (!aggregate_summary_open(&aggregates, w->db, summary, &w->inputs, err)) return false;
    if (signal_of(w) == SIGNAL_SPANS && aggregates.apdex_ns != w->apdex_ns) {
        *merged = false;
        return true;
    }
    return add_record_summary(w, summary, &aggregates, err);
}

bool part_writer_copy_summary(part_writer *w, const part *summary, error *err) {
    assert(w->has_begun && !keeps_rows(w) && w->part.rows == 0);
    aggregate_summary aggregates;
    if (!aggregate_summary_open(&aggregates, w->db, summary, &w->inputs, err)) return false;
    w->aggregates.apdex_ns = aggregates.apdex_ns;
    return add_record_summary(w, summary, &aggregates, err);
}

bool part_writer_copy_history(part_writer *w, const history *page, error *err) {
    assert(w->has_begun && !keeps_rows(w) && !has_points(w) && w->part.rows == 0);
    extend(&w->part, &(part){.rows = (int64_t)page->rows, .min_ns = page->min_ns, .max_ns = page->max_ns});
    w->aggregates.apdex_ns = page->header.apdex_ns;
    exception_encoder_add_history(&w->exceptions, page);
    return aggregate_summary_builder_add_history(&w->aggregates, page, err);
}

bool part_writer_add_downsample(part_writer *w, const history *page, const history_downsample *added, error *err) {
    assert(w->has_begun && !keeps_rows(w) && has_points(w));
    int64_t points = (int64_t)history_downsample_points(added);
    extend(&w->part, &(part){.rows = points, .min_ns = added->first_ns, .max_ns = added->last_ns});
    return point_encoder_add_history(&w->points, page, added, err);
}

/* ---- Storing ---- */

static bool store_sections(part_writer *w, blob_kind kind, const buffer *const *sections, size_t count, error *err) {
    if (!keeps_rows(w)) {
        for (size_t i = 0; i < count; i++) w->part.weight += (int64_t)sections[i]->len;
    }
    bool scans_read_some = !has_points(w) && (kind == BLOB_ROWS || kind == BLOB_SUMMARY);
    blob_use use = scans_read_some ? BLOB_READ_BY_SECTION : BLOB_READ_WHOLE;
    return blob_compress(w->compressor, sections, count, use, &w->blob, err) &&
           blob_store(w->db, &w->part, kind, buffer_slice(&w->blob), err);
}

static bool wants_summary(const part_writer *w) {
    return !keeps_rows(w) || w->part.rows >= SUMMARISED_ROWS_MIN || (size_t)w->part.weight >= SUMMARISED_WEIGHT_MIN;
}

static bool store_points(part_writer *w, error *err) {
    const buffer *sections[POINT_SECTIONS];
    point_encoder_finish(&w->points);
    if (keeps_rows(w)) {
        point_encoder_rows(&w->points, sections);
        if (!store_sections(w, BLOB_ROWS, sections, POINT_SECTIONS, err)) return false;
    }
    if (!wants_summary(w)) return true;
    point_encoder_summary(&w->points, !keeps_rows(w), sections);
    return store_sections(w, BLOB_SUMMARY, sections, DOWNSAMPLE_SECTIONS, err);
}

static bool store_record_rows(part_writer *w, error *err) {
    const buffer *sections[RECORD_SECTIONS];
    record_encoder_sections(&w->records, sections);
    return store_sections(w, BLOB_ROWS, sections, COUNT(sections), err);
}

static bool store_aggregates(part_writer *w, error *err) {
    const buffer *sections[AGGREGATE_SECTIONS];
    aggregate_summary_builder_finish(&w->aggregates, !keeps_rows(w), sections);
    return store_sections(w, BLOB_SUMMARY, sections, COUNT(sections), err);
}

static bool store_bloom(part_writer *w, error *err) {
    return part_bloom_build(&w->records.bloom_keys, &w->blob, err) &&
           blob_store(w->db, &w->part, BLOB_BLOOM, buffer_slice(&w->blob), err);
}

static bool store_exceptions(part_writer *w, error *err) {
    if (w->exceptions.max_ns == 0) return true;
    w->part.exceptions_min_ns = w->exceptions.min_ns;
    w->part.exceptions_max_ns = w->exceptions.max_ns;
    const buffer *sections[EXCEPTION_LIST_SECTIONS];
    exception_encoder_finish(&w->exceptions, sections);
    return store_sections(w, BLOB_EXCEPTIONS, sections, COUNT(sections), err);
}

static bool store_notable_traces(part_writer *w, error *err) {
    const buffer *section = &w->notable_traces;
    if (!buffer_ok(section, err)) return false;
    if (section->len == 0) return true;
    return store_sections(w, BLOB_NOTABLE_TRACES, &section, 1, err);
}

static bool store_records(part_writer *w, error *err) {
    if (keeps_rows(w) && !store_record_rows(w, err)) return false;
    if (wants_summary(w)) {
        if (!store_aggregates(w, err)) return false;
        if (keeps_rows(w) && !store_bloom(w, err)) return false;
    }
    return store_exceptions(w, err) && store_notable_traces(w, err);
}

static bool store_part(part_writer *w, error *err) {
    if (keeps_rows(w)) {
        w->part.weight = (int64_t)weight_of_rows(w);
    } else {
        w->part.kinds |= PART_IS_MASKED;
    }
    bool ok = has_points(w) ? store_points(w, err) : store_records(w, err);
    return ok && parts_insert(w->db, &w->part, err);
}

bool part_writer_end(part_writer *w, part *out, error *err) {
    assert(w->has_begun);
    w->part.id = w->next_id++;
    /* The count of rows does not tell, since a page of history may have exceptions and no rows. */
    bool is_empty = w->part.max_ns == 0;
    bool ok = true;
    if (!is_empty) ok = store_part(w, err);
    *out = w->part;
    discard_part(w);
    return ok;
}
