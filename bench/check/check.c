#include "check/check.h"

#include <inttypes.h>

#include "base/units.h"

#define BUCKETS_MAX 100000

const char *const CHECK_LEVELS[] = {"unspecified", "trace", "debug", "info", "warn", "error", "fatal"};

bool check_count(const json_t *object, const char *key, uint64_t want, error *why) {
    double got = results_get(object, key);
    if (got == (double)want) return true;
    return check_wrong(why, "%s is %.0f, not %" PRIu64, key, got, want);
}

bool check_number(const json_t *object, const char *key, double want, error *why) {
    double got = results_get(object, key);
    if (check_close(got, want)) return true;
    return check_wrong(why, "%s is %.12g, not %.12g", key, got, want);
}

bool check_text(const json_t *object, const char *key, slice want, error *why) {
    const char *got = results_text(object, key);
    if (slice_equal(slice_of(got), want)) return true;
    return check_wrong(why, "%s is \"%s\", not \"%.*s\"", key, got, SLICE_ARGS(want));
}

bool check_length(const check *c, const char *key, size_t want, error *why) {
    const json_t *list = json_object_get(c->reply, key);
    if (c->reply && !json_is_array(list)) return check_wrong(why, "the reply has no list of %s", key);
    size_t got = json_array_size(list);
    if (got == want) return true;
    return check_wrong(why, "the reply has %zu %s, not %zu", got, key, want);
}

static bool read_points(check_grid *g, size_t group, const json_t *points, error *why) {
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i), *got = json_array_get(point, 1);
        double seconds = json_number_value(json_array_get(point, 0));
        int64_t start_s = g->start_ns / SECOND_NS, step_s = g->step_ns / SECOND_NS;
        double bucket = (seconds - (double)start_s) / (double)step_s;
        if (bucket < 0 || bucket >= (double)g->bucket_count || bucket != floor(bucket)) {
            return check_wrong(why, "no bucket of the range starts at %.0f", seconds);
        }
        double *cell = &g->got[group * g->bucket_count + (size_t)bucket];
        if (!isnan(*cell)) return check_wrong(why, "a series has two points at %.0f", seconds);
        if (json_is_number(got)) *cell = json_number_value(got);
    }
    return true;
}

bool check_grid_read(check_grid *g, const check *c, size_t group_count,
                     size_t (*group_of)(const check *c, const json_t *labels), error *why) {
    const page_query *q = c->query;
    double step_s = results_get(c->reply, "step");
    if (!(step_s >= 1 && step_s <= INT32_MAX)) return check_wrong(why, "the reply has no step");
    g->step_ns = (int64_t)step_s * SECOND_NS;
    g->start_ns = q->from_ns - q->from_ns % g->step_ns;
    g->bucket_count = (size_t)((q->to_ns - g->start_ns) / g->step_ns) + 1;
    if ((q->step_ns && g->step_ns != q->step_ns) || g->bucket_count > BUCKETS_MAX) {
        return check_wrong(why, "the step of %.0f s does not fit the request", step_s);
    }
    g->cell_count = group_count * g->bucket_count;
    g->got = ARENA_ARRAY(c->memory, double, g->cell_count);
    if (!g->got) return error_no_memory(why);
    for (size_t i = 0; i < g->cell_count; i++) g->got[i] = NAN;

    const json_t *list = json_object_get(c->reply, "series");
    if (!json_is_array(list)) return check_wrong(why, "the reply has no list of series");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *series = json_array_get(list, i);
        size_t group = group_of(c, json_object_get(series, "labels"));
        if (group >= group_count) return check_wrong(why, "series %zu has labels that were never sent", i + 1);
        if (!read_points(g, group, json_object_get(series, "points"), why)) return false;
    }
    return true;
}

bool check_grid_name_bucket(const check_grid *g, size_t cell, error *why) {
    char time[UNITS_TEXT_MAX];
    return error_wrap(why, "at %s",
                      units_format_time(time, g->start_ns + (int64_t)(cell % g->bucket_count) * g->step_ns));
}

bool check_grid_value(const check_grid *g, size_t cell, double want, error *why) {
    if (check_close(g->got[cell], want)) return true;
    if (isnan(want)) {
        error_set(why, ERR_INVALID, "there is a value of %.12g in an empty bucket", g->got[cell]);
    } else if (isnan(g->got[cell])) {
        error_set(why, ERR_INVALID, "the value %.12g is missing", want);
    } else {
        error_set(why, ERR_INVALID, "the value is %.12g, not %.12g", g->got[cell], want);
    }
    return check_grid_name_bucket(g, cell, why);
}
