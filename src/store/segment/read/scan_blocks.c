/* Scans a segment or a rollup for blocks. The summary's cells answer wherever its groups decide the filter and the
 * request's keys, and its blocks fit the range and the step. Row groups are read for the rest.
 *
 * Workers that share a segment each make the same plan of it, so all that they share is a cursor. */
#include "store/segment/read/reader_internal.h"
#include "store/summary/aggregate_codec.h"

/* ---- The summary's cells ---- */

/* A block's cells go through the groups in rising order, so those some way ahead are fetched into the cache. */
#define PREFETCH_GROUPS 24
/* Cells that take this much are worth a block of their own, which then borrows their sketches. */
#define OWN_BLOCK_BYTES (64 * KIB)

/* A summary may have been made from a page of history, which has durations only for endpoints and tasks. */
static bool has_all_durations(const stored_aggregate *stored) {
    uint64_t weight = 0;
    for (sketch_walk walk = {pb_open(stored->encoded_sketch)}; sketch_next(&walk);) weight += walk.count;
    return weight > 0 && weight >= stored->rows.weight;
}

static bool give_cells(segment_reader *r, scan_worker *w, const level_piece *block, slice loaded, error *err) {
    aggregate_detail detail = r->segment->signal == SIGNAL_SPANS ? w->request->aggregates : AGGREGATES_COUNTS;
    bool may_lack_durations = detail == AGGREGATES_DURATIONS && !segment_has_rows(r->segment);
    uint64_t folded = prune_folded_traits(w->request);
    bool lends_sketches = w->request->wants_sketch && loaded.len >= OWN_BLOCK_BYTES;
    pb_reader cells = pb_open(loaded);
    for (aggregate_cell cell = {0}; aggregate_decode(&cells, r->segment->signal, r->summary.group_count, &cell);) {
        const summary_group *ahead =
            &r->summary.groups[MIN(cell.group_number + PREFETCH_GROUPS, r->summary.group_count - 1)];
        __builtin_prefetch(&ahead->group_key);
        __builtin_prefetch(&ahead->group_key.entry);
        __builtin_prefetch(&ahead->traits);
        if (r->verdicts[cell.group_number] != VERDICT_YES) continue;
        summary_group *group = &r->summary.groups[cell.group_number];
        group->group_key.time_ns = block->from_ns;
        stored_aggregate stored = {.group_key = &group->group_key,
                                   .lifetime = LASTS_BUT_FOR_ITS_TIME,
                                   .rows.count = cell.count,
                                   .apdex_ns = r->summary.apdex_ns,
                                   .sketch_lasts = lends_sketches};
        if (detail != AGGREGATES_COUNTS) {
            slice durations = aggregate_decode_latency(cell.latency, group->traits & TRAIT_SAMPLED, &stored.rows);
            if (detail == AGGREGATES_DURATIONS) stored.encoded_sketch = durations;
        }
        if (may_lack_durations && !group->group_key.entry && !has_all_durations(&stored)) {
            reader_miss_rows(r);
            continue;
        }
        if (group->traits & folded) r->feed.scan->caveats->names_folded = true;
        if (!scan_worker_give_aggregate(w, &stored, err)) return false;
    }
    if (lends_sketches && !scan_worker_flush(w, err)) return false;
    if (cells.broken) return summary_malformed(err);
    return true;
}

static bool give_pieces(segment_reader *r, scan_worker *w, error *err) {
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (piece->raw || !scan_covers(r->feed.scan, piece->from_ns)) continue;
        slice loaded;
        if (!reader_load_cells(r, piece, &loaded, err) || !give_cells(r, w, piece, loaded, err)) return false;
    }
    return true;
}

/* The worker borrows the summary's groups until it is flushed, so that is done whatever has failed. */
static bool flush_cells(scan_worker *w, bool ok, error *err) {
    error of_flush;
    if (scan_worker_flush(w, &of_flush)) return ok;
    *err = of_flush;
    return false;
}

/* ---- Row groups ---- */

/* Gives the open row group to the worker, once for each raw piece that it overlaps. */
static bool give_row_group(segment_reader *r, scan_worker *w, bool all_match, error *err) {
    column_block *b = &r->group.block;
    verdict by_bounds = all_match ? VERDICT_YES : row_group_evaluate(&r->group, &w->matcher);
    for (size_t i = 0; by_bounds != VERDICT_NO && i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (!piece->raw || b->max_ns < piece->from_ns || b->min_ns >= piece->to_ns) continue;
        if (!scan_worker_give_block(w, b, piece->from_ns, piece->to_ns, by_bounds == VERDICT_YES, err)) return false;
    }
    return true;
}

