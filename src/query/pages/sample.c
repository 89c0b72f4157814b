#include "query/pages/sample.h"

#include "query/chart.h"

#define STEPS 64
/* Reading a row costs as much as reading thousands around it, so a sample of rare rows is smaller: as many as lie among
 * this many others, but no fewer than ROWS_MIN. */
#define PASSED_ROWS_MAX 524288
#define ROWS_MIN 32
/* A plan that seeks certain rows looks through about this many in each window. */
#define SEARCHED_ROWS_PER_WINDOW 131072

typedef struct {
    grid_key key;
    int64_t latest_ns; /* Some row is from this time or later. */
    uint64_t rows;
} counted_step;

typedef struct {
    aggregate_sink sink;
    query *query;
    sample_plan plan;
    sample *out;
    grid steps;
    table sources;
    source_count *recent_source;
} sampler;

static bool count_source(sampler *s, const source *from, uint64_t rows) {
    if (!s->recent_source || !hash128_equal(s->recent_source->source->id, from->id)) {
        source_count *known = table_upsert(&s->sources, SLICE_OF_OBJECT(from->id), NULL);
        if (known && !known->source) known->source = query_keep_source(&s->out->sub, from);
        if (!known || !known->source) return false;
        s->recent_source = known;
    }
    s->recent_source->rows += rows;
    return true;
}

static bool count_step(sampler *s, int64_t time_ns, uint64_t rows) {
    counted_step *step = grid_cell(&s->steps, 0, time_ns);
    if (!step) return false;
    step->latest_ns = MAX(step->latest_ns, time_ns);
    step->rows += rows;
    return true;
}

static bool add_rows(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                     error *err) {
    (void)encoded_sketch;
    sampler *s = CONTAINER_OF(self, sampler, sink);
    s->out->total += rows->count;
    if (s->plan.signal == SIGNAL_LOGS) s->out->severities[severity_level(group_key->severity)] += rows->count;
    if (!count_source(s, group_key->source, rows->count) || !count_step(s, group_key->time_ns, rows->count))
        return query_no_memory(s->query, err);
    return true;
}

static size_t step_count(const sampler *s) { return table_count(&s->steps.cells); }
static const counted_step *step_at(const sampler *s, size_t i) { return table_at(&s->steps.cells, i); }

static int64_t step_end_ns(const sampler *s, size_t i, int64_t to_ns) {
    return step_at(s, i)->key.start_ns + MIN(s->steps.step_ns, to_ns - step_at(s, i)->key.start_ns);
}

static void forget_counts(sampler *s) {
    grid_free(&s->steps);
    table_free(&s->sources);
    s->recent_source = NULL;
    *s->out = (sample){.sub = s->out->sub};
}

/* Counts the rows by step and by source. Where the rows fill only a small part of the range, that part is counted again
 * in finer steps. */
static bool count_rows(sampler *s, error *err) {
    query *sub = &s->out->sub;
    for (;;) { /* Ends: the range shrinks each time, and the step with it. */
        scan rows;
        forget_counts(s);
        if (!query_scan(sub, s->plan.signal, query_subject_of(s->plan.signal), &rows, err)) return false;
        rows.step_ns = query_round_step_ns(sub->to_ns - sub->from_ns, STEPS);
        s->steps.step_ns = rows.step_ns;
        latency_options options = {.role = s->plan.role};
        bool ok = options.role == ROLE_NONE ? engine_count_rows(sub->engine, &rows, &s->sink, err)
                                            : engine_aggregate_latencies(sub->engine, &rows, options, &s->sink, err);
        if (!ok) return false;
        grid_sort(&s->steps);
        if (s->plan.rows == 0 || s->out->total <= ROWS_MIN || s->steps.step_ns == SECOND_NS) return true;
        int64_t from_ns = MAX(sub->from_ns, step_at(s, 0)->key.start_ns);
        int64_t to_ns = step_end_ns(s, step_count(s) - 1, sub->to_ns);
        if ((to_ns - from_ns) / s->steps.step_ns >= SAMPLE_WINDOWS) return true;
        sub->from_ns = from_ns;
        sub->to_ns = to_ns;
    }
}

static bool list_sources(sampler *s, error *err) {
    sample *out = s->out;
    out->source_count = table_count(&s->sources);
    out->sources = ARENA_ARRAY(&out->sub.results, source_count, out->source_count);
    if (!out->sources) return query_no_memory(s->query, err);
    for (size_t i = 0; i < out->source_count; i++) out->sources[i] = *(source_count *)table_at(&s->sources, i);
    return true;
}

