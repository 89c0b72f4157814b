#include "store/clickhouse/scan_history.h"

#include "store/clickhouse/repair.h"
#include "store/summary/history_writer.h"

/* ---- What there is ---- */

static ch_history_extent *find(const ch_store *s, uint64_t project, uint64_t signal) {
    for (size_t i = 0; i < BUFFER_COUNT(&s->histories, ch_history_extent); i++) {
        ch_history_extent *known = &BUFFER_ITEMS(&s->histories, ch_history_extent)[i];
        if (known->project == project && known->signal == signal) return known;
    }
    return NULL;
}

ch_history_extent ch_find_history(const ch_store *s, project_id project, signal_kind signal) {
    const ch_history_extent *known = find(s, project, signal);
    return known ? *known : (ch_history_extent){0};
}

/* Extents only grow, so a survey that began before an import cannot undo it. */
static bool widen(ch_store *s, ch_history_extent more, error *err) {
    mutex_lock(&s->lock);
    ch_history_extent *known = find(s, more.project, more.signal);
    if (known) {
        known->end_day = MAX(known->end_day, more.end_day);
        known->gap_end_ns = MAX(known->gap_end_ns, more.gap_end_ns);
        known->summaries_from_ns = MAX(known->summaries_from_ns, more.summaries_from_ns);
    }
    bool ok = known || BUFFER_PUSH(&s->histories, more) || error_no_memory(err);
    s->histories.failed = false;
    mutex_unlock(&s->lock);
    return ok;
}

static bool take_extent(void *context, pb_reader *row, error *err) {
    ch_history_extent extent = {0};
    ch_copy(row, &extent, sizeof extent);
    return row->broken || widen(context, extent, err);
}

bool ch_survey_history(ch_store *s, ch_call patience, error *err) {
    ch_statement select = {0};
    ch_sql(&select,
           CH_SELECT "toUInt64(project), toUInt64(signal), toInt64(max(day) + 1), max(gap_end_ns), "
                     "max(summaries_from_ns) FROM %s%s GROUP BY project, signal",
           ch_tables[TABLE_HISTORY].name, s->link.all);
    patience.take = take_extent;
    patience.context = s;
    return ch_run(&s->link, &select, &patience, err);
}

/* ---- Importing ---- */

/* Appends the row of a piece that has been written, and frees the writer. */
static bool put_piece(const history_import *asked, uint64_t piece, history_writer *w, buffer *rows, error *err) {
    const history *page = asked->page;
    struct __attribute__((packed)) {
        uint32_t project, day;
        uint8_t signal;
        uint64_t piece, page;
        int64_t gap_end_ns, summaries_from_ns;
    } head = {.project = asked->project,
              .day = (uint32_t)history_day(page),
              .signal = (uint8_t)page->signal,
              .piece = piece,
              .page = asked->id,
              .gap_end_ns = page->gap_end_ns,
              .summaries_from_ns = page->header.summaries_from_ns};
    buffer definitions = {.account = asked->memory}, entries = {.account = asked->memory};
    for (size_t i = 0; i < page->key_count; i++) history_add_key(w, page->keys[i]);
    bool ok = history_writer_finish(w, page->header, &definitions, &entries, err);
    BUFFER_PUSH(rows, head);
    pb_write_bytes(rows, buffer_slice(&definitions));
    pb_write_bytes(rows, buffer_slice(&entries));
    buffer_free(&definitions);
    buffer_free(&entries);
    history_writer_free(w);
    return ok && buffer_ok(rows, err);
}

static bool put_pieces(const history_import *asked, buffer *rows, error *err) {
    const history *page = asked->page;
    history_writer w;
    if (page->cell_count) {
        history_writer_init(&w, page->signal, asked->memory);
        for (const history_cell *cell = page->cells; cell < page->cells + page->cell_count; cell++) {
            aggregate counted;
            slice encoded_sketch = history_cell_aggregate(page, cell, &counted);
            history_add_aggregate(&w, &cell->group_key, &counted, encoded_sketch);
        }
        if (!put_piece(asked, PIECE_OF_AGGREGATES, &w, rows, err)) return false;
    }
    if (page->report_count) {
        history_writer_init(&w, page->signal, asked->memory);
        for (size_t i = 0; i < page->report_count; i++) history_add_report(&w, &page->reports[i]);
        if (!put_piece(asked, PIECE_OF_REPORTS, &w, rows, err)) return false;
    }
    for (size_t next = 0; next < page->downsample_count;) {
        uint64_t piece = hash_bytes(page->downsamples[next].series->metric->name);
        history_writer_init(&w, page->signal, asked->memory);
        for (size_t end = history_name_end(page, next); next < end; next++)
            history_copy_downsample(&w, page, &page->downsamples[next]);
        if (!put_piece(asked, piece, &w, rows, err)) return false;
    }
    return true;
}

static bool compress(slice plain, buffer *out, error *err) {
    if (!buffer_reserve(out, ZSTD_compressBound(plain.len))) return buffer_ok(out, err);
    size_t size = ZSTD_compress(out->data, out->capacity, plain.ptr, plain.len, 1);
    if (ZSTD_isError(size)) return error_no_memory(err);
    out->len = size;
    return true;
}

/* The pieces share a shard and a partition, so they are one part: all are stored, or none. Readers take each piece of
 * a page once, so the insert needs no token, which a failed attempt could have used up. */
static bool insert(ch_store *s, const history_import *asked, slice packed, error *err) {
    const ch_table_definition *t = &ch_tables[TABLE_HISTORY];
    ch_statement statement = {0};
    ch_sql(&statement, "INSERT INTO %s%s (", t->name, s->link.all);
    ch_put_columns(&statement, t->sent, false);
    ch_sql(&statement, ") SELECT * FROM input('");
    ch_put_columns(&statement, t->sent, true);
    ch_sql(&statement, "')");
    buffer_printf(&statement.settings, CH_INSERT_SETTINGS "&insert_deduplication_token=history-%" PRIu64 "-%" PRId64,
                  asked->id, clock_wall_ns());
    ch_call call = ch_cancellable_call(asked->cancel);
    call.rows = packed;
    return ch_run(&s->link, &statement, &call, err);
}

bool ch_import_history(engine *e, history_import *asked) {
    ch_store *s = ch_store_of(e);
    const history *page = asked->page;
    error *err = &asked->problem;
    ch_history_extent extent = {.project = asked->project,
                                .signal = page->signal,
                                .end_day = history_day(page) + 1,
                                .gap_end_ns = page->gap_end_ns,
                                .summaries_from_ns = page->header.summaries_from_ns};
    buffer rows = {.account = asked->memory}, packed = {.account = asked->memory};
    /* An insert that fails may have been stored, so scans look for it either way. */
    asked->ok = put_pieces(asked, &rows, err) && compress(buffer_slice(&rows), &packed, err) && widen(s, extent, err) &&
                insert(s, asked, buffer_slice(&packed), err);
    buffer_free(&rows);
    buffer_free(&packed);
    return asked->ok;
}
