/* The command `mixed` times pages during ingest.
 *
 * It first fills all signals at once, which gives the server's capacity for each, and gives the pages something to
 * show. It times the pages on the idle server, then beside slow queries, and then while a share of that capacity is
 * offered. At the start and at the end it measures what the server uses when it is left alone. */
#include <stdlib.h>

#include "commands/commands.h"
#include "harness/interrupt.h"
#include "harness/progress.h"
#include "harness/samples.h"
#include "load/fill.h"
#include "pages/page_loader.h"
#include "pages/slow_queries.h"

/* The pause between rounds of pages is at most this. People do not reload without a pause, and every answer has to be
 * checked afterwards. */
#define ROUND_PAUSE_NS SECOND_NS
#define ROUNDS_MIN 20
/* The idle measurements and the phase with slow queries each last for --duration divided by this. */
#define SHORT_PHASE_DIVISOR 3

typedef enum { PHASE_IDLE, PHASE_SLOW_QUERIES, PHASE_BUSY, PHASE_COUNT } phase;

typedef struct {
    stream stream;
    page_loader loader;
    load *load; /* This is NULL unless rows are being sent. */
    load_totals totals;
    double capacity; /* The first fill reached this many rows a second. */
    buffer samples[PAGES_PUBLISHED][PHASE_COUNT];
} signal_run;

typedef struct {
    const options *options;
    results *results;
    target target;
    signal_run runs[SIGNAL_COUNT];
    size_t count;
    double slow_ms; /* This is the median time of the slow queries. */
} mix;

/* Waits for the loads that were started. `ok` and `err` hold the outcome of the work that was done beside them; if that
 * failed, the loads are stopped first. The first error is the one that is kept. */
static bool finish_loads(mix *m, bool ok, error *err) {
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        if (!run->load) continue;
        error later;
        if (!ok) load_stop(run->load);
        if (!load_finish(run->load, &run->totals, ok ? err : &later)) ok = false;
        run->load = NULL;
    }
    return ok;
}

/* Finds the capacity for each signal. The first signal to send all its rows stops the others, so that every rate was
 * reached while all signals were being sent. */
static bool fill_together(mix *m, error *err) {
    const options *o = m->options;
    load_plan plan = {.batch = o->batch, .connections = o->connections, .rows = o->rows};
    bool ok = true;
    for (signal_run *run = m->runs; ok && run < m->runs + m->count; run++) {
        ok = target_check_disk_space(&m->target, stream_disk_bytes(&run->stream, o->rows * m->count), err) &&
             load_start(&run->stream, &m->target, &plan, &run->load, err);
    }
    for (bool ended = !ok; !ended;) {
        for (signal_run *run = m->runs; run < m->runs + m->count; run++) ended |= load_wait(run->load, MILLISECOND_NS);
    }
    for (signal_run *run = m->runs; ok && run < m->runs + m->count; run++) load_stop(run->load);
    if (!finish_loads(m, ok, err)) return false;
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        if (!run->totals.rows)
            return error_fail(err, ERR_INVALID, "the first fill was too short to measure; raise --rows");
        run->capacity = (double)run->totals.rows * SECOND_NS / (double)run->totals.elapsed_ns;
    }
    return true;
}

