#include "query/records.h"

#include "base/table.h"

/* Copies the rows of one scan into the query's results. */
typedef struct {
    record_sink sink;
    query *query;
    signal_kind signal;
    table sources; /* The copy of each source, by its id. */
    buffer found;  /* The listed_record of each row, in the order of the scan. */
    scan rows;
} collector;

static bool collect(record_sink *self, const record *row, row_position position, error *err) {
    collector *c = CONTAINER_OF(self, collector, sink);
    arena *results = &c->query->results;
    const source **kept = table_upsert(&c->sources, SLICE_OF_OBJECT(row->source->id), NULL);
    if (!kept) return query_no_memory(c->query, err);
    if (!*kept) *kept = query_keep_source(c->query, row->source);
    if (!*kept) return query_no_memory(c->query, err);
    listed_record item = {.row = *row, .position = position};
    item.row.source = *kept;
    if (!record_keep(&item.row, c->signal, results) || !BUFFER_PUSH(&c->found, item))
        return query_no_memory(c->query, err);
    return true;
}

static int newest_first(const void *a, const void *b) {
    return row_position_compare(((const listed_record *)b)->position, ((const listed_record *)a)->position);
}

static int oldest_first(const void *a, const void *b) { return newest_first(b, a); }

/* Prepares the scan. collector_finish must follow, even if this fails. */
static bool collector_start(collector *c, query *q, signal_kind signal, error *err) {
    assert(signal == SIGNAL_SPANS || signal == SIGNAL_LOGS);
    *c = (collector){.sink.add = collect, .query = q, .signal = signal, .found.account = q->memory};
    table_init(&c->sources, sizeof(source *), q->memory);
    return query_scan(q, signal, query_subject_of(signal), &c->rows, err);
}

/* If `ok`, lists the first `limit` rows in the given order. The scan was for one more, which shows whether there is a
 * next page. Frees the collector in any case. */
static bool collector_finish(collector *c, bool ok, int (*order)(const void *, const void *), size_t limit,
                             record_list *out, error *err) {
    if (ok) {
        buffer_sort(&c->found, sizeof(listed_record), order);
        size_t found = BUFFER_COUNT(&c->found, listed_record), count = MIN(found, limit);
        *out = (record_list){.items = arena_dup(&c->query->results, c->found.data, count * sizeof(listed_record)),
                             .count = count,
                             .more = found > limit};
        if (!out->items) ok = query_no_memory(c->query, err);
    }
    table_free(&c->sources);
    buffer_free(&c->found);
    return ok;
}

bool query_records(query *q, signal_kind signal, row_position before, size_t limit, record_list *out, error *err) {
    collector c;
    bool ok =
        collector_start(&c, q, signal, err) && engine_scan_newest(q->engine, &c.rows, before, limit + 1, &c.sink, err);
    return collector_finish(&c, ok, newest_first, limit, out, err);
}

bool query_oldest_records(query *q, signal_kind signal, row_position after, size_t limit, record_list *out,
                          error *err) {
    collector c;
    bool ok =
        collector_start(&c, q, signal, err) && engine_scan_oldest(q->engine, &c.rows, after, limit + 1, &c.sink, err);
    return collector_finish(&c, ok, oldest_first, limit, out, err);
}

bool query_span_outlines(query *q, size_t limit, record_list *out, error *err) {
    collector c;
    bool ok = collector_start(&c, q, SIGNAL_SPANS, err) &&
              engine_scan_outlines(q->engine, &c.rows, POSITION_LAST, limit + 1, &c.sink, err);
    return collector_finish(&c, ok, newest_first, limit, out, err);
}

void record_list_reverse(record_list *list) {
    for (size_t i = 0; i < list->count / 2; i++) SWAP(list->items[i], list->items[list->count - 1 - i]);
}

