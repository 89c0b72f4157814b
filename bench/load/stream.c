#include "load/stream.h"

#include "base/clock.h"

/* With enough rows, a fleet at its natural rate would reach back before 1970, so it speeds up to fit into this. */
#define SPREAD_MAX_NS (3650 * DAY_NS)

workload_config stream_plan(const options *o, signal_kind signal, uint64_t planned_rows) {
    double rows = (double)planned_rows;
    double spread_ns = o->spread_ns ? (double)o->spread_ns : MIN(rows * workload_natural_row_ns(signal), SPREAD_MAX_NS);
    return (workload_config){
        .shape = o->shape,
        .signal = signal,
        .seed = o->seed,
        .origin_ns = clock_wall_ns() - (int64_t)spread_ns,
        .row_ns = spread_ns / rows,
    };
}

bool stream_open_planned(stream *s, const workload_config *config, error *err) {
    *s = (stream){.signal = config->signal};
    bool ok = workload_create(config, &s->workload, err);
    request_list_init(&s->acknowledged, s->workload);
    return ok;
}

bool stream_open(stream *s, const options *o, signal_kind signal, uint64_t planned_rows, error *err) {
    workload_config config = stream_plan(o, signal, planned_rows);
    return stream_open_planned(s, &config, err);
}

void stream_close(stream *s) {
    request_list_free(&s->acknowledged);
    workload_destroy(s->workload);
}

double stream_disk_bytes(const stream *s, uint64_t rows) {
    static const double PER_ROW[SHAPE_COUNT][SIGNAL_COUNT] = {
        [SHAPE_UNIFORM] = {[SIGNAL_SPANS] = 48, [SIGNAL_LOGS] = 56, [SIGNAL_METRICS] = 10},
        [SHAPE_FLEET] = {[SIGNAL_SPANS] = 56, [SIGNAL_LOGS] = 44, [SIGNAL_METRICS] = 4},
    };
    return (double)rows * PER_ROW[workload_configuration(s->workload)->shape][s->signal];
}
