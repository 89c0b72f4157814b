/* Checks the charts of logs and of metrics, whose points are counts, means and rates. */
#include "check/check.h"

/* The server looks this far from the range for a counter's point. */
#define INCREASE_REACH_NS (35 * DAY_NS)

typedef struct {
    uint64_t count;
    double sum;
} aggregate;

typedef struct {
    size_t group;
    int64_t first_ns, last_ns; /* These are the times of its first and last points before the end of the range. */
    double last_value;
    int64_t next_ns;         /* This is the time of its first point after the range, or 0. */
    double slowest, fastest; /* These are its extreme rates per second between consecutive points. */
} counter;

typedef struct {
    check_grid grid;
    aggregate *cells;
    counter *counters; /* This has one for each series. It is NULL unless the metric is a counter. */
} chart_state;

static bool open_chart(check *c, size_t group_count, size_t (*group_of)(const check *c, const json_t *labels),
                       error *why) {
    chart_state *s = ARENA_NEW(c->memory, chart_state);
    c->state = s;
    if (!s) return error_no_memory(why);
    if (!check_grid_read(&s->grid, c, group_count, group_of, why)) return false;
    s->cells = ARENA_ARRAY(c->memory, aggregate, s->grid.cell_count);
    if (!s->cells) return error_no_memory(why);
    return true;
}

static size_t find_level(const check *c, const json_t *labels) {
    (void)c;
    for (size_t i = 0; i < COUNT(CHECK_LEVELS); i++) {
        if (strcmp(CHECK_LEVELS[i], results_text(labels, "severity")) == 0) return i;
    }
    return SIZE_MAX;
}

static bool open_logs(check *c, error *why) { return open_chart(c, COUNT(CHECK_LEVELS), find_level, why); }

static bool feed_logs(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    chart_state *s = c->state;
    for (size_t i = 0; i < count; i++)
        s->cells[check_grid_cell(&s->grid, check_level_of(rows[i]), rows[i]->time_ns)].count++;
    return true;
}

static bool finish_logs(check *c, error *why) {
    const chart_state *s = c->state;
    uint64_t total = 0;
    for (size_t i = 0; i < s->grid.cell_count; i++) {
        total += s->cells[i].count;
        if (check_grid_value(&s->grid, i, s->cells[i].count ? (double)s->cells[i].count : NAN, why)) continue;
        return error_wrap(why, "%s", CHECK_LEVELS[i / s->grid.bucket_count]);
    }
    return check_count(c->reply, "total", total, why);
}

const check_ops CHECK_LOG_CHART = {.open = open_logs, .feed = feed_logs, .finish = finish_logs};

static size_t find_service(const check *c, const json_t *labels) {
    if (!c->query->by_service) return json_object_size(labels) ? SIZE_MAX : 0;
    for (uint8_t i = 0; i < WORKLOAD_SERVICES; i++) {
        if (strcmp(workload_service_name(c->workload, i), results_text(labels, "service")) == 0) return i;
    }
    return SIZE_MAX;
}

static bool open_metric(check *c, error *why) {
    if (!open_chart(c, WORKLOAD_SERVICES, find_service, why)) return false;
    if (!c->query->metric->is_counter) return true;
    chart_state *s = c->state;
    c->lookback_ns = c->lookahead_ns = INCREASE_REACH_NS;
    s->counters = ARENA_ARRAY(c->memory, counter, workload_item_count(c->workload));
    if (!s->counters) return error_no_memory(why);
    return true;
}

/* Spreads the counter's increase since its last point over the buckets in between. A workload's counters never reset,
 * and started too long ago for their first point to count. */
static void feed_counter(const check *c, size_t group, const workload_row *row) {
    chart_state *s = c->state;
    counter *of = &s->counters[row->item];
    bool is_after = row->time_ns >= c->query->to_ns;
    if (of->next_ns) return;
    if (of->first_ns == 0) {
        *of = (counter){.group = group, .first_ns = row->time_ns, .last_ns = row->time_ns, .last_value = row->value};
        return;
    }
    double rate = (row->value - of->last_value) * SECOND_NS / (double)(row->time_ns - of->last_ns);
    /* Under load, a point after the range may not have been stored when the server answered. */
    bool is_first_known = !is_after && of->last_ns == of->first_ns;
    of->slowest = is_first_known ? rate : fmin(of->slowest, rate);
    of->fastest = fmax(of->fastest, rate);
    if (is_after) {
        of->next_ns = row->time_ns;
        return;
    }
    for (int64_t at_ns = MAX(of->last_ns, c->query->from_ns), end_ns; at_ns < row->time_ns; at_ns = end_ns) {
        end_ns = MIN(at_ns - at_ns % s->grid.step_ns + s->grid.step_ns, row->time_ns);
        s->cells[check_grid_cell(&s->grid, group, at_ns)].sum += rate * (double)(end_ns - at_ns);
    }
    of->last_ns = row->time_ns;
    of->last_value = row->value;
}