/* Returns the time from which the steps before `end` hold about as many rows as a search may pass over. */
static int64_t search_start_ns(const sampler *s, size_t first, size_t end) {
    uint64_t left = SEARCHED_ROWS_PER_WINDOW;
    for (; end > first; end--) {
        const counted_step *step = step_at(s, end - 1);
        if (step->rows <= left) {
            left -= step->rows;
            continue;
        }
        double skipped = 1 - (double)left / (double)step->rows;
        return step->key.start_ns + (int64_t)((double)(step->latest_ns - step->key.start_ns) * skipped);
    }
    return step_at(s, first)->key.start_ns;
}

/* Joins the steps into windows of about equal counts, and reads the newest of each, about `rows` in all. */
static bool read_windows(sampler *s, size_t rows, error *err) {
    sample *out = s->out;
    query *sub = &out->sub;
    int64_t from_ns = sub->from_ns, to_ns = sub->to_ns;
    size_t windows = out->total <= rows ? 1 : SAMPLE_WINDOWS;
    uint64_t passed = 0;
    for (size_t first = 0, end = 0, made = 1; end < step_count(s) && out->window_count < SAMPLE_WINDOWS;
         first = end, made++) {
        sample_window *w = &out->windows[out->window_count];
        *w = (sample_window){0};
        do {
            w->stands_for += step_at(s, end)->rows;
            end++;
        } while (end < step_count(s) && (passed + w->stands_for) * windows < out->total * made);
        passed += w->stands_for;
        size_t limit = (size_t)((double)rows * (double)w->stands_for / (double)out->total) + 1;
        sub->from_ns = MAX(from_ns, s->plan.sought ? search_start_ns(s, first, end) : step_at(s, first)->key.start_ns);
        sub->to_ns = step_end_ns(s, end - 1, to_ns);
        if (!query_records(sub, s->plan.signal, POSITION_LAST, limit, &w->rows, err)) return false;
        out->window_count += w->rows.count > 0; /* The rows may be gone, since counts outlive them. */
    }
    return true;
}

/* Chooses how many rows to take, which is fewer than planned if the query selects rare ones. */
static bool choose_size(sampler *s, size_t *rows, error *err) {
    query *sub = &s->out->sub;
    *rows = s->plan.rows;
    if (s->out->total <= ROWS_MIN || (sub->filter.len == 0 && !s->plan.role)) return true;
    uint64_t all_rows = 0;
    query unfiltered = query_subquery(sub, sub->from_ns, sub->to_ns);
    unfiltered.filter = SLICE("");
    scan range;
    bool ok = query_scan(&unfiltered, s->plan.signal, query_subject_of(s->plan.signal), &range, err) &&
              query_add_row_count(&unfiltered, &range, &all_rows, err);
    if (all_rows > PASSED_ROWS_MAX) {
        double among_them = PASSED_ROWS_MAX * (double)s->out->total / (double)all_rows;
        *rows = MIN(*rows, (size_t)MAX(among_them, ROWS_MIN));
    }
    return query_subquery_end(sub, &unfiltered, ok);
}

/* Takes the sample from the start. With more shares it takes fewer rows, so that large ones fit into memory. */
static bool try_sample(void *context, unsigned shares, error *err) {
    sampler *s = context;
    query *q = s->query, *sub = &s->out->sub;
    arena_free(&sub->results);
    *sub = query_subquery(q, q->from_ns, q->to_ns);
    if (!count_rows(s, err) || !list_sources(s, err)) return false;
    if (s->plan.rows == 0) return true;
    size_t rows;
    if (!choose_size(s, &rows, err)) return false;
    filter_builder b = {.memory = &sub->results};
    const filter_node *wanted = filter_build_and(&b, q->narrowing, s->plan.sought);
    wanted = filter_build_and(&b, wanted, query_build_role(&b, s->plan.role));
    return query_narrow(sub, &b, wanted, err) && read_windows(s, rows / shares, err);
}

bool sample_take(query *q, sample_plan plan, sample *out, error *err) {
    assert(plan.signal == SIGNAL_SPANS || plan.signal == SIGNAL_LOGS);
    *out = (sample){0};
    sampler s = {.sink.add = add_rows, .query = q, .plan = plan, .out = out};
    grid_init(&s.steps, q, sizeof(counted_step));
    table_init(&s.sources, sizeof(source_count), q->memory);
    bool ok = query_in_shares(q, try_sample, &s, err);
    grid_free(&s.steps);
    table_free(&s.sources);

    query_add_caveats(q, &out->sub);
    q->sampled_rows = 0;
    for (size_t i = 0; i < out->window_count; i++) q->sampled_rows += out->windows[i].rows.count;
    q->sampled_of = plan.rows ? MAX(out->total, q->sampled_rows) : 0; /* Rows may have arrived in between. */
    return ok;
}

void sample_free(sample *s) { arena_free(&s->sub.results); }
