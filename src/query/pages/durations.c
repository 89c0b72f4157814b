#include "query/pages/durations.h"

#include "model/sketch.h"
#include "query/chart.h"

/* ---- The distribution ---- */

#define SKETCH_BUCKETS_PER_SHOWN (SKETCH_BUCKETS_PER_DOUBLING / DISTRIBUTION_BUCKETS_PER_DOUBLING)

typedef struct {
    aggregate_sink sink;
    query *query;
    uint64_t weights[SKETCH_BUCKETS], errors[SKETCH_BUCKETS]; /* The weights of all spans, and of the failed ones. */
} distribution;

static bool add_to_distribution(aggregate_sink *self, const record *group_key, const aggregate *rows,
                                slice encoded_sketch, error *err) {
    (void)rows;
    (void)err;
    distribution *s = CONTAINER_OF(self, distribution, sink);
    if (group_key->marks & MARK_STREAM) return true;
    s->query->weighted |= group_key->marks & MARK_SAMPLED;
    uint64_t scale = aggregate_scale_of(group_key);
    for (sketch_walk w = {.rest = pb_open(encoded_sketch)}; sketch_next(&w);) {
        if (span_is_timed(group_key)) s->weights[w.bucket] += w.count * scale;
        if (group_key->failed) s->errors[w.bucket] += w.count * scale;
    }
    return true;
}

/* The shortest duration in a sketch's bucket, which must not be the first. */
static double lower_edge_ns(size_t bucket) { return exp2((double)(bucket - 1) / SKETCH_BUCKETS_PER_DOUBLING); }

/* Adds up the sketch's buckets from `first` to just before `end`. */
static duration_bucket merge_buckets(const distribution *s, size_t first, size_t end) {
    uint64_t weight = 0, errors = 0;
    for (size_t i = first; i < MIN(end, SKETCH_BUCKETS); i++) {
        weight += s->weights[i];
        errors += s->errors[i];
    }
    return (duration_bucket){.from_ns = first ? lower_edge_ns(first) : 0,
                             .to_ns = first ? lower_edge_ns(end) : 0,
                             .count = sampling_round(weight),
                             .errors = sampling_round(MIN(errors, weight))};
}

bool query_distribution(query *q, span_role role, duration_bucket **buckets, size_t *count, uint64_t *total,
                        error *err) {
    distribution *s = ARENA_NEW(&q->results, distribution);
    *buckets = ARENA_ARRAY(&q->results, duration_bucket, SKETCH_BUCKETS / SKETCH_BUCKETS_PER_SHOWN + 2);
    if (!s || !*buckets) return query_no_memory(q, err);
    s->sink.add = add_to_distribution;
    s->query = q;
    latency_options options = {.role = role, .wants_sketch = true};
    scan spans;
    if (!query_scan(q, SIGNAL_SPANS, FILTER_SPANS, &spans, err) ||
        !engine_aggregate_latencies(q->engine, &spans, options, &s->sink, err))
        return false;

    *total = merge_buckets(s, 0, SKETCH_BUCKETS).count;
    size_t listed = 0;
    if (s->weights[0]) (*buckets)[listed++] = merge_buckets(s, 0, 1);
    *count = listed;
    bool begun = false;
    for (size_t first = 1; first < SKETCH_BUCKETS; first += SKETCH_BUCKETS_PER_SHOWN) {
        duration_bucket next = merge_buckets(s, first, first + SKETCH_BUCKETS_PER_SHOWN);
        begun |= next.count > 0;
        if (begun) (*buckets)[listed++] = next;
        if (next.count) *count = listed;
    }
    return true;
}

/* ---- The slowest ----
 *
 * Aggregates say how long a span must be to have a chance, and which steps hold any that are. Only those steps' rows
 * are searched, the step with the longest span first, and that threshold rises as the list fills. */

#define SEARCH_STEPS 200
/* A search with few winners costs about the same whatever its limit. */
#define ROWS_AT_ONCE 128

typedef struct {
    grid_key key;
    int64_t max_ns;
} slow_step;

typedef struct {
    aggregate_sink sink;
    latency_options options;
    query *query;
    grid steps;
    uint64_t counts[SKETCH_BUCKETS]; /* Each of a sketch's buckets has at least so many rows. */

    size_t limit;
    int64_t least_ns; /* No shorter span can get onto the list. */
    buffer best;      /* The listed_record of each span on the list, with the longest first. */
} slow_search;

static bool add_to_steps(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                         error *err) {
    slow_search *s = CONTAINER_OF(self, slow_search, sink);
    if (!span_is_timed(group_key)) return true;
    slow_step *step = grid_cell(&s->steps, 0, group_key->time_ns);
    if (!step) return query_no_memory(s->query, err);
    step->max_ns = MAX(step->max_ns, rows->max_ns);
    for (sketch_walk w = {.rest = pb_open(encoded_sketch)}; sketch_next(&w);)
        s->counts[w.bucket] += group_key->marks & MARK_SAMPLED ? 1 : w.count; /* A weight does not say how many rows. */
    return true;
}

static int by_longest_span(const void *left, const void *right) {
    const slow_step *a = *(slow_step *const *)left, *b = *(slow_step *const *)right;
    return a->max_ns != b->max_ns ? COMPARE(b->max_ns, a->max_ns) : COMPARE(b->key.start_ns, a->key.start_ns);
}

static int longest_first(const void *left, const void *right) {
    const listed_record *a = left, *b = right;
    int order = COMPARE(span_duration_ns(&b->row), span_duration_ns(&a->row));
    return order ? order : row_position_compare(b->position, a->position);
}

