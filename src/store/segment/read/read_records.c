/* Opens the file of rows, and its row groups of spans or logs. */
#include "model/conventions.h"
#include "model/filter/key.h"
#include "store/segment/read/reader_internal.h"

/* What a row usually takes beside its pages, as arrays of numbers, codes and selections. */
#define DECODED_BYTES_PER_ROW 48

bool segment_open_rows(segment_reader *r, const parquet_footer **out, error *err) {
    *out = &r->rows.table.footer;
    if (row_file_is_open(&r->rows)) return true;
    return row_file_open(&r->rows, r->segment, &r->summary, &r->memory, err);
}

void reader_end_turn(segment_reader *r) {
    row_group_close(&r->group);
    table_reader_release_memory(&r->rows.table);
    reading_turn_end(&r->turn);
}

bool reader_take_turn(segment_reader *r, size_t group, error *err) {
    const scan *s = r->feed.scan;
    reader_end_turn(r);
    if (!s->memory) return cancel_check(s->cancel, err);
    const parquet_group *rows = &r->rows.table.footer.groups[group];
    size_t bytes = MIN(rows->size, s->memory->from->limit) + rows->rows * DECODED_BYTES_PER_ROW;
    if (!reading_turn_take(&r->turn, s->memory->from, bytes, s->cancel, err)) return false;
    r->group.columns = r->turn.is_oversized ? &r->group.uncharged : &r->group.memory;
    table_reader_charge(&r->rows.table, r->group.columns->account);
    return true;
}

bool segment_open_block(segment_reader *r, size_t group, column_block **out, error *err) {
    assert(row_file_is_open(&r->rows));
    *out = &r->group.block;
    return reader_take_turn(r, group, err) && row_group_open(&r->group, &r->rows, group, err);
}

/* A row group is usually one block of the index, but wide rows make it end sooner, and the later ones then straddle. */
bool reader_index_allows(const segment_reader *r, const block_set *blocks, size_t group) {
    const parquet_group *rows = &r->rows.table.footer.groups[group];
    size_t first = rows->first_row / BLOCK_ROWS, last = (rows->first_row + rows->rows - 1) / BLOCK_ROWS;
    return last >= BLOCKS_MAX || block_set_has(blocks, first) || block_set_has(blocks, last);
}

bool segment_read_blocks(segment_reader *r, const block_set *blocks, block_visitor *visit, void *context, error *err) {
    if (blocks && block_set_is_empty(blocks)) return true;
    const parquet_footer *footer;
    if (!segment_open_rows(r, &footer, err)) return false;
    for (size_t group = 0; group < footer->group_count; group++) {
        if (blocks && !reader_index_allows(r, blocks, group)) continue;
        column_block *b;
        if (!segment_open_block(r, group, &b, err) || !visit(context, b, err)) return false;
    }
    return true;
}

static bool term_reads_key(const filter_term *term, const attribute_key *key) {
    if (term->field == TERM_ANY) return true;
    if (term->field == TERM_ISSUE) return convention_is_exception(key->meaning);
    return key_is_of_attribute(term) && key_is_named(term, key->name);
}

attribute_set reader_filtered_attributes(const segment_reader *r) {
    const filter *f = r->feed.scan->filter;
    attribute_set read = 0;
    for (size_t i = 0; i < r->rows.attribute_count; i++) {
        for (size_t t = 0; t < f->term_count; t++)
            read |= (attribute_set)term_reads_key(f->terms[t], r->rows.attribute_keys[i]) << i;
    }
    return read;
}
