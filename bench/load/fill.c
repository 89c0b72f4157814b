#include "load/fill.h"

#include <inttypes.h>
#include <math.h>

#include "harness/progress.h"
#include "load/floor.h"

/* This is enough for a steady figure, and far more than a processor's caches hold. */
#define FLOOR_SAMPLE_ROWS 1000000

bool fill_floor(const stream *s, const options *o, uint64_t rows, double *floor, error *err) {
    floor_figures figures;
    if (!floor_measure(s->workload, o, MIN(rows, FLOOR_SAMPLE_ROWS), &figures, err)) return false;
    *floor = figures.floor;
    return true;
}

bool fill_check_count(signal_kind signal, const target_usage *before, const target_usage *after, uint64_t acknowledged,
                      error *err) {
    double added = after->rows[signal] - before->rows[signal];
    if (isnan(added) || added == (double)acknowledged) return true;
    return error_fail(err, ERR_CORRUPT, "the server acknowledged %" PRIu64 " rows of %s, but its count grew by %.0f",
                      acknowledged, signal_name(signal), added);
}

static bool send_rows(stream *s, const target *t, uint64_t rows, load_totals *totals, error *err) {
    load_plan plan = {.batch = t->options->batch, .connections = t->options->connections, .rows = rows};
    load *l;
    if (!load_start(s, t, &plan, &l, err)) return false;
    progress bar = progress_start(signal_name(s->signal), rows);
    while (!load_wait(l, 200 * MILLISECOND_NS)) progress_update(&bar, load_rows(l));
    progress_end();
    return load_finish(l, totals, err);
}

bool fill_run(stream *s, target *t, uint64_t rows, double floor, results *r, error *err) {
    target_usage before, after;
    load_totals totals;
    int64_t waited_ns;
    if (!target_check_disk_space(t, stream_disk_bytes(s, rows), err) ||
        !target_wait_until_idle(t, &before, &waited_ns, err) || !send_rows(s, t, rows, &totals, err)) {
        return false;
    }
    char count[PROGRESS_COUNT_MAX];
    double seconds = (double)totals.elapsed_ns / SECOND_NS;
    progress_say("%s: sent %s rows in %.1f s", signal_name(s->signal), progress_count(count, (double)rows), seconds);
    if (!target_wait_until_idle(t, &after, &waited_ns, err) ||
        !fill_check_count(s->signal, &before, &after, rows, err)) {
        return false;
    }
    if (after.unsealed_rows > 0) {
        progress_say("%s rows are not sealed yet, which the CPU and disk figures leave out",
                     progress_count(count, after.unsealed_rows));
    }

    double cpu_per_million = (after.cpu_seconds - before.cpu_seconds) * 1e6 / (double)rows;
    json_t *row = results_row(r, t->label, signal_name(s->signal));
    json_object_set_new(row, "compression", json_string(options_compression_name(t->options->compression)));
    json_object_set_new(row, "protocol", json_string(t->options->grpc ? "grpc" : "http"));
    json_object_set_new(row, "count_verified", json_boolean(t->is_pintail));
    results_set(row, "rows", (double)totals.rows);
    results_set(row, "batch", (double)t->options->batch);
    results_set(row, "connections", (double)t->options->connections);
    results_set(row, "seconds", seconds);
    results_set(row, "digest_seconds", (double)waited_ns / SECOND_NS);
    results_set(row, "rows_per_second", (double)rows / seconds);
    results_set(row, "p50_ms", totals.p50_ms);
    results_set(row, "p99_ms", totals.p99_ms);
    results_set(row, "refused", (double)totals.refused);
    results_set(row, "restarts", after.restarts - before.restarts);
    results_set(row, "cpu_per_million", cpu_per_million);
    results_set(row, "floor_per_million", floor);
    results_set(row, "floor_ratio", cpu_per_million / floor);
    results_set(row, "peak_memory_bytes", after.peak_memory_bytes);
    results_set(row, "bytes_per_row", (after.disk_bytes - before.disk_bytes) / (double)rows);
    results_set(row, "unsealed_rows", after.unsealed_rows);
    return results_add(r, "fills", row, err);
}