/* Returns a threshold from the sketches. It is a little below the edge of the bucket that holds the last rank, since
 * that edge is rounded. */
static int64_t least_by_sketch_ns(const slow_search *s) {
    size_t bucket = SKETCH_BUCKETS - 1;
    uint64_t longer = s->counts[bucket];
    while (bucket > 0 && longer < s->limit) {
        bucket--;
        longer += s->counts[bucket];
    }
    return bucket ? (int64_t)(lower_edge_ns(bucket) * 0.999) : 0;
}

static bool offer_rows(slow_search *s, const record_list *found, error *err) {
    for (size_t i = 0; i < found->count; i++) {
        if (span_is_timed(&found->items[i].row)) BUFFER_PUSH(&s->best, found->items[i]);
    }
    if (!buffer_ok(&s->best, err)) return false;
    buffer_sort(&s->best, sizeof(listed_record), longest_first);
    if (BUFFER_COUNT(&s->best, listed_record) < s->limit) return true;
    s->best.len = s->limit * sizeof(listed_record);
    int64_t last_ns = span_duration_ns(&BUFFER_ITEMS(&s->best, listed_record)[s->limit - 1].row);
    s->least_ns = MAX(s->least_ns, MIN(last_ns, INT64_MAX - 1) + 1);
    return true;
}

static bool narrow_to_candidates(slow_search *s, int64_t max_ns, error *err) {
    filter_builder b = {.memory = &s->query->results};
    const filter_node *wanted = query_build_role(&b, s->options.role);
    wanted = filter_build_and(&b, wanted, filter_build_compare(&b, TERM_DURATION, TEST_AT_LEAST, s->least_ns));
    wanted = filter_build_and(&b, wanted, filter_build_compare(&b, TERM_DURATION, TEST_AT_MOST, max_ns));
    return query_narrow(s->query, &b, wanted, err);
}

/* Searches one step, which must be the query's range. Any span there that is longer than `max_ns` is a stream. */
static bool search_step(slow_search *s, int64_t max_ns, error *err) {
    query *q = s->query;
    record_list found = {.more = true};
    for (row_position before = POSITION_LAST; found.more && max_ns >= s->least_ns;) {
        if (!narrow_to_candidates(s, max_ns, err) ||
            !query_records(q, SIGNAL_SPANS, before, ROWS_AT_ONCE, &found, err) || !offer_rows(s, &found, err))
            return false;
        if (found.more) before = found.items[found.count - 1].position;
    }
    return true;
}

/* Adds to the list from the query's range. */
static bool search_range(slow_search *s, error *err) {
    query *q = s->query;
    scan spans;
    q->narrowing = NULL;
    if (!query_scan(q, SIGNAL_SPANS, FILTER_SPANS, &spans, err)) return false;
    spans.step_ns = query_round_step_ns(q->to_ns - q->from_ns, SEARCH_STEPS);
    s->steps.step_ns = spans.step_ns;
    if (!engine_aggregate_latencies(q->engine, &spans, s->options, &s->sink, err)) return false;
    table_sort(&s->steps.cells, by_longest_span);
    s->least_ns = least_by_sketch_ns(s);
    if (table_count(&s->steps.cells) >= s->limit)
        s->least_ns = MAX(s->least_ns, ((slow_step *)table_at(&s->steps.cells, s->limit - 1))->max_ns);

    bool ok = true;
    for (size_t i = 0; ok && i < table_count(&s->steps.cells); i++) {
        const slow_step *step = table_at(&s->steps.cells, i);
        q->from_ns = MAX(spans.from_ns, step->key.start_ns);
        q->to_ns = step->key.start_ns + MIN(s->steps.step_ns, spans.to_ns - step->key.start_ns);
        ok = search_step(s, step->max_ns, err);
    }
    q->from_ns = spans.from_ns;
    q->to_ns = spans.to_ns;
    return ok;
}

/* Aggregates outlive rows, and those of spans that are gone may have set the threshold too high for the rest. So if the
 * list is short, this searches again from the time on at which all rows are still stored. */
static bool search_retained(slow_search *s, error *err) {
    query *q = s->query;
    int64_t from_ns = q->from_ns, until_ns = q->caveats.evicted_until_ns;
    if (BUFFER_COUNT(&s->best, listed_record) == s->limit || until_ns <= from_ns || until_ns >= q->to_ns) return true;
    listed_record *best = BUFFER_ITEMS(&s->best, listed_record);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&s->best, listed_record); i++) {
        if (best[i].row.time_ns < until_ns) best[kept++] = best[i];
    }
    s->best.len = kept * sizeof *best;
    grid_free(&s->steps);
    memset(s->counts, 0, sizeof s->counts);
    q->from_ns = until_ns;
    bool ok = search_range(s, err);
    q->from_ns = from_ns;
    return ok;
}

bool query_slowest(query *q, span_role role, size_t limit, record_list *out, error *err) {
    slow_search *s = ARENA_NEW(&q->results, slow_search);
    if (!s) return query_no_memory(q, err);
    s->sink.add = add_to_steps;
    s->options = (latency_options){.role = role, .wants_sketch = true};
    s->query = q;
    s->limit = limit;
    s->best.account = q->memory;
    grid_init(&s->steps, q, sizeof(slow_step));
    bool ok = search_range(s, err) && search_retained(s, err);
    *out = (record_list){.items = arena_dup(&q->results, s->best.data, s->best.len),
                         .count = BUFFER_COUNT(&s->best, listed_record)};
    grid_free(&s->steps);
    buffer_free(&s->best);
    if (ok && !out->items) return query_no_memory(q, err);
    return ok;
}
