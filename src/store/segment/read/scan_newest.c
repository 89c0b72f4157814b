/* Finds a segment's newest or oldest matching records. A search reads just the columns that the filter needs, from the
 * nearest block on, and stops when no further block can have a winner. Only the winners are then read whole. Outlines
 * are so narrow that the search itself delivers them. */
#include <inttypes.h>

#include "store/segment/read/reader_internal.h"

#define BLOCKS_AT_ONCE_MAX (PARQUET_STATEMENT_ROWS / BLOCK_ROWS)
/* Naming a few rows spares DuckDB from building the others, but a long list costs more than it saves. */
#define ROWS_LISTED_MAX 64
#define OUTLINE                                                                                                        \
    (COLUMN(TRACE) | COLUMN(SPAN) | COLUMN(PARENT) | COLUMN(DURATION) | COLUMN(KIND) | COLUMN(ENTRY) | COLUMN(MARKS))

typedef struct {
    record_request request;
    segment_reader *reader;
    newest *best;
    record_spec *spec;
} search;

static bool offer(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    search *s = CONTAINER_OF(self, search, request);
    row_position position = {row->time_ns, seq};
    if (!newest_wants(s->best, position) || !match_record(&s->reader->feed.matcher, row)) return true;
    newest_add(s->best, (newest_candidate){.position = position, .place = s->reader->segment, .row = number});
    if (s->spec->kind != RECORDS_OUTLINES) return true;
    return s->spec->sink->add(s->spec->sink, row, position, err);
}

/* The number of the block that the search comes to after `passed` others. */
static size_t block_after(const search *s, size_t passed) {
    return s->best->oldest_first ? passed : s->reader->index.block_count - 1 - passed;
}

static bool block_can_win(const search *s, const block_set *blocks, size_t passed) {
    const segment_index *index = &s->reader->index;
    size_t block = block_after(s, passed);
    return passed < index->block_count && block_set_has(blocks, block) &&
           newest_overlaps(s->best, index->times[block].min_ns, index->times[block].max_ns);
}

bool segment_search(segment_reader *r, const segment *from, newest *best, record_spec *spec, error *err) {
    block_set blocks;
    if (!segment_reader_select(r, from, err) || !prune_blocks(r, best->from_ns, best->to_ns, &blocks, err))
        return false;
    if (block_set_is_empty(&blocks)) return true;
    verdict overall;
    if (!prune_groups(r, ROLE_NONE, &overall, err)) return false;
    if (overall == VERDICT_NO) return true;

    search s = {
        .request = {.columns = COLUMN(TIME) | COLUMN(SEQ), .visit = offer}, .reader = r, .best = best, .spec = spec};
    if (spec->kind == RECORDS_OUTLINES) s.request.columns |= OUTLINE;
    bool ok = true;
    for (size_t passed = 0, at_once = 1; ok && passed < r->index.block_count; passed++) {
        if (!block_can_win(&s, &blocks, passed)) continue;
        size_t near = block_after(&s, passed);
        for (size_t taken = 1; taken < at_once && block_can_win(&s, &blocks, passed + 1); taken++) passed++;
        size_t far = block_after(&s, passed);
        at_once = MIN(at_once * 4, BLOCKS_AT_ONCE_MAX);
        record_request_narrow(r, &s.request, best->from_ns, best->to_ns);
        if (best->spec->first_seq) buffer_printf(&s.request.condition, " AND seq >= %" PRIu64, best->spec->first_seq);
        ok = segment_read_records(r, &s.request, MIN(near, far) * BLOCK_ROWS, (MAX(near, far) + 1) * BLOCK_ROWS, err);
    }
    buffer_free(&s.request.condition);
    return ok;
}

typedef struct {
    record_request request;
    const newest_candidate *next, *end; /* The rows of the current block that are still to come. */
    record_spec *spec;
} fetch;

static bool deliver(record_request *self, const record *row, uint64_t seq, size_t number, error *err) {
    fetch *f = CONTAINER_OF(self, fetch, request);
    if (f->next == f->end || f->next->row != number) return true;
    f->next++;
    return f->spec->sink->add(f->spec->sink, row, (row_position){row->time_ns, seq}, err);
}

/* It does not use IN, which DuckDB turns into a join that may give the rows in another order. */
static void put_row_numbers(buffer *condition, const newest_candidate *first, const newest_candidate *end) {
    buffer_printf(condition, " AND list_contains([%zu", first->row);
    for (const newest_candidate *c = first + 1; c < end; c++) buffer_printf(condition, ", %zu", c->row);
    buffer_text(condition, "], file_row_number)");
}

static bool fetch_from_block(segment_reader *r, fetch *f, error *err) {
    buffer_clear(&f->request.condition);
    if (f->end - f->next <= ROWS_LISTED_MAX) put_row_numbers(&f->request.condition, f->next, f->end);
    if (!segment_read_records(r, &f->request, f->next->row, f->end[-1].row + 1, err)) return false;
    if (f->next != f->end) return error_fail(err, ERR_CORRUPT, "row %zu is missing", f->next->row);
    return true;
}

bool segment_fetch(segment_reader *r, const newest_candidate *found, size_t count, record_spec *spec, error *err) {
    if (spec->kind == RECORDS_OUTLINES) return true;
    assert(count > 0 && found[count - 1].place == found->place);
    if (!segment_reader_select(r, found->place, err) || !segment_reader_open_summary(r, err)) return false;
    fetch f = {
        .request = {.columns = COLUMNS_ALL,
                    .all_attributes = true,
                    .condition.account = r->feed.scan->memory,
                    .visit = deliver},
        .next = found,
        .end = found,
        .spec = spec,
    };
    bool ok = true;
    while (ok && f.next < found + count) {
        while (f.end < found + count && f.end->row / BLOCK_ROWS == f.next->row / BLOCK_ROWS) f.end++;
        ok = fetch_from_block(r, &f, err);
    }
    buffer_free(&f.request.condition);
    return ok;
}
