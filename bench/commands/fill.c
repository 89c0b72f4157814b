/* The command `fill` fills a store with each signal in turn, --repeats times, and reports the medians. */
#include "load/fill.h"
#include "commands/commands.h"
#include "harness/samples.h"

static bool fill_once(const options *o, signal_kind signal, results *r, error *err) {
    stream s;
    bool ok = stream_open(&s, o, signal, o->rows, err);
    if (ok) {
        target t;
        double floor;
        ok = target_open(&t, o, err) && fill_floor(&s, o, o->rows, &floor, err) &&
             fill_run(&s, &t, o->rows, floor, r, err);
        ok = target_close(&t, ok, err);
    }
    stream_close(&s);
    return ok;
}

/* Returns a percentile of the column `key` over the last `count` rows of a table. */
static double percentile_of(const json_t *rows, size_t count, const char *key, size_t percent) {
    buffer samples = {0};
    for (size_t i = json_array_size(rows) - count; i < json_array_size(rows); i++) {
        samples_add(&samples, results_get(json_array_get(rows, i), key));
    }
    double value = samples_percentile(&samples, percent);
    buffer_free(&samples);
    return value;
}

static bool add_medians(results *r, signal_kind signal, size_t count, error *err) {
    static const char *const KEYS[] = {"rows",        "batch",         "rows_per_second",   "cpu_per_million",
                                       "floor_ratio", "bytes_per_row", "floor_per_million", "peak_memory_bytes"};
    const json_t *fills = json_object_get(r->root, "fills");
    json_t *row = results_row(r, results_text(json_array_get(fills, 0), "backend"), signal_name(signal));
    for (size_t i = 0; i < COUNT(KEYS); i++) results_set(row, KEYS[i], percentile_of(fills, count, KEYS[i], 50));
    results_set(row, "cpu_per_million_min", percentile_of(fills, count, "cpu_per_million", 0));
    results_set(row, "cpu_per_million_max", percentile_of(fills, count, "cpu_per_million", 100));
    return results_add(r, "fill_medians", row, err);
}

bool command_fill(const options *o, results *r, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!o->signals[signal]) continue;
        for (size_t i = 0; i < o->repeats; i++) {
            if (!fill_once(o, signal, r, err)) return false;
        }
        if (o->repeats > 1 && !add_medians(r, signal, o->repeats, err)) return false;
    }
    return true;
}
