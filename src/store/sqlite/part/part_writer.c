#include "store/sqlite/part/part_writer.h"

#include <stdlib.h>

#include "store/sqlite/part/aggregate_summary.h"
#include "store/sqlite/part/bloom.h"
#include "store/sqlite/part/exception_list.h"
#include "store/sqlite/part/points.h"
#include "store/sqlite/part/record_rows.h"

/* Fewer and lighter rows than this are read as quickly as a summary or a sieve of them. */
#define SUMMARISED_ROWS_MIN 32
#define SUMMARISED_WEIGHT_MIN (16 * KIB)

struct part_writer {
    db *db;
    int64_t apdex_ns, next_id;
    ZSTD_CCtx *compressor;
    buffer packed;

    bool begun;
    part part;
    arena inputs; /* Stored parts that were added. */
    union {
        struct {
            record_encoder rows;
            aggregate_summary_builder aggregates;
            exception_encoder reports;
            buffer notable; /* The key of each trace with a failed span or a frustrated request. */
        };
        point_encoder points;
    };
};

static signal_kind signal_of(const part_writer *w) { return (signal_kind)w->part.partition.signal; }
static bool keeps_rows(const part_writer *w) { return w->part.partition.content != PART_SUMMARY; }

static void forget(part_writer *w) {
    if (w->begun && signal_of(w) == SIGNAL_METRICS) {
        point_encoder_free(&w->points);
    } else if (w->begun) {
        record_encoder_free(&w->rows);
        aggregate_summary_builder_free(&w->aggregates);
        exception_encoder_free(&w->reports);
        buffer_free(&w->notable);
    }
    arena_free(&w->inputs);
    w->begun = false;
}

bool part_writer_create(db *d, int64_t apdex_ns, part_writer **out, error *err) {
    part_writer *w = calloc(1, sizeof *w);
    if (!w) return error_no_memory(err);
    w->db = d;
    w->apdex_ns = apdex_ns;
    w->compressor = ZSTD_createCCtx();
    if (!(w->compressor || error_no_memory(err)) || !parts_next_id(d, &w->next_id, err)) {
        part_writer_destroy(w);
        return false;
    }
    *out = w;
    return true;
}

void part_writer_destroy(part_writer *w) {
    if (!w) return;
    forget(w);
    ZSTD_freeCCtx(w->compressor);
    buffer_free(&w->packed);
    free(w);
}

void part_writer_begin(part_writer *w, const partition_key *of) {
    forget(w);
    if (w->packed.failed) buffer_free(&w->packed);
    w->begun = true;
    w->part = (part){*of, .first_seq = INT64_MAX, .min_ns = INT64_MAX};
    if (of->signal == SIGNAL_METRICS) {
        point_encoder_init(&w->points);
        return;
    }
    record_encoder_init(&w->rows, signal_of(w));
    aggregate_summary_builder_init(&w->aggregates, signal_of(w), w->apdex_ns);
    exception_encoder_init(&w->reports, !keeps_rows(w));
    w->notable = (buffer){0};
}

static void cover(part *p, const part *more) {
    p->rows += more->rows;
    p->min_ns = MIN(p->min_ns, more->min_ns);
    p->max_ns = MAX(p->max_ns, more->max_ns);
    p->first_seq = MIN(p->first_seq, more->first_seq);
    p->end_seq = MAX(p->end_seq, more->end_seq);
}

static bool is_notable(const record *span, int64_t apdex_ns) {
    return span->failed || (span->kind == KIND_SERVER && span->duration_ns > (__int128)apdex_ns * APDEX_TOLERATED);
}

static void add_record(part_writer *w, const record *row, uint64_t seq) {
    aggregate_summary_builder_add(&w->aggregates, row);
    exception_encoder_add(&w->reports, row, signal_of(w));
    if (!keeps_rows(w)) return;
    record_encoder_add(&w->rows, row, seq);
    if (signal_of(w) == SIGNAL_SPANS && is_notable(row, w->apdex_ns)) {
        uint64_t key = part_bloom_trace_key(&row->trace);
        BUFFER_PUSH(&w->notable, key);
    }
}

void part_writer_add(part_writer *w, const void *row, uint64_t seq) {
    bool is_point = signal_of(w) == SIGNAL_METRICS;
    int64_t time_ns = is_point ? ((const point *)row)->time_ns : ((const record *)row)->time_ns;
    cover(&w->part,
          &(part){
              .rows = 1, .min_ns = time_ns, .max_ns = time_ns, .first_seq = (int64_t)seq, .end_seq = (int64_t)seq + 1});
    if (is_point) {
        point_encoder_add(&w->points, row, seq);
    } else {
        add_record(w, row, seq);
    }
}

static size_t weight_of_rows(const part_writer *w) {
    return signal_of(w) == SIGNAL_METRICS ? point_encoder_weight(&w->points) : record_encoder_weight(&w->rows);
}

bool part_writer_is_full(const part_writer *w, size_t max_weight) {
    return w->part.rows >= part_rows_max(signal_of(w)) || weight_of_rows(w) >= MIN(max_weight, PART_WEIGHT_MAX);
}

bool part_writer_copy(part_writer *w, const part *from, record_predicate *wants, void *context, error *err) {
    if (signal_of(w) == SIGNAL_METRICS) {
        point_cursor c;
        if (!point_cursor_open(&c, w->db, from->id, &w->inputs, err)) return false;
        while (point_cursor_next(&c)) part_writer_add(w, &c.row, c.series.facts[c.number].arrival);
        return point_cursor_ok(&c, err);
    }
    record_cursor c;
    if (!record_cursor_open(&c, w->db, from->id, signal_of(w), &w->inputs, err)) return false;
    while (record_cursor_next(&c)) {
        if (!wants || wants(context, &c.row)) part_writer_add(w, &c.row, c.seq);
    }
    return record_cursor_ok(&c, err);
}

