#include "scans/judge.h"

#include "check/check.h"
#include "scans/figures.h"
#include "scans/judge_keys.h"

#define PERCENTILE_TOLERANCE (0.01 + FIGURES_ROUNDING)

/* Each function of this kind puts the reply's figures into `got`, which starts empty, and checks them. */
typedef bool reply_check(const question *q, const truth *want, const json_t *reply, json_t *got, error *why);

/* Adds an entry of a list, in which each label may come only once. */
static bool add_entry(json_t *got, const char *label, double number, error *why) {
    if (json_object_get(got, label)) return check_wrong(why, "\"%s\" is there twice", label);
    if (!figures_add(got, number, "%s", label)) return error_no_memory(why);
    return true;
}

static double number_at(const json_t *array, size_t index) {
    const json_t *item = json_array_get(array, index);
    return json_is_number(item) ? json_number_value(item) : NAN;
}

static bool check_descending(const json_t *got, error *why) {
    double previous = INFINITY;
    const char *label;
    json_t *number;
    json_object_foreach((json_t *)got, label, number) {
        if (json_number_value(number) > previous) return check_wrong(why, "\"%s\" is out of order", label);
        previous = json_number_value(number);
    }
    return true;
}

static bool check_statistic(const question *q, const truth *want, json_t *got, error *why) {
    if (q->kind == ASK_TOP) return figures_check_top(got, want->values, QUESTION_TOP, why);
    if (q->kind == ASK_P95)
        return figures_check_all(got, want->values, PERCENTILE_TOLERANCE, why) && check_descending(got, why);
    /* A count of no rows may be 0, or have no group. */
    if (json_object_size(got) > 1) return check_wrong(why, "a count has %zu groups", json_object_size(got));
    double count = json_object_size(got) ? results_get(got, "") : 0;
    if (count == (double)want->total) return true;
    return check_wrong(why, "the count is %.0f, not %.0f", count, (double)want->total);
}

static bool check_groups(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    const json_t *groups = json_object_get(reply, "groups");
    for (size_t i = 0; i < json_array_size(groups); i++) {
        const json_t *group = json_array_get(groups, i);
        const char *label = q->is_grouped ? results_text(json_object_get(group, "labels"), q->key->name) : "";
        if (!add_entry(got, label, results_get(json_object_get(group, "values"), question_statistic(q)), why))
            return false;
    }
    if (!check_statistic(q, want, got, why) || !check_count(reply, "total_rows", want->total, why)) return false;
    return !q->is_grouped || check_count(reply, "total", want->groups, why);
}

static bool check_rows(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    const json_t *rows = json_object_get(reply, "rows");
    if (!q->is_grouped && json_array_size(rows) != 1) return check_wrong(why, "a count must have one row");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const char *label = q->is_grouped ? json_string_value(json_array_get(row, 0)) : "";
        if (!add_entry(got, label ? label : "", number_at(row, q->is_grouped), why)) return false;
    }
    return check_statistic(q, want, got, why);
}

static bool add_points(json_t *got, const char *label, const json_t *points, error *why) {
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        if (!figures_add(got, number_at(point, 1), TRUTH_POINT_LABEL, label, number_at(point, 0)))
            return error_no_memory(why);
    }
    return true;
}

/* The series of a chart that is not grouped are added up, since that of logs has one for each severity. */
static bool check_chart(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    const json_t *list = json_object_get(reply, "series");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *series = json_array_get(list, i);
        const char *label = q->is_grouped ? results_text(json_object_get(series, "labels"), q->key->name) : "";
        if (!add_points(got, label, json_object_get(series, "points"), why)) return false;
    }
    return figures_check_all(got, want->values, 0, why) && check_count(reply, "total", want->total, why);
}

static bool is_in_bucket(const json_t *bucket, double ms) {
    double from = results_get(bucket, "from"), to = results_get(bucket, "to");
    return ms == from || (ms > from && ms < to);
}

/* Counts the truth's cells in a bucket of the reply, into `cells` and `*count`. */
static bool count_bucket(const truth *want, const json_t *bucket, const char *label, json_t *cells, uint64_t *count) {
    for (size_t i = 0; i < json_array_size(want->values); i++) {
        const json_t *cell = json_array_get(want->values, i);
        if (!is_in_bucket(bucket, number_at(cell, 0))) continue;
        *count += (uint64_t)number_at(cell, 2);
        if (!figures_add(cells, number_at(cell, 2), TRUTH_POINT_LABEL, label, number_at(cell, 1))) return false;
    }
    return true;
}

