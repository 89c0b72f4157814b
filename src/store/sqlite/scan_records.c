/* The search for single spans and logs. It finds the positions of the rows that are wanted from the columns that the
 * filter looks at, and then fetches only those rows whole. */
#include "model/block/block_filter.h"
#include "store/newest.h"
#include "store/sqlite/part/row_block.h"
#include "store/sqlite/part_verdict.h"

/* A candidate's `row` has its part's id above this many bits, which hold the row's count within the part. */
#define ROW_COUNT_BITS 20

static size_t part_id_of(const newest_candidate *candidate) { return candidate->row >> ROW_COUNT_BITS; }
static size_t row_count_of(const newest_candidate *candidate) { return candidate->row % (1 << ROW_COUNT_BITS); }

static row_position position_of(const column_block *b, size_t row) {
    return (row_position){.time_ns = b->time_ns[row], .seq = b->seq[row]};
}

/* Keeps the rows that would be candidates now, if they match. */
static bool select_wanted(column_block *b, const newest *best, row_selection *rows, error *err) {
    if (rows->count == 0) return true;
    uint16_t *kept = arena_alloc(b->memory, rows->count * sizeof *kept);
    if (!kept) return account_fail(b->memory->account, err);
    if (!block_load(b, BLOCK_TIME | BLOCK_SEQ, err)) return false;
    size_t count = 0;
    for (size_t i = 0; i < rows->count; i++) {
        kept[count] = rows->rows[i];
        count += newest_wants(best, position_of(b, rows->rows[i]));
    }
    *rows = (row_selection){kept, count};
    return true;
}

static bool search_block(part_scan *ps, const part *p, column_block *b, newest *best, error *err) {
    row_selection rows = selection_of_all(b->rows);
    /* Most of a part that a live tail comes back to has been seen before, so the filter need not look at that. */
    if (best->spec->first_seq && !select_wanted(b, best, &rows, err)) return false;
    if (!block_filter_times(b, best->from_ns, best->to_ns, &rows, err)) return false;
    if (!block_filter(b, &ps->feed.matcher, &rows, err)) return false;
    if (rows.count > 0 && !block_load(b, BLOCK_TIME | BLOCK_SEQ, err)) return false;
    /* Rows are roughly in order of time, so with the nearest first, few of the others ever become candidates. */
    for (size_t i = 0; i < rows.count; i++) {
        size_t row = rows.rows[best->oldest_first ? i : rows.count - 1 - i];
        newest_candidate found = {.position = position_of(b, row), .row = (size_t)p->id << ROW_COUNT_BITS | (row + 1)};
        if (newest_wants(best, found.position)) newest_add(best, found);
    }
    return true;
}

static bool search_part(part_scan *ps, const part *p, void *context, error *err) {
    part_verdict found;
    if (!part_verdict_find(&found, ps, p, NULL, err)) return false;
    if (found.overall == VERDICT_NO) return true;
    arena_free(&ps->memory);
    row_block rows;
    bool ok = row_block_open(&rows, ps->db, p, ps->scan->filter, NULL, &ps->memory, err) &&
              search_block(ps, p, &rows.block, context, err);
    row_block_close(&rows);
    return ok;
}

static bool search(part_scan *ps, newest *best, error *err) {
    static const char oldest_first[] = PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day, min_ns";
    static const char newest_first[] = PARTS_OF_SCAN "AND end_seq > ?6 ORDER BY day DESC, max_ns DESC";
    const record_spec *spec = best->spec;
    db_query q = part_scan_query(ps, best->oldest_first ? oldest_first : newest_first, best->from_ns, best->to_ns);
    db_bind_int(&q, 6, (int64_t)MIN(spec->first_seq, INT64_MAX));
    bool ok = true;
    for (part p; ok && parts_next(&q, &p);) {
        /* The range narrows as candidates are found, and no later part can be nearer than this one. */
        bool is_too_far = best->oldest_first ? p.min_ns >= best->to_ns : p.max_ns < best->from_ns;
        if (is_too_far) break;
        if (spec->end_seq && (uint64_t)p.first_seq >= spec->end_seq) continue;
        ok = part_scan_visit(ps, &p, search_part, best, err);
    }
    return db_end(&q, ok, err) && buffer_ok(&best->heap, err);
}

/* The candidates that are in one part, in the order of its rows. */
typedef struct {
    const newest_candidate *next, *end;
    record_spec *spec;
} fetch_list;

static bool fetch_from_part(part_scan *ps, const part *p, void *context, error *err) {
    fetch_list *wanted = context;
    record_cursor c;
    if (!record_cursor_open(&c, ps->db, p->id, ps->scan->signal, &ps->memory, err)) return false;
    while (wanted->next < wanted->end && record_cursor_next(&c)) {
        if (c.count != row_count_of(wanted->next)) continue;
        if (!wanted->spec->sink->add(wanted->spec->sink, &c.row, wanted->next->position, err)) return false;
        wanted->next++;
    }
    return record_cursor_ok(&c, err);
}

static int by_part_and_row(const void *left, const void *right) {
    const newest_candidate *a = left, *b = right;
    return COMPARE(a->row, b->row);
}

static bool fetch(part_scan *ps, buffer *found, record_spec *spec, error *err) {
    buffer_sort(found, sizeof(newest_candidate), by_part_and_row);
    const newest_candidate *all = BUFFER_ITEMS(found, newest_candidate);
    size_t count = BUFFER_COUNT(found, newest_candidate);
    for (size_t first = 0, end = 0; first < count; first = end) {
        size_t part_id = part_id_of(&all[first]);
        while (end < count && part_id_of(&all[end]) == part_id) end++;
        fetch_list wanted = {.next = all + first, .end = all + end, .spec = spec};
        if (!part_scan_visit(ps, &(part){.id = (int64_t)part_id}, fetch_from_part, &wanted, err)) return false;
    }
    return true;
}

bool sqlite_scan_records(engine *e, const scan *s, record_spec *spec, error *err) {
    part_scan ps;
    newest best = newest_for(spec, s);
    bool ok =
        part_scan_open(&ps, e, s, PART_SCAN_ROWS, err) && search(&ps, &best, err) && fetch(&ps, &best.heap, spec, err);
    spec->next_seq = ps.next_seq;
    buffer_free(&best.heap);
    return part_scan_close(&ps, ok, err);
}
