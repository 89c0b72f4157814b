/* The spans are ranked by their durations and positions alone, and only the winners are then read whole. */
#include "query/pages/longest.h"

#include <stdlib.h>

#include "base/clock.h"
#include "query/timeouts.h"

/* The range is ranked in slices, the newest first, each of which reaches back this many times as far as the one before.
 * What it takes to get onto the list then goes into the next slice's filter, where an engine can skip rows by it. */
#define SLICE_GROWTH_BITS 3
#define SLICES 4

/* Winners that are far apart in time are read by searches of their own, which skip the rows between. To start a search
 * costs about as much as to pass over this many rows. */
#define ROWS_PER_SEARCH 100000
#define SEARCHES_MAX 128
#define SEARCH_GAP_MIN_NS (10 * SECOND_NS)

static int compare_ranks(span_rank a, span_rank b) {
    int order = COMPARE(b.duration_ns, a.duration_ns);
    return order ? order : row_position_compare(b.position, a.position);
}

static int longest_first(const void *a, const void *b) {
    return compare_ranks(*(const span_rank *)a, *(const span_rank *)b);
}

static bool narrow_to_durations(query *q, int64_t least_ns, int64_t most_ns, error *err) {
    filter_builder b = {.memory = &q->results};
    const filter_node *at_least = NULL, *at_most = NULL;
    if (least_ns > 0) at_least = filter_build_compare(&b, TERM_DURATION, TEST_AT_LEAST, least_ns);
    /* A filter cannot tell the two longest durations apart. */
    if (most_ns < INT64_MAX - 1) at_most = filter_build_compare(&b, TERM_DURATION, TEST_AT_MOST, most_ns);
    return query_narrow(q, &b, filter_build_and(&b, at_least, at_most), err);
}

/* ---- Ranking ---- */

typedef struct {
    block_sink sink;
    span_rank start; /* Only the spans after this count. */
    size_t wanted;
    mutex lock;    /* It guards the other two members. */
    buffer best;   /* The span_rank of each span that may be on the list. */
    span_rank bar; /* A span must come before this to get there. */
} ranking;

static void cut_ranking(ranking *r) {
    assert(mutex_is_held(&r->lock));
    buffer_sort(&r->best, sizeof(span_rank), longest_first);
    if (BUFFER_COUNT(&r->best, span_rank) < r->wanted) return;
    r->best.len = r->wanted * sizeof(span_rank);
    r->bar = BUFFER_ITEMS(&r->best, span_rank)[r->wanted - 1];
}

static bool enter_rows(ranking *r, const column_block *b, row_selection rows, error *err) {
    mutex_lock(&r->lock);
    bool has_entered = false;
    for (size_t i = rows.count; i-- > 0;) { /* Later rows are mostly newer, and so win ties. */
        size_t row = rows.rows[i];
        span_rank rank = {.duration_ns = b->duration_ns[row],
                          .position = {.time_ns = b->time_ns[row], .seq = b->seq[row]}};
        if (compare_ranks(rank, r->bar) >= 0 || compare_ranks(rank, r->start) <= 0) continue;
        BUFFER_PUSH(&r->best, rank);
        has_entered = true;
        if (BUFFER_COUNT(&r->best, span_rank) == 2 * r->wanted) cut_ranking(r);
    }
    if (has_entered && BUFFER_COUNT(&r->best, span_rank) >= r->wanted) cut_ranking(r);
    bool ok = buffer_ok(&r->best, err);
    mutex_unlock(&r->lock);
    return ok;
}

static bool rank_block(block_sink *self, unsigned worker, column_block *b, row_selection rows, error *err) {
    (void)worker;
    ranking *r = CONTAINER_OF(self, ranking, sink);
    mutex_lock(&r->lock);
    span_rank bar = r->bar;
    mutex_unlock(&r->lock);
    span_rank at_best = {.duration_ns = block_longest_ns(b), .position = {.time_ns = b->max_ns, .seq = UINT64_MAX}};
    if (compare_ranks(at_best, bar) >= 0) return true;

    uint16_t *long_rows = arena_alloc(b->memory, rows.count * sizeof *long_rows);
    if (!long_rows) return account_fail(b->memory->account, err);
    if (!block_load(b, BLOCK_DURATION, err)) return false;
    size_t count = 0;
    for (size_t i = 0; i < rows.count; i++) {
        long_rows[count] = rows.rows[i];
        count += b->duration_ns[rows.rows[i]] >= bar.duration_ns;
    }
    if (count == 0) return true;
    return block_load(b, BLOCK_TIME | BLOCK_SEQ, err) &&
           enter_rows(r, b, (row_selection){.rows = long_rows, .count = count}, err);
}

static bool rank_spans(query *q, ranking *r, error *err) {
    static const block_request request = {.fields = BLOCK_TIME | BLOCK_SEQ | BLOCK_DURATION};
    int64_t end_ns = query_elapsed_to_ns(q), to_ns = q->to_ns;
    for (int left = SLICES - 1; left >= 0; left--) {
        scan spans;
        /* An older span loses a tie. */
        int64_t least_ns = MIN(r->bar.duration_ns, INT64_MAX - 1) + 1;
        if (!narrow_to_durations(q, least_ns, r->start.duration_ns, err) ||
            !query_scan(q, SIGNAL_SPANS, FILTER_SPANS, &spans, err))
            return false;
        spans.from_ns = end_ns - ((end_ns - q->from_ns) >> (left * SLICE_GROWTH_BITS));
        spans.to_ns = to_ns;
        if (spans.from_ns < to_ns && !engine_scan_blocks(q->engine, &spans, &request, &r->sink, err)) return false;
        to_ns = spans.from_ns;
    }
    buffer_sort(&r->best, sizeof(span_rank), longest_first);
    return true;
}