static bool check_buckets(const truth *want, const json_t *buckets, json_t *got, json_t *cells, error *why) {
    uint64_t counted = 0;
    double previous_to = 0;
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        const json_t *bucket = json_array_get(buckets, i);
        char label[48];
        snprintf(label, sizeof label, "the bucket from %.9g", results_get(bucket, "from"));
        if (!(results_get(bucket, "from") >= previous_to)) return check_wrong(why, "%s is out of order", label);
        previous_to = results_get(bucket, "to");
        uint64_t count = 0;
        if (!count_bucket(want, bucket, label, cells, &count)) return error_no_memory(why);
        if (!check_count(bucket, "count", count, why)) return error_wrap(why, "%s", label);
        if (!add_points(got, label, json_object_get(bucket, "points"), why)) return false;
        counted += count;
    }
    if (counted != want->total) return check_wrong(why, "the buckets leave out some durations");
    return figures_check_all(got, cells, 0, why);
}

static bool check_heatmap(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    (void)q;
    json_t *cells = json_object();
    if (!cells) return error_no_memory(why);
    bool right = check_buckets(want, json_object_get(reply, "buckets"), got, cells, why);
    json_decref(cells);
    return right && check_count(reply, "total", want->total, why);
}

static bool check_slowest(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    (void)q;
    const json_t *spans = json_object_get(reply, "spans");
    for (size_t i = 0; i < json_array_size(spans); i++) {
        const json_t *span = json_array_get(spans, i);
        if (!add_entry(got, results_text(span, "span_id"), results_get(span, "duration_ms"), why)) return false;
    }
    return figures_check_top(got, want->values, QUESTION_TOP, why);
}

static const char *node_name(const json_t *nodes, const json_t *edge, const char *end) {
    return results_text(json_array_get(nodes, (size_t)json_integer_value(json_object_get(edge, end))), "name");
}

/* Returns the time of all the edge's calls. Its mean is in whole nanoseconds, so that leaves a range, of which this
 * takes the point that is nearest to the truth. */
static double edge_ms(const truth *want, const json_t *edge, const char *from, const char *to) {
    char label[FIGURES_LABEL_MAX];
    snprintf(label, sizeof label, TRUTH_EDGE_LABEL, "ms", from, to);
    double calls = results_get(edge, "calls"), ms = calls * results_get(edge, "mean_ms");
    if (isnan(ms)) return NAN;
    return fmin(fmax(results_get(want->values, label), ms - calls / MILLISECOND_NS), ms + calls / MILLISECOND_NS);
}

static bool check_map(const question *q, const truth *want, const json_t *reply, json_t *got, error *why) {
    (void)q;
    const json_t *nodes = json_object_get(reply, "nodes"), *edges = json_object_get(reply, "edges");
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        const char *name = results_text(node, "name");
        if (strcmp(results_text(node, "type"), "service") != 0) continue;
        ok = figures_add(got, results_get(node, "count"), TRUTH_NODE_LABEL, "requests", name) &&
             figures_add(got, results_get(node, "errors"), TRUTH_NODE_LABEL, "errors", name);
    }
    for (size_t i = 0; ok && i < json_array_size(edges); i++) {
        const json_t *edge = json_array_get(edges, i);
        const char *from = node_name(nodes, edge, "from"), *to = node_name(nodes, edge, "to");
        double calls = results_get(edge, "calls");
        ok = figures_add(got, calls, TRUTH_EDGE_LABEL, "calls", from, to) &&
             figures_add(got, results_get(edge, "errors"), TRUTH_EDGE_LABEL, "errors", from, to) &&
             figures_add(got, edge_ms(want, edge, from, to), TRUTH_EDGE_LABEL, "ms", from, to);
    }
    if (!ok) return error_no_memory(why);
    return figures_check_all(got, want->values, 0, why);
}

static bool check_exact(const json_t *reply, error *why) {
    const char *partial = results_text(reply, "partial");
    if (*partial) return check_wrong(why, "the reply is partial: %s", partial);
    if (json_object_get(reply, "sample")) return check_wrong(why, "the reply is of a sample");
    return true;
}

static bool run_check(reply_check *check_reply, const question *q, const truth *want, const json_t *reply, error *why) {
    json_t *got = json_object();
    if (!got) return error_no_memory(why);
    bool right = check_reply(q, want, reply, got, why);
    json_decref(got);
    return right;
}

bool judge_reply(const question *q, const truth *want, const json_t *reply, error *why) {
    if (!check_exact(reply, why)) return false;
    switch (q->kind) {
    case ASK_COUNT:
    case ASK_TOP:
    case ASK_P95: return run_check(check_groups, q, want, reply, why);
    case ASK_CHART: return run_check(check_chart, q, want, reply, why);
    case ASK_FACETS: return judge_facets(want, reply, why);
    case ASK_COMPARE: return judge_comparison(want, reply, why);
    case ASK_HEATMAP: return run_check(check_heatmap, q, want, reply, why);
    case ASK_SLOWEST: return run_check(check_slowest, q, want, reply, why);
    case ASK_MAP: return run_check(check_map, q, want, reply, why);
    }
    UNREACHABLE();
}

bool judge_rows(const question *q, const truth *want, const json_t *reply, error *why) {
    return check_exact(reply, why) && run_check(check_rows, q, want, reply, why);
}
