#include "query/pages/sample.h"

#include "query/chart.h"

#define STEPS 64
/* Reading a row costs as much as reading thousands around it, so a sample of rare rows is smaller: as many as lie among
 * this many others, but no fewer than the least. */
#define PASSED_ROWS_MAX 524288
#define ROWS_MIN 32
/* For a plan that seeks something. */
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
} sampling;

static bool count_source(sampling *s, const source *from, uint64_t rows) {
    if (!s->recent_source || !hash128_equal(s->recent_source->source->id, from->id)) {
        source_count *known = table_upsert(&s->sources, SLICE_OF_OBJECT(from->id), NULL);
        if (known && !known->source) known->source = query_keep_source(&s->out->part, from);
        if (!known || !known->source) return false;
        s->recent_source = known;
    }
    s->recent_source->rows += rows;
    return true;
}

static bool count_step(sampling *s, int64_t time_ns, uint64_t rows) {
    counted_step *step = grid_cell(&s->steps, 0, time_ns);
    if (!step) return false;
    step->latest_ns = MAX(step->latest_ns, time_ns);
    step->rows += rows;
    return true;
}

static bool add_rows(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                     error *err) {
    (void)encoded_sketch;
    sampling *s = CONTAINER_OF(self, sampling, sink);
    s->out->total += rows->count;
    if (s->plan.signal == SIGNAL_LOGS) s->out->severities[severity_level(group_key->severity)] += rows->count;
    return (count_source(s, group_key->source, rows->count) && count_step(s, group_key->time_ns, rows->count)) ||
           query_no_memory(s->query, err);
}

static size_t step_count(const sampling *s) { return table_count(&s->steps.cells); }
static const counted_step *step_at(const sampling *s, size_t i) { return table_at(&s->steps.cells, i); }

static int64_t step_end_ns(const sampling *s, size_t i, int64_t to_ns) {
    return step_at(s, i)->key.start_ns + MIN(s->steps.step_ns, to_ns - step_at(s, i)->key.start_ns);
}

static void forget_counts(sampling *s) {
    grid_free(&s->steps);
    table_free(&s->sources);
    s->recent_source = NULL;
    *s->out = (sample){s->out->part};
}

/* Where the rows fill only a small part of the range, that part is counted again in finer steps. */
static bool count_rows(sampling *s, error *err) {
    query *part = &s->out->part;
    for (;;) { /* Ends: the range shrinks each time, and the step with it. */
        scan rows;
        forget_counts(s);
        if (!query_scan(part, s->plan.signal, query_subject_of(s->plan.signal), &rows, err)) return false;
        rows.step_ns = s->steps.step_ns = query_round_step_ns(part->to_ns - part->from_ns, STEPS);
        latency_options options = {.role = s->plan.role};
        bool ok = options.role == ROLE_NONE ? engine_count_rows(part->engine, &rows, &s->sink, err)
                                            : engine_aggregate_latencies(part->engine, &rows, options, &s->sink, err);
        if (!ok) return false;
        grid_sort(&s->steps);
        if (s->plan.rows == 0 || s->out->total <= ROWS_MIN || s->steps.step_ns == SECOND_NS) return true;
        int64_t from_ns = MAX(part->from_ns, step_at(s, 0)->key.start_ns);
        int64_t to_ns = step_end_ns(s, step_count(s) - 1, part->to_ns);
        if ((to_ns - from_ns) / s->steps.step_ns >= SAMPLE_WINDOWS) return true;
        part->from_ns = from_ns;
        part->to_ns = to_ns;
    }
}

static bool list_sources(sampling *s, error *err) {
    sample *out = s->out;
    out->source_count = table_count(&s->sources);
    out->sources = ARENA_ARRAY(&out->part.results, source_count, out->source_count);
    if (!out->sources) return query_no_memory(s->query, err);
    for (size_t i = 0; i < out->source_count; i++) out->sources[i] = *(source_count *)table_at(&s->sources, i);
    return true;
}

/* The time from which the steps before `end` hold about as many rows as a search may pass over. */
static int64_t search_start_ns(const sampling *s, size_t first, size_t end) {
    uint64_t left = SEARCHED_ROWS_PER_WINDOW;
    for (; end > first; left -= step_at(s, --end)->rows) {
        const counted_step *step = step_at(s, end - 1);
        if (step->rows <= left) continue;
        double skipped = 1 - (double)left / (double)step->rows;
        return step->key.start_ns + (int64_t)((double)(step->latest_ns - step->key.start_ns) * skipped);
    }
    return step_at(s, first)->key.start_ns;
}

