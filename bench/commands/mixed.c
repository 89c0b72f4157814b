/* Reads during ingest. All signals are first filled at once, which gives the server's capacity for each and the pages
 * something to show. The pages are timed on the idle server, beside slow queries, and then while a share of that
 * capacity is offered. Before and after, the server is left alone, to see what that costs. */
#include <stdlib.h>

#include "commands/commands.h"
#include "harness/interrupt.h"
#include "harness/progress.h"
#include "harness/samples.h"
#include "load/fill.h"
#include "pages/page_loader.h"
#include "pages/slow_queries.h"

/* Between rounds of pages: people do not reload without pause, and every answer has to be checked afterwards. */
#define ROUND_PAUSE_NS SECOND_NS
#define ROUNDS_MIN 20
/* The server is left alone, or crowded, for this fraction of the load's duration. */
#define SHORT_PHASE_DIVISOR 3

typedef enum { PHASE_IDLE, PHASE_SLOW_QUERIES, PHASE_BUSY, PHASE_COUNT } phase;

typedef struct {
    stream stream;
    page_loader loader;
    load *load;
    load_totals totals;
    double capacity;
    buffer samples[PAGES_PUBLISHED][PHASE_COUNT];
} signal_run;

typedef struct {
    const options *options;
    results *results;
    target target;
    signal_run runs[SIGNAL_COUNT];
    size_t count;
    double slow_ms; /* The median of the slow queries. */
} mix;

/* Ends the loads that were started. Takes the outcome of the work beside them, and returns that of the whole. */
static bool finish_loads(mix *m, bool ok, error *err) {
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        if (!l->load) continue;
        error later;
        if (!ok) load_stop(l->load);
        ok = load_finish(l->load, &l->totals, ok ? err : &later) && ok;
        l->load = NULL;
    }
    return ok;
}

/* The first signal to send its rows stops the others, so that every rate is one that was reached in company. */
static bool fill_together(mix *m, error *err) {
    const options *o = m->options;
    load_plan plan = {.batch = o->batch, .connections = o->connections, .rows = o->rows};
    bool ok = true;
    for (signal_run *l = m->runs; ok && l < m->runs + m->count; l++) {
        ok = target_check_disk_space(&m->target, stream_disk_bytes(&l->stream, o->rows * m->count), err) &&
             load_start(&l->stream, &m->target, &plan, &l->load, err);
    }
    for (bool ended = !ok; !ended;) {
        for (signal_run *l = m->runs; l < m->runs + m->count; l++) ended |= load_wait(l->load, MILLISECOND_NS);
    }
    for (signal_run *l = m->runs; ok && l < m->runs + m->count; l++) load_stop(l->load);
    if (!finish_loads(m, ok, err)) return false;
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        if (!l->totals.rows)
            return error_fail(err, ERR_INVALID, "the first fill was too short to measure; raise --rows");
        l->capacity = (double)l->totals.rows * SECOND_NS / (double)l->totals.elapsed_ns;
    }
    return true;
}

/* While rows arrive, a page ends where all rows have been acknowledged, so that it has exactly one right answer. */
static bool load_round(mix *m, phase now, error *err) {
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        for (size_t i = 0; i < PAGES_PUBLISHED; i++) {
            int64_t to_ns =
                l->load ? load_acknowledged_before_ns(l->load) - l->loader.loads : l->stream.acknowledged.newest_ns + 1;
            pages_published(l->stream.workload, to_ns, &l->loader.list);
            double elapsed_ms;
            if (!page_loader_load(&l->loader, i, &elapsed_ms, err)) return false;
            samples_add(&l->samples[i][now], elapsed_ms);
        }
    }
    return true;
}

static bool load_rounds(mix *m, phase now, int64_t duration_ns, error *err) {
    int64_t end_ns = clock_steady_ns() + duration_ns;
    do {
        if (!interrupt_sleep(MIN(ROUND_PAUSE_NS, duration_ns / ROUNDS_MIN), err) || !load_round(m, now, err))
            return false;
    } while (clock_steady_ns() < end_ns);
    return true;
}

/* Only logs have a page that is sure to be slow. */
static bool load_beside_slow_queries(mix *m, error *err) {
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        if (l->stream.signal != SIGNAL_LOGS) continue;
        slow_queries *c;
        return slow_queries_start(&m->target, &l->stream.acknowledged, &c, err) &&
               slow_queries_finish(
                   c, load_rounds(m, PHASE_SLOW_QUERIES, m->options->duration_ns / SHORT_PHASE_DIVISOR, err),
                   &m->slow_ms, err);
    }
    return true;
}

static bool load_without_ingest(mix *m, error *err) {
    target_usage usage;
    int64_t waited_ns;
    bool ok = target_wait_until_idle(&m->target, &usage, &waited_ns, err);
    for (size_t i = 0; ok && i < m->options->repeats; i++) ok = load_round(m, PHASE_IDLE, err);
    ok = ok && load_beside_slow_queries(m, err);
    /* The rows still to come may fall inside the ranges of these answers. */
    for (signal_run *l = m->runs; ok && l < m->runs + m->count; l++) ok = page_loader_verify(&l->loader, err);
    return ok;
}