/* Keeps only the first arrival of each span id. A client that missed our answer sends its spans again. */
static bool drop_duplicates(query *q, record_list *spans, error *err) {
    table first_arrivals;
    table_init(&first_arrivals, sizeof(uint64_t), q->memory);
    bool ok = true;
    for (size_t i = 0; ok && i < spans->count; i++) {
        bool added;
        uint64_t *seq = table_upsert(&first_arrivals, SLICE_OF_OBJECT(spans->items[i].row.span), &added);
        ok = seq != NULL;
        if (ok && (added || spans->items[i].position.seq < *seq)) *seq = spans->items[i].position.seq;
    }
    size_t kept = 0;
    for (size_t i = 0; ok && i < spans->count; i++) {
        const uint64_t *seq = table_find(&first_arrivals, SLICE_OF_OBJECT(spans->items[i].row.span));
        if (spans->items[i].position.seq == *seq) spans->items[kept++] = spans->items[i];
    }
    spans->count = kept;
    table_free(&first_arrivals);
    if (!ok) return query_no_memory(q, err);
    return true;
}

bool query_trace(query *q, const trace_id *id, record_list *out, error *err) {
    filter_builder b = {.memory = &q->results};
    q->filter = SLICE("");
    q->from_ns = 0;
    q->to_ns = INT64_MAX;
    if (!query_narrow(q, &b, filter_build_trace(&b, id), err) ||
        !query_records(q, SIGNAL_SPANS, POSITION_LAST, TRACE_SPANS_MAX, out, err) || !drop_duplicates(q, out, err))
        return false;
    record_list_reverse(out);
    q->trace_cut = out->more;
    if (out->count) q->from_ns = out->items[0].row.time_ns; /* Only evictions that reach the trace concern it. */
    return true;
}

bool query_context(query *q, signal_kind signal, row_position at, size_t limit, record_list *out, bool *more_newer,
                   error *err) {
    record_list older, newer;
    q->from_ns = 0;
    q->to_ns = INT64_MAX;
    if (!query_records(q, signal, (row_position){at.time_ns, at.seq + 1}, limit + 1, &older, err) ||
        !query_oldest_records(q, signal, at, limit, &newer, err))
        return false;
    if (older.count > limit && row_position_compare(older.items->position, at) != 0) {
        older.count--;
        older.more = true;
    }
    *out =
        (record_list){.items = ARENA_ARRAY(&q->results, listed_record, newer.count + older.count), .more = older.more};
    if (!out->items) return query_no_memory(q, err);
    for (size_t i = newer.count; i-- > 0;) out->items[out->count++] = newer.items[i];
    for (size_t i = 0; i < older.count; i++) out->items[out->count++] = older.items[i];
    *more_newer = newer.more;
    if (older.more) q->from_ns = out->items[out->count - 1].row.time_ns; /* No eviction before that concerns it. */
    return true;
}

bool query_tail_start(query *q, signal_kind signal, tail_cursor *cursor, size_t limit, record_list *out, error *err) {
    q->to_ns = INT64_MAX;
    collector c;
    uint64_t next_seq = 0;
    bool ok = collector_start(&c, q, signal, err) &&
              engine_follow_start(q->engine, &c.rows, limit + 1, &c.sink, &next_seq, err);
    if (!collector_finish(&c, ok, newest_first, limit, out, err)) return false;
    record_list_reverse(out);
    out->more = false;
    *cursor = (tail_cursor){.first_seq = next_seq};
    return true;
}

bool query_tail(query *q, signal_kind signal, tail_cursor *cursor, size_t limit, record_list *out, error *err) {
    arrival_range range = {.first_seq = cursor->first_seq, .end_seq = cursor->end_seq, .after = cursor->after};
    q->from_ns = 0;
    q->to_ns = INT64_MAX;
    collector c;
    uint64_t next_seq = 0;
    bool ok = collector_start(&c, q, signal, err) &&
              engine_follow(q->engine, &c.rows, range, limit + 1, &c.sink, &next_seq, err);
    if (!collector_finish(&c, ok, oldest_first, limit, out, err)) return false;
    /* The other caveats are about times, and a tail is not. */
    q->caveats = (scan_caveats){.replica_stale = q->caveats.replica_stale};
    uint64_t end_seq = cursor->end_seq ? cursor->end_seq : next_seq;
    if (out->more) {
        cursor->end_seq = end_seq;
        cursor->after = out->items[out->count - 1].position;
    } else {
        *cursor = (tail_cursor){.first_seq = end_seq};
    }
    out->more |= end_seq < next_seq;
    return true;
}
