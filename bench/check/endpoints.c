/* Checks the endpoint table and the latency chart. */
#include <inttypes.h>
#include <stdlib.h>

#include "check/check.h"

#define APDEX_THRESHOLD_NS (500 * MILLISECOND_NS)
#define PERCENTILE_TOLERANCE 0.010000001

/* A percentile that the reply claims. It is right if the duration at its rank lies in [low_ns, high_ns]. */
typedef struct {
    int64_t low_ns, high_ns;
    uint64_t below, not_above; /* These count the durations under low_ns, and those up to high_ns. */
} claim;

static claim claim_of(double ms) {
    if (!(ms >= 0 && ms < 1e12)) return (claim){.low_ns = 0, .high_ns = -1};
    double ns = ms * MILLISECOND_NS;
    return (claim){.low_ns = (int64_t)(ns / (1 + PERCENTILE_TOLERANCE)),
                   .high_ns = (int64_t)ceil(ns / (1 - PERCENTILE_TOLERANCE))};
}

static inline void claim_add(claim *c, int64_t duration_ns) {
    c->below += duration_ns < c->low_ns;
    c->not_above += duration_ns <= c->high_ns;
}

static bool claim_holds(const claim *c, unsigned percent, uint64_t count, double ms, error *why) {
    uint64_t rank = (count * percent + 99) / 100;
    if (c->below < rank && rank <= c->not_above) return true;
    return check_wrong(why, "p%u of %" PRIu64 " spans is given as %.6g ms, which is more than 1%% too %s", percent,
                       count, ms, c->below >= rank ? "high" : "low");
}

static const struct {
    const char *key;
    unsigned percent;
} PERCENTILES[] = {{"p50_ms", 50}, {"p95_ms", 95}, {"p99_ms", 99}};

typedef struct {
    const char *service, *name;
    size_t item;
    uint64_t count, errors, apdex_halves, total_ns;
    int64_t max_ns;
    claim claims[COUNT(PERCENTILES)];
} endpoint;

typedef struct {
    claim claim;
    uint64_t count;
} latency_cell;

typedef struct {
    endpoint *endpoints; /* These are indexed by item, until rank_endpoints sorts them. */
    size_t count;
    check_grid grid;
    latency_cell *cells;
} endpoint_state;

static bool open_state(check *c, error *why) {
    endpoint_state *s = ARENA_NEW(c->memory, endpoint_state);
    c->state = s;
    if (!s) return error_no_memory(why);
    s->count = workload_item_count(c->workload);
    s->endpoints = ARENA_ARRAY(c->memory, endpoint, s->count);
    if (!s->endpoints) return error_no_memory(why);
    for (size_t i = 0; i < s->count; i++) {
        const workload_item *item = workload_item_at(c->workload, i);
        s->endpoints[i] = (endpoint){
            .service = workload_service_name(c->workload, item->service),
            .name = item->name,
            .item = i,
        };
    }
    return true;
}

static size_t find_endpoint(const check *c, const json_t *named) {
    const endpoint_state *s = c->state;
    for (size_t i = 0; i < s->count; i++) {
        if (strcmp(s->endpoints[i].name, results_text(named, "name")) == 0) return i;
    }
    return SIZE_MAX;
}

static int compare_endpoints(const void *left, const void *right) {
    const endpoint *a = left, *b = right;
    if (a->count != b->count) return COMPARE(b->count, a->count);
    int order = strcmp(a->service, b->service);
    return order ? order : strcmp(a->name, b->name);
}

/* Puts the endpoints in the API's order, and returns how many the first page holds. */
static size_t rank_endpoints(endpoint_state *s) {
    qsort(s->endpoints, s->count, sizeof *s->endpoints, compare_endpoints);
    size_t shown = 0;
    while (shown < MIN(s->count, PAGE_QUERY_LIMIT) && s->endpoints[shown].count) shown++;
    return shown;
}

static bool check_identity(const json_t *named, const endpoint *e, error *why) {
    return check_text(named, "service", slice_of(e->service), why) && check_text(named, "name", slice_of(e->name), why);
}

static bool open_table(check *c, error *why) {
    if (!open_state(c, why)) return false;
    endpoint_state *s = c->state;
    const json_t *list = json_object_get(c->reply, "endpoints");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        size_t item = find_endpoint(c, entry);
        for (size_t p = 0; item < s->count && p < COUNT(PERCENTILES); p++) {
            s->endpoints[item].claims[p] = claim_of(results_get(entry, PERCENTILES[p].key));
        }
    }
    return true;
}

