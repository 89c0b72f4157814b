#include "query/metrics/exemplars.h"

#include <math.h>

#include "query/chart.h"

/* Summaries have no exemplars, so the points themselves are read. If the range has more points than this, only some
 * stretches of time are read, which together hold about this many. */
#define POINTS_READ_MAX 1000000
#define STRETCHES 8
#define STEPS 64

typedef struct {
    grid_key key;
    uint64_t points;
    int64_t last_ns;
} counted_step;

typedef struct {
    grid_key key;
    exemplar_row row; /* Without its texts, which are in `kept`. */
    buffer kept;
} exemplar_cell;

typedef struct {
    downsample_sink sink;
    point_sink exemplars;
    query *query;
    grid steps;
    uint64_t points;
    grid cells;
} exemplar_search;

static bool open_series(downsample_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool open_exemplars(point_sink *self, const series *s, void **handle, error *err) {
    (void)s;
    (void)err;
    *handle = self;
    return true;
}

static bool read_id(slice message, uint32_t number, void *id, size_t size) {
    slice sent = value_field(message, PB_LEN(number)).bytes;
    if (sent.len == size) memcpy(id, sent.ptr, size);
    return sent.len == size;
}

/* Decodes an exemplar of the point `of`. Returns false unless it has a trace id and a value. */
static bool read_exemplar(slice message, const point *of, exemplar_row *out) {
    *out = (exemplar_row){.time_ns = of->time_ns, .value = NAN};
    uint64_t time_ns = value_field(message, PB_FIXED64(EXEMPLAR_TIME)).number;
    if (time_ns && time_ns < INT64_MAX) out->time_ns = (int64_t)time_ns;
    pb_field real = value_field(message, PB_FIXED64(EXEMPLAR_DOUBLE));
    pb_field integer = value_field(message, PB_FIXED64(EXEMPLAR_INT));
    if (real.tag) out->value = pb_double(real.number);
    if (integer.tag) out->value = (double)(int64_t)integer.number;
    read_id(message, EXEMPLAR_SPAN_ID, &out->span, sizeof out->span);
    return read_id(message, EXEMPLAR_TRACE_ID, &out->trace, sizeof out->trace) && trace_id_is_set(&out->trace) &&
           !isnan(out->value);
}

/* Ties are decided by what was sent, so that the answer does not depend on the order of a scan. */
static bool is_better(const exemplar_row *a, const exemplar_row *b) {
    if (a->value != b->value) return a->value > b->value;
    return a->time_ns != b->time_ns ? a->time_ns > b->time_ns : memcmp(&a->trace, &b->trace, sizeof a->trace) > 0;
}

static bool add_point(point_sink *self, void *handle, const point *p, uint64_t arrival, error *err) {
    (void)handle;
    (void)arrival;
    exemplar_search *s = CONTAINER_OF(self, exemplar_search, exemplars);
    value_walk exemplars = value_walk_field(p->extra ? p->extra->exemplars : SLICE(""), 1);
    for (slice message; value_next_message(&exemplars, &message);) {
        exemplar_row next;
        if (!read_exemplar(message, p, &next)) continue;
        exemplar_cell *cell = grid_cell(&s->cells, 0, p->time_ns);
        if (!cell) return query_no_memory(s->query, err);
        if (cell->row.time_ns && !is_better(&next, &cell->row)) continue;
        cell->row = next;
        cell->kept.account = s->query->memory;
        buffer_clear(&cell->kept);
        pb_write_bytes(&cell->kept, p->series->source->service);
        pb_write_bytes(&cell->kept, p->series->attributes);
        pb_write_bytes(&cell->kept, message);
        if (!buffer_ok(&cell->kept, err)) return false;
    }
    return true;
}

static bool count_downsample(downsample_sink *self, void *handle, const downsample *d, uint64_t arrival, error *err) {
    (void)handle;
    (void)arrival;
    exemplar_search *s = CONTAINER_OF(self, exemplar_search, sink);
    counted_step *step = grid_cell(&s->steps, 0, d->first.time_ns);
    if (!step) return query_no_memory(s->query, err);
    step->points += d->points;
    step->last_ns = MAX(step->last_ns, d->last.time_ns);
    s->points += d->points;
    return true;
}

/* Reads a sample of the range. A stretch ends with each step in which the count of points passes another eighth of the
 * total. */
static bool read_stretches(exemplar_search *s, scan points, error *err) {
    query *q = s->query;
    grid_sort(&s->steps);
    uint64_t passed = 0;
    for (size_t i = 0; i < table_count(&s->steps.cells); i++) {
        const counted_step *step = table_at(&s->steps.cells, i);
        uint64_t stretches = (passed + step->points) * STRETCHES / s->points - passed * STRETCHES / s->points;
        passed += step->points;
        if (stretches == 0) continue;
        double steps_read = (double)stretches * POINTS_READ_MAX / STRETCHES / (double)step->points;
        double length_ns = steps_read * (double)(step->last_ns - step->key.start_ns);
        points.from_ns =
            MAX(q->from_ns, step->last_ns - (int64_t)MIN(length_ns, (double)s->steps.step_ns * STEPS / STRETCHES));
        points.to_ns = step->last_ns + 1;
        if (!engine_scan_exemplars(q->engine, &points, &s->exemplars, err)) return false;
    }
    return true;
}

static bool read_points(exemplar_search *s, error *err) {
    query *q = s->query;
    scan points;
    if (!query_scan(q, SIGNAL_METRICS, FILTER_SERIES, &points, err)) return false;
    points.step_ns = s->steps.step_ns = query_round_step_ns(q->to_ns - q->from_ns, STEPS);
    if (!engine_scan_downsamples(q->engine, &points, &s->sink, err)) return false;
    s->exemplars = (point_sink){.name = s->sink.name, .open = open_exemplars, .add = add_point};
    q->exemplars_sampled = s->points > POINTS_READ_MAX;
    return q->exemplars_sampled ? read_stretches(s, points, err)
                                : engine_scan_exemplars(q->engine, &points, &s->exemplars, err);
}

static bool list_rows(exemplar_search *s, exemplar_row **rows, size_t *count, error *err) {
    arena *results = &s->query->results;
    grid_sort(&s->cells);
    *count = table_count(&s->cells.cells);
    *rows = ARENA_ARRAY(results, exemplar_row, *count);
    if (!*rows) return query_no_memory(s->query, err);
    for (size_t i = 0; i < *count; i++) {
        const exemplar_cell *cell = table_at(&s->cells.cells, i);
        slice kept = buffer_slice(&cell->kept);
        if (!arena_keep(results, &kept)) return query_no_memory(s->query, err);
        pb_reader texts = pb_open(kept);
        exemplar_row *row = &(*rows)[i];
        *row = cell->row;
        row->service = pb_read_bytes(&texts);
        row->series_attributes = pb_read_bytes(&texts);
        row->exemplar = pb_read_bytes(&texts);
    }
    return true;
}

bool query_exemplars(query *q, slice name, exemplar_row **rows, size_t *count, error *err) {
    exemplar_search s = {.sink = {.name = name, .open = open_series, .add = count_downsample}, .query = q};
    grid_init(&s.steps, q, sizeof(counted_step));
    grid_init(&s.cells, q, sizeof(exemplar_cell));
    bool ok = read_points(&s, err) && list_rows(&s, rows, count, err);
    for (size_t i = 0; i < table_count(&s.cells.cells); i++)
        buffer_free(&((exemplar_cell *)table_at(&s.cells.cells, i))->kept);
    grid_free(&s.cells);
    grid_free(&s.steps);
    return ok;
}