static bool give_row_groups(segment_reader *r, segment_cursor *cursor, scan_worker *w, const block_set *blocks,
                            bool all_match, error *err) {
    if (block_set_is_empty(blocks)) return true;
    const parquet_footer *footer;
    if (!segment_open_rows(r, &footer, err)) return false;
    for (size_t passed; segment_cursor_take(cursor, footer->group_count, &passed);) {
        size_t group = footer->group_count - 1 - passed;
        if (!reader_index_allows(r, blocks, group)) continue;
        column_block *b;
        if (!segment_open_block(r, group, &b, err) || !give_row_group(r, w, all_match, err)) return false;
        segment_cursor_count_read(cursor, w, b->rows);
    }
    return true;
}

/* Finds the blocks that may have a match in some raw piece. It opens the index only if there is such a piece. */
static bool find_raw_blocks(segment_reader *r, block_set *out, error *err) {
    *out = (block_set){{0}};
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *piece = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (!piece->raw) continue;
        if (!reader_open_index(r, err)) return false;
        index_find_times(&r->index, piece->from_ns, piece->to_ns, out);
    }
    return prune_blocks_by_filter(r, out, err);
}

/* Makes the scan's whole range one raw piece, and finds its blocks. */
static bool plan_rows(segment_reader *r, block_set *blocks, error *err) {
    const scan *s = r->feed.scan;
    level_piece all = {.from_ns = s->from_ns, .to_ns = s->to_ns, .raw = true};
    buffer_clear(&r->pieces);
    BUFFER_PUSH(&r->pieces, all);
    return buffer_ok(&r->pieces, err) && find_raw_blocks(r, blocks, err);
}

/* ---- Segments ---- */

/* The index is asked first, because it is far cheaper to open than the summary. */
static bool scan_rows(segment_reader *r, segment_cursor *cursor, scan_worker *w, error *err) {
    block_set blocks;
    if (!plan_rows(r, &blocks, err)) return false;
    if (block_set_is_empty(&blocks)) return true;
    group_outcome groups;
    if (!prune_rows_by_groups(r, w->request->role, &groups, err)) return false;
    return groups.none_match || give_row_groups(r, cursor, w, &blocks, groups.all_match, err);
}

bool segment_scan_blocks(segment_reader *r, const segment *from, segment_cursor *cursor, scan_worker *w, error *err) {
    if (!segment_reader_select(r, from, err)) return false;
    if (!block_request_fits_groups(w->request, from->signal) || summary_needs_rows(w->scan.filter, from->signal))
        return scan_rows(r, cursor, w, err);

    group_outcome groups;
    if (!prune_groups(r, w->request, &groups, err)) return false;
    if (groups.none_match) return true;
    block_set blocks;
    if (groups.needs_rows && segment_has_rows(from))
        return plan_rows(r, &blocks, err) && give_row_groups(r, cursor, w, &blocks, groups.all_match, err);
    if (groups.needs_rows) reader_miss_rows(r);

    if (!reader_cover(r, r->summary.levels, err)) return false;
    if (segment_cursor_take_summary(cursor) && !flush_cells(w, give_pieces(r, w, err), err)) return false;
    return find_raw_blocks(r, &blocks, err) && give_row_groups(r, cursor, w, &blocks, groups.all_match, err);
}

/* ---- Rollups ---- */

static bool load_days(segment_reader *r, const segment *rollup, const block_request *request, bool *answers,
                      error *err) {
    group_outcome groups;
    if (!segment_reader_select(r, rollup, err) || !prune_groups(r, request, &groups, err)) return false;
    if (groups.needs_rows) return true;
    buffer_clear(&r->pieces);
    if (!groups.none_match &&
        !levels_cover(&r->summary_file, r->summary.levels, r->feed.scan, true, &r->memory, &r->pieces, err))
        return false;
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        level_piece *day = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (day->raw) return true;
        if (!levels_load(&r->levels, &r->summary_file, &r->memory, day->cells, &day->cells, err)) return false;
    }
    *answers = true;
    return true;
}

bool segment_load_rollup(segment_reader *r, const segment *rollup, const block_request *request, bool *answers,
                         error *err) {
    *answers = false;
    if (load_days(r, rollup, request, answers, err)) return true;
    if (err->kind != ERR_BUSY && err->kind != ERR_LIMIT && err->kind != ERR_IO) return false;
    /* The segments that it covers may still be readable: each takes less memory, and is another file. */
    if (r->memory.account) r->memory.account->too_large = false;
    buffer_free(&r->pieces);
    buffer_free(&r->summary_file.window);
    return segment_reader_select(r, NULL, err);
}

bool segment_scan_rollup(segment_reader *r, scan_worker *w, error *err) {
    assert(segment_is_rollup(r->segment) && r->verdicts);
    bool ok = true;
    for (size_t i = 0; ok && i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *day = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        ok = give_cells(r, w, day, day->cells, err);
    }
    return flush_cells(w, ok, err);
}
