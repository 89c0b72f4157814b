#include "ingest/warm_up.h"

#include <stdlib.h>

#include "base/logger.h"
#include "base/mutex.h"
#include "base/table.h"
#include "model/classic.h"
#include "query/records.h"

/* The request that waits for a warm-up must still be answered within the 10 s that SDKs allow. */
#define WARM_UP_MAX_NS (2 * SECOND_NS)
/* This is longer than Prometheus keeps what it could not send. */
#define FAMILIES_LOOKBACK_NS DAY_NS
/* This is twice what an SDK sends at a time. */
#define NESTING_SPANS 1024

struct warm_up {
    warm_up_config config;
    mutex lock; /* Guards `is_done`. */
    pthread_cond_t finished;
    table is_done; /* A bool by project and subject, which is false while its warm-up runs. */
};

/* One subject's scan for one project. It has a sink for each subject, and uses one. */
typedef struct {
    const warm_up_config *config;
    project_id project;
    int64_t now_ns;
    cancel timeout;
    account memory;
    scan_caveats caveats;
    series_sink series;
    point_count_sink metrics;
    record_sink spans;
} warm_up_scan;

warm_up *warm_up_create(const warm_up_config *config) {
    warm_up *w = calloc(1, sizeof *w);
    if (!w) return NULL;
    w->config = *config;
    mutex_init(&w->lock);
    pthread_cond_init(&w->finished, NULL);
    table_init(&w->is_done, sizeof(bool), NULL);
    return w;
}

void warm_up_destroy(warm_up *w) {
    if (!w) return;
    table_free(&w->is_done);
    pthread_cond_destroy(&w->finished);
    mutex_destroy(&w->lock);
    free(w);
}

static scan metrics_since(warm_up_scan *w, int64_t from_ns) {
    static const filter every_series = {.subject = FILTER_SERIES};
    return (scan){
        .project = w->project,
        .signal = SIGNAL_METRICS,
        .from_ns = from_ns,
        .to_ns = INT64_MAX,
        .filter = &every_series,
        .cancel = &w->timeout,
        .memory = &w->memory,
        .caveats = &w->caveats,
    };
}

static void warn_of_metrics(const char *what, const error *err) {
    log_warn("could not read back all %s: %s", what, err->kind == ERR_TIMEOUT ? "there are too many" : err->message);
}

static bool add_series(series_sink *self, const series *s, error *err) {
    warm_up_scan *w = CONTAINER_OF(self, warm_up_scan, series);
    series_report report = {
        .project = w->project, .now_ns = w->now_ns, .deadline_ns = w->timeout.deadline_ns, .stored = true};
    return series_limit_admit(w->config->series_limit, &report, s, err);
}

static void warm_up_series(warm_up_scan *w) {
    w->series.add = add_series;
    scan recent = metrics_since(w, w->now_ns - SERIES_SILENCE_NS);
    error err;
    if (!engine_scan_series(w->config->engine, &recent, &w->series, &err)) warn_of_metrics("active series", &err);
}

static bool add_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                       error *err) {
    (void)points;
    (void)arrival;
    (void)err;
    warm_up_scan *w = CONTAINER_OF(self, warm_up_scan, metrics);
    if (classic_is_source(from)) families_warm_up(w->config->families, w->project, m);
    return true;
}

static void warm_up_families(warm_up_scan *w) {
    w->metrics.add = add_metric;
    /* Whole days are whole segments, whose summaries can answer the scan. */
    scan recent = metrics_since(w, (w->now_ns - FAMILIES_LOOKBACK_NS) / DAY_NS * DAY_NS);
    error err;
    if (!engine_count_points(w->config->engine, &recent, &w->metrics, &err)) warn_of_metrics("Prometheus types", &err);
}

static bool add_span(record_sink *self, const record *row, row_position position, error *err) {
    (void)position;
    (void)err;
    warm_up_scan *w = CONTAINER_OF(self, warm_up_scan, spans);
    nesting_warm_up(w->config->nesting, w->project, row);
    return true;
}

static void warm_up_nesting(warm_up_scan *w) {
    w->spans.add = add_span;
    query q = {.project = w->project,
               .to_ns = INT64_MAX,
               .filter = SLICE(NESTING_FILTER),
               .cancel = &w->timeout,
               .memory = &w->memory,
               .results.account = &w->memory};
    scan latest;
    error err;
    if (!query_scan(&q, SIGNAL_SPANS, FILTER_SPANS, &latest, &err) ||
        !engine_scan_newest(w->config->engine, &latest, POSITION_LAST, NESTING_SPANS, &w->spans, &err))
        log_warn("could not read back the latest requests: %s", err.message);
    arena_free(&q.results);
}

static void run(const warm_up_config *config, project_id owner, warm_up_subject subject) {
    int64_t deadline_ns = clock_steady_ns() + WARM_UP_MAX_NS;
    warm_up_scan w = {
        .config = config,
        .project = owner,
        .now_ns = clock_wall_ns(),
        .timeout = {.deadline_ns = deadline_ns},
        .memory = {.from = config->query_memory, .deadline_ns = deadline_ns},
    };
    switch (subject) {
    case WARM_UP_SERIES: warm_up_series(&w); break;
    case WARM_UP_FAMILIES: warm_up_families(&w); break;
    case WARM_UP_NESTING: warm_up_nesting(&w); break;
    }
}

void warm_up_once(warm_up *w, project_id owner, warm_up_subject subject) {
    uint32_t key[] = {owner, subject};
    bool is_first;
    mutex_lock(&w->lock);
    bool *is_done = table_upsert(&w->is_done, SLICE_OF_OBJECT(key), &is_first);
    while (is_done && !is_first && !*is_done) mutex_wait(&w->lock, &w->finished);
    mutex_unlock(&w->lock);
    if (!is_done || !is_first) return;

    run(&w->config, owner, subject);
    mutex_lock(&w->lock);
    *is_done = true;
    pthread_cond_broadcast(&w->finished);
    mutex_unlock(&w->lock);
}