static bool feed_metric(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    chart_state *s = c->state;
    for (size_t i = 0; i < count; i++) {
        size_t group = c->query->by_service ? workload_service_of(c->workload, rows[i]) : 0;
        if (s->counters) {
            feed_counter(c, group, rows[i]);
            continue;
        }
        aggregate *cell = &s->cells[check_grid_cell(&s->grid, group, rows[i]->time_ns)];
        cell->count++;
        cell->sum += rows[i]->value;
    }
    return true;
}

/* The counters that one line of the chart sums, and the time that they cover. */
typedef struct {
    const counter *all, *end;
    size_t group;
    int64_t first_ns, last_ns; /* These are the times of the first and last points before the end of the range. */
    bool goes_on;              /* Some points come after the range. */
} counter_line;

static bool is_on_line(const counter *of, const counter_line *line) { return of->first_ns && of->group == line->group; }

static counter_line line_of(const check *c, size_t group) {
    const chart_state *s = c->state;
    counter_line line = {.all = s->counters,
                         .end = s->counters + workload_item_count(c->workload),
                         .group = group,
                         .first_ns = NEVER_NS};
    for (const counter *of = line.all; of < line.end; of++) {
        if (!is_on_line(of, &line)) continue;
        line.first_ns = MIN(line.first_ns, of->first_ns);
        line.last_ns = MAX(line.last_ns, MIN(of->last_ns, c->query->to_ns));
        line.goes_on |= of->next_ns != 0;
    }
    return line;
}

typedef struct {
    double low, high;
} rate_bounds;

/* Widens `bounds` to the rates that a line may have over a time. `known` is what it rose between its points. Before its
 * first point and after its last, each counter is taken to have risen no slower and no faster than it does elsewhere.
 */
static void widen_rate(rate_bounds *bounds, const counter_line *line, double known, int64_t from_ns, int64_t to_ns) {
    double low = known, high = known;
    for (const counter *of = line->all; of < line->end; of++) {
        if (!is_on_line(of, line)) continue;
        int64_t covered_ns = MAX(MIN(of->last_ns, to_ns) - MAX(of->first_ns, from_ns), 0);
        low += of->slowest * (double)(to_ns - from_ns - covered_ns);
        high += of->fastest * (double)(to_ns - from_ns - covered_ns);
    }
    bounds->low = fmin(bounds->low, low / (double)(to_ns - from_ns));
    bounds->high = fmax(bounds->high, high / (double)(to_ns - from_ns));
}

/* Checks one cell of a counter's chart. Where the rows say what each counter did, the bounds meet in one exact value.
 */
static bool check_rate(const check *c, const counter_line *line, size_t index, error *why) {
    const chart_state *s = c->state;
    int64_t start_ns = s->grid.start_ns + (int64_t)(index % s->grid.bucket_count) * s->grid.step_ns;
    int64_t from_ns = MAX(MAX(start_ns, c->query->from_ns), line->first_ns);
    int64_t end_ns = MIN(start_ns + s->grid.step_ns, c->query->to_ns), known_ns = MIN(end_ns, line->last_ns);
    double got = s->grid.got[index], known = s->cells[index].sum;
    rate_bounds bounds = {INFINITY, -INFINITY};
    if (from_ns < known_ns) widen_rate(&bounds, line, known, from_ns, known_ns);
    if (from_ns < end_ns && line->goes_on) widen_rate(&bounds, line, known, from_ns, end_ns);
    if (bounds.low > bounds.high) return check_grid_value(&s->grid, index, NAN, why);
    if (isnan(got) && known == 0) return true;
    if (isnan(got)) return check_grid_value(&s->grid, index, bounds.low, why);
    return check_grid_value(&s->grid, index, CLAMP(got, bounds.low, bounds.high), why);
}

static bool finish_metric(check *c, error *why) {
    const chart_state *s = c->state;
    counter_line line = {0};
    for (size_t i = 0; i < s->grid.cell_count; i++) {
        if (s->counters && i % s->grid.bucket_count == 0) line = line_of(c, i / s->grid.bucket_count);
        const aggregate *cell = &s->cells[i];
        double mean = cell->count ? cell->sum / (double)cell->count : NAN;
        bool right;
        if (s->counters) {
            right = check_rate(c, &line, i, why);
        } else {
            right = check_grid_value(&s->grid, i, mean, why);
        }
        if (right) continue;
        if (!c->query->by_service) return false;
        return error_wrap(why, "%s", workload_service_name(c->workload, (uint8_t)(i / s->grid.bucket_count)));
    }
    return true;
}

const check_ops CHECK_METRIC = {.open = open_metric, .feed = feed_metric, .finish = finish_metric};