static bool read_windows(sampling *s, size_t rows, error *err) {
    sample *out = s->out;
    query *part = &out->part;
    int64_t from_ns = part->from_ns, to_ns = part->to_ns;
    size_t windows = out->total <= rows ? 1 : SAMPLE_WINDOWS;
    uint64_t passed = 0;
    for (size_t first = 0, end = 0, made = 1; end < step_count(s); first = end, made++) {
        sample_window *w = &out->windows[out->window_count];
        *w = (sample_window){0};
        do {
            w->stands_for += step_at(s, end++)->rows;
        } while (end < step_count(s) && (passed + w->stands_for) * windows < out->total * made);
        passed += w->stands_for;
        size_t limit = (size_t)((double)rows * (double)w->stands_for / (double)out->total) + 1;
        part->from_ns = MAX(from_ns, s->plan.sought ? search_start_ns(s, first, end) : step_at(s, first)->key.start_ns);
        part->to_ns = step_end_ns(s, end - 1, to_ns);
        if (!query_records(part, s->plan.signal, POSITION_LAST, limit, &w->rows, err)) return false;
        out->window_count += w->rows.count > 0; /* Counts outlive rows. */
    }
    return true;
}

typedef struct {
    aggregate_sink sink;
    uint64_t rows;
} row_total;

static bool add_to_total(aggregate_sink *self, const record *group_key, const aggregate *rows, slice encoded_sketch,
                         error *err) {
    (void)group_key, (void)encoded_sketch, (void)err;
    CONTAINER_OF(self, row_total, sink)->rows += rows->count;
    return true;
}

static bool choose_size(sampling *s, size_t *rows, error *err) {
    query *part = &s->out->part;
    *rows = s->plan.rows;
    if (s->out->total <= ROWS_MIN || (part->filter.len == 0 && !s->plan.role)) return true;
    row_total all = {.sink.add = add_to_total};
    query unfiltered = query_subquery(part, part->from_ns, part->to_ns);
    unfiltered.filter = SLICE("");
    scan range;
    bool ok = query_scan(&unfiltered, s->plan.signal, query_subject_of(s->plan.signal), &range, err) &&
              engine_count_rows(part->engine, &range, &all.sink, err);
    if (all.rows > PASSED_ROWS_MAX) {
        double among_them = PASSED_ROWS_MAX * (double)s->out->total / (double)all.rows;
        *rows = MIN(*rows, (size_t)MAX(among_them, ROWS_MIN));
    }
    return query_subquery_end(part, &unfiltered, ok);
}

/* Large rows make a smaller sample. */
static bool attempt(void *context, unsigned shares, error *err) {
    sampling *s = context;
    query *q = s->query, *part = &s->out->part;
    arena_free(&part->results);
    *part = query_subquery(q, q->from_ns, q->to_ns);
    if (!count_rows(s, err) || !list_sources(s, err)) return false;
    if (s->plan.rows == 0) return true;
    size_t rows;
    if (!choose_size(s, &rows, err)) return false;
    filter_builder b = {.memory = &part->results};
    const filter_node *wanted = filter_build_and(&b, q->narrowing, s->plan.sought);
    wanted = filter_build_and(&b, wanted, query_build_role(&b, s->plan.role));
    return query_narrow(part, &b, wanted, err) && read_windows(s, rows / shares, err);
}

bool sample_take(query *q, sample_plan plan, sample *out, error *err) {
    *out = (sample){0};
    sampling s = {.sink.add = add_rows, .query = q, .plan = plan, .out = out};
    grid_init(&s.steps, q, sizeof(counted_step));
    table_init(&s.sources, sizeof(source_count), q->memory);
    bool ok = query_in_shares(q, attempt, &s, err);
    grid_free(&s.steps);
    table_free(&s.sources);

    query_add_caveats(q, &out->part);
    q->sampled_rows = 0;
    for (size_t i = 0; i < out->window_count; i++) q->sampled_rows += out->windows[i].rows.count;
    q->sampled_of = plan.rows ? MAX(out->total, q->sampled_rows) : 0; /* Rows may have arrived in between. */
    return ok;
}

void sample_free(sample *s) { arena_free(&s->part.results); }