static bool add_record_summary(part_writer *w, const part *summary, const aggregate_summary *aggregates, error *err) {
    exception_cursor reports;
    cover(&w->part, summary);
    if (!aggregate_summary_builder_add_summary(&w->aggregates, aggregates, err)) return false;
    if (!part_has(summary, BLOB_EXCEPTIONS)) return true;
    return exception_cursor_open(&reports, w->db, summary, &w->inputs, err) &&
           exception_encoder_add_stored(&w->reports, &reports, err);
}

bool part_writer_merge_summary(part_writer *w, const part *summary, bool *joined, error *err) {
    *joined = true;
    if (signal_of(w) == SIGNAL_METRICS) {
        series_list list;
        slice levels;
        cover(&w->part, summary);
        return downsample_summary_open(&list, &levels, w->db, summary, &w->inputs, err) &&
               point_encoder_add_summary(&w->points, &list, levels, err);
    }
    aggregate_summary aggregates;
    if (!aggregate_summary_open(&aggregates, w->db, summary, &w->inputs, err)) return false;
    *joined = signal_of(w) != SIGNAL_SPANS || aggregates.apdex_ns == w->apdex_ns;
    return !*joined || add_record_summary(w, summary, &aggregates, err);
}

bool part_writer_copy_summary(part_writer *w, const part *summary, error *err) {
    aggregate_summary aggregates;
    if (!aggregate_summary_open(&aggregates, w->db, summary, &w->inputs, err)) return false;
    w->aggregates.apdex_ns = aggregates.apdex_ns;
    return add_record_summary(w, summary, &aggregates, err);
}

bool part_writer_copy_history(part_writer *w, const history *page, error *err) {
    cover(&w->part, &(part){.rows = (int64_t)page->rows, .min_ns = page->min_ns, .max_ns = page->max_ns});
    w->aggregates.apdex_ns = page->header.apdex_ns;
    exception_encoder_add_history(&w->reports, page);
    return aggregate_summary_builder_add_history(&w->aggregates, page, err);
}

bool part_writer_add_downsample(part_writer *w, const history *page, const history_downsample *r, error *err) {
    cover(&w->part,
          &(part){.rows = (int64_t)history_downsample_points(r), .min_ns = r->first_ns, .max_ns = r->last_ns});
    return point_encoder_add_history(&w->points, page, r, err);
}

static bool store(part_writer *w, blob_kind kind, const buffer *const *sections, size_t count, error *err) {
    for (size_t i = 0; !keeps_rows(w) && i < count; i++) w->part.weight += (int64_t)sections[i]->len;
    return blob_compress(w->compressor, sections, count, &w->packed, err) &&
           blob_store(w->db, &w->part, kind, buffer_slice(&w->packed), err);
}

static bool store_points(part_writer *w, bool summarises, error *err) {
    const buffer *sections[POINT_SECTIONS];
    point_encoder_finish(&w->points);
    if (keeps_rows(w)) {
        point_encoder_rows(&w->points, sections);
        if (!store(w, BLOB_ROWS, sections, POINT_SECTIONS, err)) return false;
    }
    if (!summarises) return true;
    point_encoder_summary(&w->points, !keeps_rows(w), sections);
    return store(w, BLOB_SUMMARY, sections, DOWNSAMPLE_SECTIONS, err);
}

static bool store_records(part_writer *w, bool summarises, error *err) {
    const buffer *sections[RECORD_SECTIONS];
    if (keeps_rows(w)) {
        record_encoder_sections(&w->rows, sections);
        if (!store(w, BLOB_ROWS, sections, RECORD_SECTIONS, err)) return false;
    }
    if (summarises) {
        aggregate_summary_builder_finish(&w->aggregates, !keeps_rows(w), sections);
        if (!store(w, BLOB_SUMMARY, sections, AGGREGATE_SECTIONS, err)) return false;
    }
    if (summarises && keeps_rows(w) &&
        (!part_bloom_build(&w->rows.bloom_keys, &w->packed, err) ||
         !blob_store(w->db, &w->part, BLOB_BLOOM, buffer_slice(&w->packed), err)))
        return false;
    if (w->reports.max_ns) {
        w->part.exceptions_min_ns = w->reports.min_ns;
        w->part.exceptions_max_ns = w->reports.max_ns;
        exception_encoder_finish(&w->reports, sections);
        if (!store(w, BLOB_EXCEPTIONS, sections, EXCEPTION_LIST_SECTIONS, err)) return false;
    }
    sections[0] = &w->notable;
    return buffer_ok(&w->notable, err) && (w->notable.len == 0 || store(w, BLOB_NOTABLE_TRACES, sections, 1, err));
}

bool part_writer_end(part_writer *w, part *out, error *err) {
    part *p = &w->part;
    p->id = w->next_id++;
    if (!keeps_rows(w)) p->kinds |= PART_IS_MASKED;
    p->weight = keeps_rows(w) ? (int64_t)weight_of_rows(w) : 0;
    bool summarises = !keeps_rows(w) || p->rows >= SUMMARISED_ROWS_MIN || (size_t)p->weight >= SUMMARISED_WEIGHT_MIN;
    bool is_empty = p->max_ns == 0; /* A page of history may have exceptions and no rows. */
    bool ok = is_empty || ((signal_of(w) == SIGNAL_METRICS ? store_points : store_records)(w, summarises, err) &&
                           parts_insert(w->db, p, err));
    *out = *p;
    forget(w);
    return ok;
}
