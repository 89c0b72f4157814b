#include "load/stream.h"

#include "base/clock.h"

/* A fleet at its own pace would reach back before 1970 with enough rows, so past this it speeds up. */
#define SPREAD_MAX_NS (3650 * DAY_NS)

bool stream_open(stream *s, const options *o, signal_kind signal, uint64_t planned_rows, error *err) {
    double rows = (double)planned_rows;
    double spread_ns = o->spread_ns ? (double)o->spread_ns : MIN(rows * workload_natural_row_ns(signal), SPREAD_MAX_NS);
    workload_config config = {o->shape, signal, o->seed, clock_wall_ns() - (int64_t)spread_ns, spread_ns / rows};
    *s = (stream){.signal = signal};
    bool ok = workload_create(&config, &s->workload, err);
    request_list_init(&s->acknowledged, s->workload);
    return ok;
}

void stream_close(stream *s) {
    request_list_free(&s->acknowledged);
    workload_destroy(s->workload);
}

double stream_disk_bytes(const stream *s, uint64_t rows) {
    static const double PER_ROW[][SIGNAL_COUNT] = {[SHAPE_UNIFORM] = {48, 56, 10}, [SHAPE_FLEET] = {56, 44, 4}};
    return (double)rows * PER_ROW[workload_configuration(s->workload)->shape][s->signal];
}
