/* The command `throughput` finds the highest rate of ingest in three ramps. They raise the size of a batch, then the
 * rate of large batches, and then the rate of small ones. After the second, the server is offered twice what it took.
 */
#include <math.h>

#include "commands/commands.h"
#include "harness/progress.h"
#include "load/fill.h"

/* A step passes with fewer errors than this share of its requests, and at least this share of its rate. */
#define PASS_ERRORS 0.05
#define PASS_RATE 0.7

#define FIRST_BATCH 256
#define SMALL_BATCH 100
/* These rates are in requests a second. */
#define BATCH_RAMP_RATE 5.0
#define SMALL_RAMP_RATE 100.0
#define GROWTH 4
#define BISECTIONS 4
#define GROWTHS_MAX 12
/* A sender waits for its answer, so it takes this many times the connections to offer more than the server takes. */
#define OVERLOAD_CONNECTIONS 8
#define OVERLOAD_RATE 2

/* This is more than one seal takes from the write-ahead log, so that two copies of a body do not share a segment. */
#define POOL_MAX_BYTES (384 * MIB)

typedef struct {
    const options *options;
    results *results;
    stream stream;
    target target;
} bench;

typedef struct {
    size_t batch;
    double requests_per_second;
    bool overloads, passed;
    double rows_per_second, cpu_per_million, restarts;
    load_totals totals;
} step;

typedef struct {
    const char *name;
    step best;      /* This is the fastest step that passed. Its `batch` is 0 if none did. */
    double failing; /* This is the lowest rate that failed, in rows a second, or NaN. */
    double peak_memory_bytes;
} ramp;

static bool offer(bench *b, const request_pool *bodies, step *s, target_usage *after, error *err) {
    const options *o = b->options;
    size_t connections = o->connections * (s->overloads ? OVERLOAD_CONNECTIONS : 1);
    load_plan plan = {
        .batch = s->batch,
        .connections = connections,
        .rows = UINT64_MAX,
        .duration_ns = o->duration_ns,
        .rate = s->requests_per_second * (double)s->batch,
        .pool = bodies,
    };
    target_usage before;
    int64_t waited_ns;
    load *l;
    if (!target_measure(&b->target, &before, err) || !load_start(&b->stream, &b->target, &plan, &l, err) ||
        !load_finish(l, &s->totals, err) || !target_wait_until_idle(&b->target, after, &waited_ns, err)) {
        return false;
    }
    const load_totals *t = &s->totals;
    s->rows_per_second = (double)t->rows * SECOND_NS / (double)MAX(t->elapsed_ns, o->duration_ns);
    s->cpu_per_million = (after->cpu_seconds - before.cpu_seconds) * 1e6 / (double)t->rows;
    s->restarts = after->restarts - before.restarts;
    s->passed = (double)(t->refused + t->failed) < PASS_ERRORS * (double)t->requests &&
                s->rows_per_second >= PASS_RATE * plan.rate;
    if (t->failed) return true; /* The rows of a failed request may or may not be stored. */
    return fill_check_count(b->stream.signal, &before, after, t->rows, err);
}

static json_t *step_row(const bench *b, const ramp *r, const step *s) {
    json_t *row = results_row(b->results, b->target.label, signal_name(b->stream.signal));
    json_object_set_new(row, "ramp", json_string(r->name));
    if (!s->batch) return row;
    results_set(row, "batch", (double)s->batch);
    results_set(row, "rows_per_second", s->rows_per_second);
    results_set(row, "p50_ms", s->totals.p50_ms);
    results_set(row, "p99_ms", s->totals.p99_ms);
    results_set(row, "cpu_per_million", s->cpu_per_million);
    return row;
}

static json_t *offer_row(const bench *b, const ramp *r, const step *s) {
    json_t *row = step_row(b, r, s);
    results_set(row, "target_rows_per_second", s->requests_per_second * (double)s->batch);
    results_set(row, "refused", (double)s->totals.refused);
    results_set(row, "failed", (double)s->totals.failed);
    results_set(row, "restarts", s->restarts);
    return row;
}

static bool report_step(bench *b, ramp *r, const step *s, error *err) {
    double offered = s->requests_per_second * (double)s->batch;
    if (s->passed && s->rows_per_second > r->best.rows_per_second) r->best = *s;
    if (!s->passed) r->failing = fmin(r->failing, offered);

    char asked[PROGRESS_COUNT_MAX], got[PROGRESS_COUNT_MAX];
    progress_say("%s, batch %zu: offered %s rows/s, %s/s taken: %s", signal_name(b->stream.signal), s->batch,
                 progress_count(asked, offered), progress_count(got, s->rows_per_second),
                 s->passed ? "passed" : "failed");
    json_t *row = offer_row(b, r, s);
    json_object_set_new(row, "passed", json_boolean(s->passed));
    return results_add(b->results, "steps", row, err);
}