/* ---- Reading the winners ---- */

static int newest_first(const void *a, const void *b) {
    return row_position_compare(((const span_rank *)b)->position, ((const span_rank *)a)->position);
}

static span_rank rank_of(const listed_record *item) {
    return (span_rank){.duration_ns = span_duration_ns(&item->row), .position = item->position};
}

static int longest_record_first(const void *a, const void *b) { return compare_ranks(rank_of(a), rank_of(b)); }

/* Reads winners, which are in order from the newest, by searching the time that they span. It passes over spans that
 * have arrived since they were ranked. */
static bool read_window(query *q, const span_rank *winners, size_t count, record_list *out, error *err) {
    row_position newest = winners->position, before = {.time_ns = newest.time_ns, .seq = newest.seq + 1};
    q->from_ns = winners[count - 1].position.time_ns;
    q->to_ns = newest.time_ns + 1;
    record_list found = {.more = true};
    for (size_t next = 0; next < count && found.more;) {
        if (!query_records(q, SIGNAL_SPANS, before, count - next, &found, err)) return false;
        for (const listed_record *item = found.items; item < found.items + found.count; item++) {
            before = item->position;
            while (next < count && row_position_compare(winners[next].position, before) > 0) next++;
            if (next == count || row_position_compare(winners[next].position, before) != 0) continue;
            out->items[out->count++] = *item;
            next++;
        }
    }
    return true;
}

/* Reads some neighbours on the list, and changes their order. No other span may be among them in both time and length.
 */
static bool read_run(query *q, span_rank *run, size_t count, int64_t searches, record_list *out, error *err) {
    if (count == 0) return true;
    if (!narrow_to_durations(q, run[count - 1].duration_ns, run->duration_ns, err)) return false;
    qsort(run, count, sizeof *run, newest_first);
    int64_t gap_ns = MAX((run->position.time_ns - run[count - 1].position.time_ns) / searches, SEARCH_GAP_MIN_NS);
    for (size_t first = 0, end = 1; first < count; end++) {
        if (end < count && run[end - 1].position.time_ns - run[end].position.time_ns <= gap_ns) continue;
        if (!read_window(q, run + first, end - first, out, err)) return false;
        first = end;
    }
    return true;
}

/* Gives the most searches that are worth starting, by the number of all spans in the range, which summaries have. */
static bool plan_searches(query *q, int64_t *searches, error *err) {
    query all = query_subquery(q, q->from_ns, q->to_ns);
    all.parsed_filter = &(filter){.subject = FILTER_SPANS};
    scan spans;
    uint64_t rows = 0;
    bool ok =
        query_scan(&all, SIGNAL_SPANS, FILTER_SPANS, &spans, err) && query_add_row_count(&all, &spans, &rows, err);
    arena_free(&all.results);
    *searches = (int64_t)CLAMP(rows / ROWS_PER_SEARCH, 1, SEARCHES_MAX);
    return ok;
}

/* Any number of other spans may be as long as the first winner or the last, so those lengths are read by themselves. */
static bool read_winners(query *q, span_rank *winners, size_t count, record_list *out, error *err) {
    size_t middle = 0, last = count;
    while (middle < count && winners[middle].duration_ns == winners->duration_ns) middle++;
    while (last > middle && winners[last - 1].duration_ns == winners[count - 1].duration_ns) last--;
    int64_t from_ns = q->from_ns, to_ns = q->to_ns, searches;
    bool ok = plan_searches(q, &searches, err) && read_run(q, winners, middle, searches, out, err) &&
              read_run(q, winners + middle, last - middle, searches, out, err) &&
              read_run(q, winners + last, count - last, searches, out, err);
    q->from_ns = from_ns;
    q->to_ns = to_ns;
    qsort(out->items, out->count, sizeof *out->items, longest_record_first);
    return ok;
}

static bool list_winners(query *q, ranking *r, span_rank *place, size_t limit, record_list *out, error *err) {
    span_rank *winners = BUFFER_ITEMS(&r->best, span_rank);
    size_t found = BUFFER_COUNT(&r->best, span_rank), count = MIN(found, limit);
    *out = (record_list){.items = ARENA_ARRAY(&q->results, listed_record, count), .more = found > limit};
    if (!out->items) return query_no_memory(q, err);
    if (out->more) *place = winners[count - 1];
    if (count == 0 || read_winners(q, winners, count, out, err)) return true;
    return timeout_after_first_scan(err, "read the longest spans");
}

bool query_longest_spans(query *q, span_rank *place, size_t limit, record_list *out, error *err) {
    ranking r = {
        .sink.add = rank_block, .start = *place, .wanted = limit + 1, .best.account = q->memory, .bar.duration_ns = -1};
    mutex_init(&r.lock);
    bool ok = rank_spans(q, &r, err) && list_winners(q, &r, place, limit, out, err);
    mutex_destroy(&r.lock);
    buffer_free(&r.best);
    return ok;
}
