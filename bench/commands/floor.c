/* The command `floor` measures the least that ingest of each signal could cost. It needs no server. */
#include "load/floor.h"
#include "commands/commands.h"
#include "load/stream.h"

bool command_floor(const options *o, results *r, error *err) {
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (!o->signals[signal]) continue;
        stream s;
        floor_figures figures;
        bool ok = stream_open(&s, o, signal, o->rows, err) && floor_measure(s.workload, o, o->rows, &figures, err);
        stream_close(&s);
        if (!ok) return false;

        json_t *row = results_row(r, NULL, signal_name(signal));
        json_object_set_new(row, "compression", json_string(options_compression_name(o->compression)));
        results_set(row, "batch", (double)o->batch);
        results_set(row, "floor_per_million", figures.floor);
        results_set(row, "inflate_per_million", figures.inflate);
        results_set(row, "generator_per_million", figures.generator);
        results_set(row, "wire_bytes_per_row", figures.wire_bytes);
        results_set(row, "plain_bytes_per_row", figures.plain_bytes);
        if (!results_add(r, "floors", row, err)) return false;
    }
    return true;
}
