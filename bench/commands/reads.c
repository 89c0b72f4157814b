/* The command `reads` times pages as the store grows. For each level of a ladder of sizes, it fills the store to that
 * level, waits until the server is idle, times the pages, and checks their answers. */
#include <stdlib.h>

#include "commands/commands.h"
#include "harness/progress.h"
#include "harness/samples.h"
#include "load/fill.h"
#include "pages/baseline.h"
#include "pages/page_loader.h"

/* A level passes if the median of its published pages is within the first, and no load of one reaches the second. */
#define PASS_MEDIAN_MS 5000
#define PASS_SLOWEST_MS 6000
/* Beyond this the baseline would double the disk and the time of a run, only to miss its deadlines. */
#define BASELINE_ROWS_MAX 100000000

typedef struct {
    const options *options;
    results *results;
    stream stream;
    target target;
    baseline *baseline;
    double floor;
    uint64_t passed_level, failed_level; /* These are the first level that failed and the one before it, or 0. */
    verdict worst;
    bool ended;
} ladder;

/* The samples of one page's time, in milliseconds. */
typedef struct {
    buffer warm, cold, baseline;
} timings;

typedef struct {
    page_loader loader;
    timings timings[PAGES_MAX];
    double peak_memory_bytes, segments;
} level;

static bool load_page(level *v, size_t page_index, buffer *samples, error *err) {
    double elapsed_ms;
    target_usage usage;
    /* Waiting again for a page that has already failed or timed out would only make the run longer. */
    if (v->loader.outcomes[page_index].verdict != VERDICT_RIGHT) return true;
    if (!page_loader_load(&v->loader, page_index, &elapsed_ms, err) || !target_measure(v->loader.target, &usage, err))
        return false;
    samples_add(samples, elapsed_ms);
    v->peak_memory_bytes = fmax(v->peak_memory_bytes, usage.peak_memory_bytes);
    v->segments = usage.segments;
    return true;
}

static bool load_pages(ladder *l, level *v, error *err) {
    for (size_t round = 0; round < l->options->repeats; round++) {
        for (size_t i = 0; i < v->loader.list.count; i++) {
            if (!load_page(v, i, &v->timings[i].warm, err)) return false;
        }
    }
    for (size_t i = 0; target_is_ours(&l->target) && i < v->loader.list.count; i++) {
        if (!target_restart(&l->target, true, err) || !load_page(v, i, &v->timings[i].cold, err)) return false;
    }
    return true;
}

static bool load_baseline(ladder *l, level *v, error *err) {
    if (!l->baseline) return true;
    if (!baseline_fill(l->baseline, &l->stream.acknowledged, err)) return false;
    for (size_t i = 0; i < PAGES_PUBLISHED; i++) {
        const page *p = &v->loader.list.pages[i];
        const page_outcome *outcome = &v->loader.outcomes[i];
        for (size_t round = 0; outcome->verdict == VERDICT_RIGHT && round < l->options->repeats; round++) {
            double elapsed_ms;
            if (!baseline_load(l->baseline, p, outcome->matched_rows, &elapsed_ms, err)) {
                if (err->kind != ERR_TIMEOUT && err->kind != ERR_LIMIT) return false;
                progress_say("the baseline could not load %s: %s", p->name, err->message);
                break;
            }
            samples_add(&v->timings[i].baseline, elapsed_ms);
        }
    }
    return true;
}

static json_t *level_row(const ladder *l, uint64_t rows) {
    json_t *row = results_row(l->results, l->target.label, signal_name(l->stream.signal));
    results_set(row, "level", (double)rows);
    return row;
}

static bool report_pages(ladder *l, level *v, error *err) {
    for (size_t i = 0; i < v->loader.list.count; i++) {
        timings *t = &v->timings[i];
        json_t *row = level_row(l, l->stream.acknowledged.rows);
        page_loader_describe(&v->loader, i, row);
        results_set(row, "cold_ms", samples_percentile(&t->cold, 50));
        results_set(row, "median_ms", samples_percentile(&t->warm, 50));
        results_set(row, "min_ms", samples_percentile(&t->warm, 0));
        results_set(row, "max_ms", samples_percentile(&t->warm, 100));
        results_set(row, "baseline_ms", samples_percentile(&t->baseline, 50));
        results_set(row, "speedup", samples_percentile(&t->baseline, 50) / samples_percentile(&t->warm, 50));
        if (!results_add(l->results, "pages", row, err)) return false;
    }
    return true;
}

