#include "store/clickhouse/write/history_import.h"

#include <zstd.h>

#include "store/clickhouse/write/repair.h"
#include "store/summary/history_writer.h"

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
        if (!put_piece(asked, CH_PIECE_OF_AGGREGATES, &w, rows, err)) return false;
    }
    if (page->report_count) {
        history_writer_init(&w, page->signal, asked->memory);
        for (size_t i = 0; i < page->report_count; i++) history_add_report(&w, &page->reports[i]);
        if (!put_piece(asked, CH_PIECE_OF_REPORTS, &w, rows, err)) return false;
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
 * a page once, so each attempt gets a deduplication token of its own: a failed one could have used up another. */
static bool insert(ch_link *link, const history_import *asked, slice compressed, error *err) {
    const ch_table_definition *t = &ch_tables[CH_TABLE_HISTORY];
    ch_statement statement = {0};
    ch_sql(&statement, "INSERT INTO %s%s (", t->name, link->all);
    ch_put_columns(&statement, t->insert_columns, false);
    ch_sql(&statement, ") SELECT * FROM input('");
    ch_put_columns(&statement, t->insert_columns, true);
    ch_sql(&statement, "')");
    buffer_printf(&statement.settings, CH_INSERT_SETTINGS "&insert_deduplication_token=history-%" PRIu64 "-%" PRId64,
                  asked->id, clock_wall_ns());
    ch_call call = ch_cancellable_call(asked->cancel);
    call.rows = compressed;
    return ch_run(link, &statement, &call, err);
}

bool ch_history_import(ch_link *link, ch_inventory *inventory, history_import *asked) {
    const history *page = asked->page;
    error *err = &asked->problem;
    ch_history_extent extent = {.end_day = history_day(page) + 1,
                                .gap_end_ns = page->gap_end_ns,
                                .summaries_from_ns = page->header.summaries_from_ns};
    buffer rows = {.account = asked->memory}, compressed = {.account = asked->memory};
    /* An insert that fails may have been stored, so the inventory is told first, and scans look for it either way. */
    asked->ok = put_pieces(asked, &rows, err) && compress(buffer_slice(&rows), &compressed, err) &&
                ch_inventory_add_history(inventory, asked->project, page->signal, extent, err) &&
                insert(link, asked, buffer_slice(&compressed), err);
    buffer_free(&rows);
    buffer_free(&compressed);
    return asked->ok;
}
