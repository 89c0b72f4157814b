/* Scans a segment or a rollup for aggregates. The summary's cells answer wherever its groups decide the filter and its
 * blocks fit the range and the step. Rows are read for the rest. */
#include "store/segment/read/reader_internal.h"
#include "store/summary/aggregate_codec.h"

typedef struct {
    record_request request;
    scan_worker *worker;
} raw_rows;

static bool visit(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    (void)number;
    return scan_worker_give_row(CONTAINER_OF(self, raw_rows, request)->worker, row, seq, LASTS_NOT, err);
}

static bool some_group_has(const summary *s, uint64_t traits) {
    for (size_t i = 0; i < s->group_count; i++) {
        if (s->groups[i].traits & traits) return true;
    }
    return false;
}

static bool aggregate_rows(segment_reader *r, scan_worker *w, int64_t from_ns, int64_t to_ns, error *err) {
    block_set blocks;
    if (!prune_blocks(r, from_ns, to_ns, &blocks, err)) return false;
    raw_rows raw = {.request = {.columns = COLUMNS_ALL, .all_attributes = true, .visit = visit}, .worker = w};
    record_request_narrow(r, &raw.request, from_ns, to_ns);
    bool ok = segment_read_blocks(r, &raw.request, &blocks, err);
    buffer_free(&raw.request.condition);
    return ok;
}

static bool aggregate_cells(segment_reader *r, scan_worker *w, const level_piece *block, slice loaded, error *err) {
    pb_reader cells = pb_open(loaded);
    for (aggregate_cell cell = {0}; aggregate_decode(&cells, r->segment->signal, r->summary.group_count, &cell);) {
        if (r->verdicts[cell.group_number] != VERDICT_YES) continue;
        summary_group *group = &r->summary.groups[cell.group_number];
        group->group_key.time_ns = block->from_ns;
        stored_aggregate stored = {.group_key = &group->group_key,
                                   .lifetime = LASTS_BUT_FOR_ITSELF,
                                   .rows.count = cell.count,
                                   .apdex_ns = r->summary.apdex_ns};
        if (w->request->role)
            stored.encoded_sketch = aggregate_decode_latency(cell.latency, group->traits & TRAIT_SAMPLED, &stored.rows);
        if (w->request->role && group->traits & TRAIT_ENTRY_FOLDED) r->feed.scan->caveats->names_folded = true;
        if (!scan_worker_give_aggregate(w, &stored, err)) return false;
    }
    if (cells.broken) return summary_malformed(err);
    return true;
}

static bool aggregate_piece(segment_reader *r, scan_worker *w, const level_piece *piece, error *err) {
    if (piece->raw) return aggregate_rows(r, w, piece->from_ns, piece->to_ns, err);
    if (!scan_covers(r->feed.scan, piece->from_ns)) return true;
    slice loaded;
    return reader_load_cells(r, piece, &loaded, err) && aggregate_cells(r, w, piece, loaded, err);
}

static bool scan_segment(segment_reader *r, const segment *from, scan_worker *w, error *err) {
    const scan *s = r->feed.scan;
    verdict overall;
    if (!segment_reader_select(r, from, err) || !prune_groups(r, w->request->role, &overall, err)) return false;
    if (overall == VERDICT_NO) return true;
    bool lacks_names =
        !w->request->takes_folded_names && some_group_has(&r->summary, TRAIT_NAME_FOLDED | TRAIT_ENTRY_FOLDED);
    if ((overall == VERDICT_MAYBE || lacks_names || block_request_needs_rows(w->request, s->signal)) &&
        segment_has_rows(from))
        return aggregate_rows(r, w, s->from_ns, s->to_ns, err);
    if (overall == VERDICT_MAYBE) reader_miss_rows(r);

    if (!reader_cover(r, r->summary.levels, err)) return false;
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        if (!aggregate_piece(r, w, &BUFFER_ITEMS(&r->pieces, level_piece)[i], err)) return false;
    }
    return true;
}

bool segment_scan_blocks(segment_reader *r, const segment *from, scan_worker *w, error *err) {
    return scan_segment(r, from, w, err) && scan_worker_flush(w, err);
}

static bool load_days(segment_reader *r, const segment *rollup, span_role role, bool *answers, error *err) {
    verdict overall;
    if (!segment_reader_select(r, rollup, err) || !prune_groups(r, role, &overall, err)) return false;
    if (overall == VERDICT_MAYBE) return true;
    buffer_clear(&r->pieces);
    if (overall == VERDICT_YES &&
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

bool segment_load_rollup(segment_reader *r, const segment *rollup, span_role role, bool *answers, error *err) {
    *answers = false;
    if (load_days(r, rollup, role, answers, err)) return true;
    if (err->kind != ERR_BUSY && err->kind != ERR_LIMIT && err->kind != ERR_IO) return false;
    /* The segments that it covers may still be readable: each takes less memory, and is another file. */
    if (r->memory.account) r->memory.account->too_large = false;
    buffer_free(&r->pieces);
    buffer_free(&r->summary_file.window);
    return segment_reader_select(r, NULL, err);
}

bool segment_scan_rollup(segment_reader *r, scan_worker *w, error *err) {
    assert(segment_is_rollup(r->segment) && r->verdicts);
    for (size_t i = 0; i < BUFFER_COUNT(&r->pieces, level_piece); i++) {
        const level_piece *day = &BUFFER_ITEMS(&r->pieces, level_piece)[i];
        if (!aggregate_cells(r, w, day, day->cells, err)) return false;
    }
    return scan_worker_flush(w, err);
}