static bool report_level(ladder *l, level *v, error *err) {
    buffer medians = {0};
    double slowest_ms = 0;
    for (timings *t = v->timings; t < v->timings + PAGES_PUBLISHED; t++) {
        samples_add(&medians, samples_percentile(&t->warm, 50));
        slowest_ms = fmax(slowest_ms, fmax(samples_percentile(&t->warm, 100), samples_percentile(&t->cold, 100)));
    }
    double median_ms = samples_percentile(&medians, 50);
    buffer_free(&medians);

    uint64_t rows = l->stream.acknowledged.rows;
    verdict worst = page_loader_worst(&v->loader, v->loader.list.count);
    bool answered = !verdict_is_error(worst) && page_loader_worst(&v->loader, PAGES_PUBLISHED) == VERDICT_RIGHT;
    bool passed = answered && median_ms <= PASS_MEDIAN_MS && slowest_ms < PASS_SLOWEST_MS;
    if (passed && !l->failed_level) l->passed_level = rows;
    if (!passed && !l->failed_level) l->failed_level = rows;
    l->worst = verdict_worse(l->worst, worst);
    l->ended = !answered;

    char count[PROGRESS_COUNT_MAX];
    progress_say("%s at %s rows: %s; median %.1f ms, slowest %.1f ms", signal_name(l->stream.signal),
                 progress_count(count, (double)rows), passed ? "passed" : "failed", median_ms, slowest_ms);
    json_t *row = level_row(l, rows);
    json_object_set_new(row, "passed", json_boolean(passed));
    results_set(row, "median_ms", median_ms);
    results_set(row, "slowest_ms", slowest_ms);
    results_set(row, "segments", v->segments);
    results_set(row, "peak_memory_bytes", v->peak_memory_bytes);
    return results_add(l->results, "levels", row, err);
}

static bool climb_to(ladder *l, uint64_t rows, error *err) {
    if (rows > BASELINE_ROWS_MAX) {
        baseline_close(l->baseline);
        l->baseline = NULL;
    }
    if (!fill_run(&l->stream, &l->target, rows - l->stream.acknowledged.rows, l->floor, l->results, err)) return false;
    level *v = calloc(1, sizeof *v);
    if (!v) return error_no_memory(err);
    v->loader.target = &l->target;
    v->loader.acknowledged = &l->stream.acknowledged;
    bool ok = pages_all(&l->stream.acknowledged, &v->loader.list, err) && load_pages(l, v, err) &&
              page_loader_verify(&v->loader, err) && load_baseline(l, v, err) && report_pages(l, v, err) &&
              report_level(l, v, err);
    for (timings *t = v->timings; t < v->timings + PAGES_MAX; t++) {
        buffer_free(&t->warm);
        buffer_free(&t->cold);
        buffer_free(&t->baseline);
    }
    page_loader_free(&v->loader);
    free(v);
    return ok;
}

static bool climb(ladder *l, error *err) {
    const options *o = l->options;
    if (!page_loader_check_empty(&l->target, l->stream.signal, err) ||
        !fill_floor(&l->stream, o, o->levels[o->level_count - 1], &l->floor, err)) {
        return false;
    }
    if (o->baseline && !baseline_open(&l->baseline, l->stream.workload, err)) return false;
    for (size_t i = 0; i < o->level_count && !l->ended; i++) {
        if (!climb_to(l, o->levels[i], err)) return false;
    }
    json_t *row = level_row(l, l->passed_level);
    results_set(row, "failed_level", l->failed_level ? (double)l->failed_level : NAN);
    return results_add(l->results, "cliffs", row, err);
}

bool command_reads(const options *o, results *r, error *err) {
    verdict worst = VERDICT_RIGHT;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!o->signals[signal]) continue;
        ladder l = {.options = o, .results = r};
        bool ok = stream_open(&l.stream, o, signal, o->levels[o->level_count - 1], err);
        if (ok) {
            ok = target_open(&l.target, o, err) && climb(&l, err);
            ok = target_close(&l.target, ok, err);
        }
        baseline_close(l.baseline);
        stream_close(&l.stream);
        if (!ok) return false;
        worst = verdict_worse(worst, l.worst);
    }
    return verdict_check(worst, err);
}
