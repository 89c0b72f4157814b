/* Finds a segment's newest or oldest matching records. A search reads just the columns that the filter needs, from the
 * nearest row group on, and stops when no further one can have a winner. Only the winners are then read whole. */
#include "model/block/block_filter.h"
#include "store/segment/read/reader_internal.h"

#define OUTLINE_FIELDS                                                                                                 \
    (BLOCK_TIME | BLOCK_TRACE | BLOCK_SPAN | BLOCK_PARENT | BLOCK_DURATION | BLOCK_KIND | BLOCK_ENTRY | BLOCK_MARKS)

/* ---- Searching ---- */

/* The rows are in order of time, so once one is too far, so are the rest. */
static void offer_rows(newest *best, const row_group *g, row_selection rows) {
    const column_block *b = &g->block;
    for (size_t passed = 0; passed < rows.count; passed++) {
        size_t row = rows.rows[best->oldest_first ? passed : rows.count - 1 - passed];
        row_position position = {b->time_ns[row], b->seq[row]};
        if (best->oldest_first ? position.time_ns >= best->to_ns : position.time_ns < best->from_ns) return;
        if (!newest_wants(best, position)) continue;
        const segment *place = g->file->table.input.segment;
        newest_add(best, (newest_candidate){.position = position, .place = place, .row = g->first_row + row});
    }
}

static bool take_matches(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    (void)worker;
    record_search *s = CONTAINER_OF(self, record_search, sink);
    if (!block_load(b, BLOCK_TIME | BLOCK_SEQ, err)) return false;
    mutex_lock(&s->lock);
    offer_rows(s->best, row_group_of(b), rows);
    mutex_unlock(&s->lock);
    return true;
}

void record_search_init(record_search *s, newest *best) {
    *s = (record_search){.sink.add = take_matches, .best = best};
    mutex_init(&s->lock);
}

void record_search_free(record_search *s) { mutex_destroy(&s->lock); }

/* Gives the range in which a row can still win, and returns whether that overlaps these times. */
static bool can_win(record_search *s, int64_t min_ns, int64_t max_ns, level_piece *range) {
    mutex_lock(&s->lock);
    *range = (level_piece){.from_ns = s->best->from_ns, .to_ns = s->best->to_ns};
    bool overlaps = newest_overlaps(s->best, min_ns, max_ns);
    mutex_unlock(&s->lock);
    return overlaps;
}

static bool search_row_group(segment_reader *r, record_search *s, scan_worker *w, bool all_match, error *err) {
    column_block *b = &r->group.block;
    level_piece range;
    if (!can_win(s, b->min_ns, b->max_ns, &range)) return true;
    parquet_chunk seqs;
    if (!row_file_chunk(&r->rows, r->group.number, r->rows.places[COLUMN_SEQ], &seqs, err)) return false;
    if (seqs.has_bounds && seqs.most < s->best->spec->first_seq) return true;
    verdict by_bounds = all_match ? VERDICT_YES : row_group_evaluate(&r->group, &w->matcher);
    if (by_bounds == VERDICT_NO) return true;
    return scan_worker_give_block(w, b, range.from_ns, range.to_ns, by_bounds == VERDICT_YES, err);
}

bool segment_search(segment_reader *r, const segment *from, segment_cursor *cursor, record_search *s, scan_worker *w,
                    error *err) {
    level_piece range;
    if (!can_win(s, from->facts.min_ns, from->facts.max_ns, &range)) return true;
    if ((uint64_t)from->facts.end_seq <= s->best->spec->first_seq) return true;
    block_set blocks;
    if (!segment_reader_select(r, from, err) || !prune_blocks(r, range.from_ns, range.to_ns, &blocks, err))
        return false;
    if (block_set_is_empty(&blocks)) return true;
    group_outcome groups;
    if (!prune_rows_by_groups(r, ROLE_NONE, &groups, err)) return false;
    if (groups.none_match) return true;

    const parquet_footer *footer;
    if (!segment_open_rows(r, &footer, err)) return false;
    for (size_t passed; segment_cursor_take(cursor, footer->group_count, &passed);) {
        size_t group = s->best->oldest_first ? passed : footer->group_count - 1 - passed;
        if (!reader_index_allows(r, &blocks, group)) continue;
        column_block *b;
        if (!segment_open_block(r, group, &b, err) || !search_row_group(r, s, w, groups.all_match, err)) return false;
        segment_cursor_count_read(cursor, w, b->rows);
    }
    return true;
}

/* ---- Fetching ---- */

static bool open_for_fetch(segment_reader *r, size_t group, const record_spec *spec, column_block **out, error *err) {
    if (!segment_open_block(r, group, out, err)) return false;
    if (spec->kind != RECORDS_OUTLINES) return block_open_records(*out, BLOCK_ALL_FIELDS, ATTRIBUTES_ALL, err);
    block_fields fields = OUTLINE_FIELDS | block_filter_fields(r->feed.scan->filter);
    return block_open_records(*out, fields, reader_filtered_attributes(r), err);
}

bool segment_fetch(segment_reader *r, const newest_candidate *found, size_t count, record_spec *spec, error *err) {
    assert(count > 0 && found[count - 1].place == found->place);
    const parquet_footer *footer;
    if (!segment_reader_select(r, found->place, err) || !segment_reader_open_summary(r, err) ||
        !segment_open_rows(r, &footer, err))
        return false;
    const newest_candidate *next = found, *end = found + count;
    for (size_t group = 0; group < footer->group_count && next < end; group++) {
        size_t first_row = footer->groups[group].first_row, end_row = first_row + footer->groups[group].rows;
        if (next->row >= end_row) continue;
        column_block *b;
        if (!open_for_fetch(r, group, spec, &b, err)) return false;
        for (; next < end && next->row < end_row; next++) {
            const record *row = block_record(b, next->row - first_row);
            if (!row) return account_fail(b->memory->account, err);
            if (!spec->sink->add(spec->sink, row, next->position, err)) return false;
        }
    }
    return true;
}