static bool feed_table(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    endpoint_state *s = c->state;
    for (size_t i = 0; i < count; i++) {
        endpoint *e = &s->endpoints[rows[i]->item];
        int64_t ns = rows[i]->duration_ns;
        bool failed = rows[i]->code >= 500;
        e->count++;
        e->errors += failed;
        e->apdex_halves += failed ? 0 : (ns <= APDEX_THRESHOLD_NS) + (ns <= 4 * APDEX_THRESHOLD_NS);
        e->total_ns += (uint64_t)ns;
        e->max_ns = MAX(e->max_ns, ns);
        for (size_t p = 0; p < COUNT(PERCENTILES); p++) claim_add(&e->claims[p], ns);
    }
    return true;
}

static bool check_entry(const json_t *entry, const endpoint *e, error *why) {
    double count = (double)e->count;
    bool ok = check_identity(entry, e, why) && check_count(entry, "count", e->count, why) &&
              check_count(entry, "errors", e->errors, why) &&
              check_number(entry, "mean_ms", (double)e->total_ns / count / MILLISECOND_NS, why) &&
              check_number(entry, "max_ms", (double)e->max_ns / MILLISECOND_NS, why) &&
              check_number(entry, "apdex", (double)e->apdex_halves / 2 / count, why);
    for (size_t p = 0; ok && p < COUNT(PERCENTILES); p++) {
        ok = claim_holds(&e->claims[p], PERCENTILES[p].percent, e->count, results_get(entry, PERCENTILES[p].key), why);
    }
    return ok;
}

static bool finish_table(check *c, error *why) {
    endpoint_state *s = c->state;
    size_t shown = rank_endpoints(s);
    if (!check_length(c, "endpoints", shown, why)) return false;
    for (size_t i = 0; i < shown; i++) {
        const json_t *entry = json_array_get(json_object_get(c->reply, "endpoints"), i);
        if (!check_entry(entry, &s->endpoints[i], why)) return error_wrap(why, "%s", s->endpoints[i].name);
    }
    return true;
}

const check_ops CHECK_ENDPOINTS = {.open = open_table, .feed = feed_table, .finish = finish_table};

static bool open_chart(check *c, error *why) {
    if (!open_state(c, why)) return false;
    endpoint_state *s = c->state;
    if (!check_grid_read(&s->grid, c, s->count, find_endpoint, why)) return false;
    s->cells = ARENA_ARRAY(c->memory, latency_cell, s->grid.cell_count);
    if (!s->cells) return error_no_memory(why);
    for (size_t i = 0; i < s->grid.cell_count; i++) s->cells[i].claim = claim_of(s->grid.got[i]);
    return true;
}

static bool feed_chart(check *c, const workload_row *const *rows, size_t count, error *why) {
    (void)why;
    endpoint_state *s = c->state;
    for (size_t i = 0; i < count; i++) {
        latency_cell *cell = &s->cells[check_grid_cell(&s->grid, rows[i]->item, rows[i]->time_ns)];
        s->endpoints[rows[i]->item].count++;
        cell->count++;
        claim_add(&cell->claim, rows[i]->duration_ns);
    }
    return true;
}

static bool check_series(const endpoint_state *s, const endpoint *e, error *why) {
    const check_grid *g = &s->grid;
    for (size_t i = e->item * g->bucket_count; i < (e->item + 1) * g->bucket_count; i++) {
        const latency_cell *cell = &s->cells[i];
        if (!cell->count) {
            if (!check_grid_value(g, i, NAN, why)) return false;
        } else if (!claim_holds(&cell->claim, 95, cell->count, g->got[i], why)) {
            return check_grid_name_bucket(g, i, why);
        }
    }
    return true;
}

static bool finish_chart(check *c, error *why) {
    endpoint_state *s = c->state;
    size_t shown = rank_endpoints(s);
    if (!check_length(c, "series", shown, why)) return false;
    for (size_t i = 0; i < shown; i++) {
        const json_t *labels = json_object_get(json_array_get(json_object_get(c->reply, "series"), i), "labels");
        const endpoint *e = &s->endpoints[i];
        if (!check_identity(labels, e, why) || !check_series(s, e, why)) return error_wrap(why, "%s", e->name);
    }
    return true;
}

const check_ops CHECK_LATENCY_CHART = {.open = open_chart, .feed = feed_chart, .finish = finish_chart};