/* While rows arrive, a page ends where all rows have been acknowledged, so that it has exactly one right answer. */
static bool load_round(mix *m, phase now, error *err) {
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        for (size_t i = 0; i < PAGES_PUBLISHED; i++) {
            int64_t to_ns = run->load ? load_acknowledged_before_ns(run->load) - run->loader.loads
                                      : run->stream.acknowledged.newest_ns + 1;
            pages_published(run->stream.workload, to_ns, &run->loader.list);
            double elapsed_ms;
            if (!page_loader_load(&run->loader, i, &elapsed_ms, err)) return false;
            samples_add(&run->samples[i][now], elapsed_ms);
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
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        if (run->stream.signal != SIGNAL_LOGS) continue;
        slow_queries *slow;
        if (!slow_queries_start(&m->target, &run->stream.acknowledged, &slow, err)) return false;
        bool ok = load_rounds(m, PHASE_SLOW_QUERIES, m->options->duration_ns / SHORT_PHASE_DIVISOR, err);
        return slow_queries_finish(slow, ok, &m->slow_ms, err);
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
    for (signal_run *run = m->runs; ok && run < m->runs + m->count; run++) ok = page_loader_verify(&run->loader, err);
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

static double offered_rate(const mix *m, const signal_run *run) {
    return run->capacity * (double)m->options->load_percent / 100;
}

static bool load_busy(mix *m, error *err) {
    const options *o = m->options;
    double bytes = 0;
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        bytes += stream_disk_bytes(&run->stream, (uint64_t)(offered_rate(m, run) * (double)o->duration_ns / SECOND_NS));
    }
    bool ok = target_check_disk_space(&m->target, bytes, err);
    for (signal_run *run = m->runs; ok && run < m->runs + m->count; run++) {
        load_plan plan = {
            .batch = o->batch,
            .connections = o->connections,
            .rows = UINT64_MAX,
            .duration_ns = o->duration_ns,
            .rate = offered_rate(m, run),
        };
        ok = load_start(&run->stream, &m->target, &plan, &run->load, err);
    }
    if (ok) ok = load_rounds(m, PHASE_BUSY, o->duration_ns, err);
    return finish_loads(m, ok, err);
}

static bool report_run(mix *m, signal_run *run, const target_usage *usage, error *err) {
    const char *signal = signal_name(run->stream.signal);
    json_t *row = results_row(m->results, m->target.label, signal);
    double seconds = (double)MAX(run->totals.elapsed_ns, m->options->duration_ns) / SECOND_NS;
    results_set(row, "capacity_rows_per_second", run->capacity);
    results_set(row, "target_rows_per_second", offered_rate(m, run));
    results_set(row, "rows_per_second", (double)run->totals.rows / seconds);
    results_set(row, "p50_ms", run->totals.p50_ms);
    results_set(row, "p99_ms", run->totals.p99_ms);
    results_set(row, "refused", (double)run->totals.refused);
    results_set(row, "restarts", usage->restarts);
    results_set(row, "peak_memory_bytes", usage->peak_memory_bytes);
    bool ok = results_add(m->results, "mixed_writes", row, err);
    for (size_t i = 0; ok && i < PAGES_PUBLISHED; i++) {
        row = results_row(m->results, m->target.label, signal);
        page_loader_describe(&run->loader, i, row);
        buffer *samples = run->samples[i];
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
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        if (!page_loader_check_empty(&m->target, run->stream.signal, err)) return false;
    }
    if (!measure_idle(m, "empty", err)) return false;
    progress_say("filling, to find the capacity");
    if (!fill_together(m, err) || !load_without_ingest(m, err)) return false;
    progress_say("loading pages at %u%% of it", (unsigned)m->options->load_percent);
    target_usage usage;
    if (!load_busy(m, err) || !target_measure(&m->target, &usage, err)) return false;

    verdict worst = VERDICT_RIGHT;
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        if (!page_loader_verify(&run->loader, err) || !report_run(m, run, &usage, err) ||
            !fill_check_count(run->stream.signal, &(target_usage){0}, &usage, run->stream.acknowledged.rows, err)) {
            return false;
        }
        worst = verdict_worse(worst, page_loader_worst(&run->loader, PAGES_PUBLISHED));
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
        signal_run *run = &m->runs[m->count++];
        run->loader.target = &m->target;
        run->loader.acknowledged = &run->stream.acknowledged;
        ok = stream_open(&run->stream, o, signal, STREAM_OPEN_ENDED, err);
    }
    if (ok) {
        ok = target_open(&m->target, o, err) && run_mix(m, err);
        ok = target_close(&m->target, ok, err);
    }
    for (signal_run *run = m->runs; run < m->runs + m->count; run++) {
        for (size_t i = 0; i < PAGES_PUBLISHED; i++) {
            for (phase each = 0; each < PHASE_COUNT; each++) buffer_free(&run->samples[i][each]);
        }
        page_loader_free(&run->loader);
        stream_close(&run->stream);
    }
    free(m);
    return ok;
}