static bool take_step(bench *b, ramp *r, step *s, error *err) {
    uint64_t rows = (uint64_t)ceil(s->requests_per_second * (double)b->options->duration_ns / SECOND_NS) * s->batch;
    request_builder builder = {.workload = b->stream.workload, .compression = b->options->compression};
    request_pool bodies = {0};
    target_usage usage;
    bool ok = target_check_disk_space(&b->target, stream_disk_bytes(&b->stream, rows), err) &&
              request_pool_fill(&bodies, &builder, b->stream.next_row, rows, s->batch, POOL_MAX_BYTES, err) &&
              offer(b, &bodies, s, &usage, err);
    if (ok) r->peak_memory_bytes = usage.peak_memory_bytes;
    b->stream.next_row += bodies.rows;
    request_pool_free(&bodies);
    request_builder_free(&builder);
    return ok;
}

static bool report_ramp(bench *b, const ramp *r, error *err) {
    options sized = *b->options;
    sized.batch = r->best.batch;
    double floor = NAN;
    if (r->best.batch && !fill_floor(&b->stream, &sized, r->best.totals.rows, &floor, err)) return false;
    json_t *row = step_row(b, r, &r->best);
    results_set(row, "floor_per_million", floor);
    results_set(row, "floor_ratio", r->best.cpu_per_million / floor);
    results_set(row, "failing_rows_per_second", r->failing);
    results_set(row, "peak_memory_bytes", r->peak_memory_bytes);
    return results_add(b->results, "ramps", row, err);
}

/* Raises the size of a batch until a step fails. `*best` is the size of the fastest step that passed, or 0 if none did.
 */
static bool ramp_batch(bench *b, size_t *best, error *err) {
    ramp r = {.name = "batch size", .failing = NAN};
    step s = {.passed = true};
    while (s.passed && s.batch < b->options->batch) {
        size_t batch = s.batch ? s.batch * GROWTH : FIRST_BATCH;
        s = (step){.batch = MIN(batch, b->options->batch), .requests_per_second = BATCH_RAMP_RATE};
        if (!take_step(b, &r, &s, err) || !report_step(b, &r, &s, err)) return false;
    }
    *best = r.best.batch;
    return report_ramp(b, &r, err);
}

/* Raises the rate until a step fails, then bisects between that and the last one that passed. */
static bool ramp_rate(bench *b, ramp *r, size_t batch, double first_rate, error *err) {
    double passing = 0, failing = 0;
    for (int growths = 0, bisections = 0; growths < GROWTHS_MAX && bisections < BISECTIONS;) {
        step s = {.batch = batch};
        if (failing > 0) {
            s.requests_per_second = (passing + failing) / 2;
            bisections++;
        } else {
            s.requests_per_second = passing > 0 ? passing * GROWTH : first_rate;
            growths++;
        }
        if (!take_step(b, r, &s, err) || !report_step(b, r, &s, err)) return false;
        if (s.passed) {
            passing = s.requests_per_second;
        } else {
            failing = s.requests_per_second;
        }
    }
    return report_ramp(b, r, err);
}

static bool overload(bench *b, ramp *r, error *err) {
    if (!r->best.batch) return true;
    step s = {
        .batch = r->best.batch,
        .requests_per_second = OVERLOAD_RATE * r->best.rows_per_second / (double)r->best.batch,
        .overloads = true,
    };
    if (!take_step(b, r, &s, err)) return false;
    json_t *row = offer_row(b, r, &s);
    results_set(row, "peak_percent", 100 * s.rows_per_second / r->best.rows_per_second);
    results_set(row, "peak_memory_bytes", r->peak_memory_bytes);
    return results_add(b->results, "overloads", row, err);
}

static bool run_ramps(bench *b, error *err) {
    size_t batch;
    ramp large = {.name = "request rate", .failing = NAN}, small = {.name = "small batches", .failing = NAN};
    if (!ramp_batch(b, &batch, err)) return false;
    if (batch) {
        if (!ramp_rate(b, &large, batch, BATCH_RAMP_RATE * GROWTH, err) || !overload(b, &large, err)) return false;
    }
    return ramp_rate(b, &small, MIN(SMALL_BATCH, b->options->batch), SMALL_RAMP_RATE, err);
}

bool command_throughput(const options *o, results *r, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!o->signals[signal]) continue;
        bench b = {.options = o, .results = r};
        bool ok = stream_open(&b.stream, o, signal, STREAM_OPEN_ENDED, err);
        if (ok) {
            ok = target_open(&b.target, o, err) && run_ramps(&b, err);
            ok = target_close(&b.target, ok, err);
        }
        stream_close(&b.stream);
        if (!ok) return false;
    }
    return true;
}
