/* Opens the file of rows, and its row groups of spans or logs. */
#include "model/conventions.h"
#include "model/filter/key.h"
#include "store/segment/read/reader_internal.h"

bool segment_open_rows(segment_reader *r, const parquet_footer **out, error *err) {
    *out = &r->rows.table.footer;
    if (row_file_is_open(&r->rows)) return true;
    return row_file_open(&r->rows, r->segment, &r->summary, &r->memory, err);
}

bool segment_open_block(segment_reader *r, size_t group, column_block **out, error *err) {
    assert(row_file_is_open(&r->rows));
    *out = &r->group.block;
    return cancel_check(r->feed.scan->cancel, err) && row_group_open(&r->group, &r->rows, group, err);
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