static bool measure_idle(mix *m, const char *when, error *err) {
    target_usage before, after;
    int64_t waited_ns, duration_ns = m->options->duration_ns / SHORT_PHASE_DIVISOR;
    if (!target_wait_until_idle(&m->target, &before, &waited_ns, err) || !interrupt_sleep(duration_ns, err) ||
        !target_measure(&m->target, &after, err))
        return false;
    json_t *row = json_pack("{ss ss}", "backend", m->target.label, "when", when);
    results_set(row, "core_percent", 100 * (after.cpu_seconds - before.cpu_seconds) * SECOND_NS / (double)duration_ns);
    results_set(row, "memory_bytes", after.memory_bytes);
    return results_add(m->results, "idle", row, err);
}

static double offered_rate(const mix *m, const signal_run *l) {
    return l->capacity * (double)m->options->load_percent / 100;
}

static bool load_busy(mix *m, error *err) {
    const options *o = m->options;
    double bytes = 0;
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        bytes += stream_disk_bytes(&l->stream, (uint64_t)(offered_rate(m, l) * (double)o->duration_ns / SECOND_NS));
    }
    bool ok = target_check_disk_space(&m->target, bytes, err);
    for (signal_run *l = m->runs; ok && l < m->runs + m->count; l++) {
        load_plan plan = {o->batch, o->connections, UINT64_MAX, o->duration_ns, offered_rate(m, l)};
        ok = load_start(&l->stream, &m->target, &plan, &l->load, err);
    }
    return finish_loads(m, ok && load_rounds(m, PHASE_BUSY, o->duration_ns, err), err);
}

static bool report_run(mix *m, signal_run *l, const target_usage *usage, error *err) {
    const char *signal = signal_name(l->stream.signal);
    json_t *row = results_row(m->results, m->target.label, signal);
    double seconds = (double)MAX(l->totals.elapsed_ns, m->options->duration_ns) / SECOND_NS;
    results_set(row, "capacity_rows_per_second", l->capacity);
    results_set(row, "target_rows_per_second", offered_rate(m, l));
    results_set(row, "rows_per_second", (double)l->totals.rows / seconds);
    results_set(row, "p50_ms", l->totals.p50_ms);
    results_set(row, "p99_ms", l->totals.p99_ms);
    results_set(row, "refused", (double)l->totals.refused);
    results_set(row, "restarts", usage->restarts);
    results_set(row, "peak_memory_bytes", usage->peak_memory_bytes);
    bool ok = results_add(m->results, "mixed_writes", row, err);
    for (size_t i = 0; ok && i < PAGES_PUBLISHED; i++) {
        row = results_row(m->results, m->target.label, signal);
        page_loader_describe(&l->loader, i, row);
        buffer *samples = l->samples[i];
        size_t loads = BUFFER_COUNT(&samples[PHASE_BUSY], double);
        double idle_ms = samples_percentile(&samples[PHASE_IDLE], 50);
        double p95_ms = samples_percentile(&samples[PHASE_BUSY], 95);
        results_set(row, "loads", (double)loads);
        results_set(row, "idle_ms", idle_ms);
        results_set(row, "median_ms", samples_percentile(&samples[PHASE_BUSY], 50));
        results_set(row, "p95_ms", p95_ms);
        results_set(row, "slowdown", p95_ms / idle_ms);
        results_set(row, "crowded_p95_ms", samples_percentile(&samples[PHASE_SLOW_QUERIES], 95));
        results_set(row, "slow_query_ms", m->slow_ms);
        ok = results_add(m->results, "mixed_pages", row, err);
    }
    return ok;
}

static bool run_mix(mix *m, error *err) {
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        if (!page_loader_check_empty(&m->target, l->stream.signal, err)) return false;
    }
    if (!measure_idle(m, "empty", err)) return false;
    progress_say("filling, to find the capacity");
    if (!fill_together(m, err) || !load_without_ingest(m, err)) return false;
    progress_say("loading pages at %u%% of it", (unsigned)m->options->load_percent);
    target_usage usage;
    if (!load_busy(m, err) || !target_measure(&m->target, &usage, err)) return false;

    verdict worst = VERDICT_RIGHT;
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        if (!page_loader_verify(&l->loader, err) || !report_run(m, l, &usage, err) ||
            !fill_check_count(l->stream.signal, &(target_usage){0}, &usage, l->stream.acknowledged.rows, err)) {
            return false;
        }
        worst = MAX(worst, page_loader_worst(&l->loader, PAGES_PUBLISHED));
    }
    return verdict_check(worst, err) && measure_idle(m, "after the load", err);
}

bool command_mixed(const options *o, results *r, error *err) {
    mix *m = calloc(1, sizeof *m);
    if (!m) return error_no_memory(err);
    m->options = o;
    m->results = r;
    m->slow_ms = NAN;
    bool ok = true;
    for (signal_kind signal = 0; ok && signal < SIGNAL_COUNT; signal++) {
        if (!o->signals[signal]) continue;
        signal_run *l = &m->runs[m->count++];
        l->loader.target = &m->target;
        l->loader.acknowledged = &l->stream.acknowledged;
        ok = stream_open(&l->stream, o, signal, STREAM_OPEN_ENDED, err);
    }
    ok = ok && target_close(&m->target, target_open(&m->target, o, err) && run_mix(m, err), err);
    for (signal_run *l = m->runs; l < m->runs + m->count; l++) {
        for (size_t i = 0; i < PAGES_PUBLISHED; i++) {
            for (phase each = 0; each < PHASE_COUNT; each++) buffer_free(&l->samples[i][each]);
        }
        page_loader_free(&l->loader);
        stream_close(&l->stream);
    }
    free(m);
    return ok;
}
