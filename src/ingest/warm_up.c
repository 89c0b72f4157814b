#include "ingest/warm_up.h"

#include "base/logger.h"
#include "model/classic.h"
#include "query/records.h"
#include "server/state.h"

/* The request that waits for it must still be answered within the 10 s that SDKs allow. */
#define RECALL_MAX_NS (2 * SECOND_NS)
/* Longer than Prometheus keeps what it could not send. */
#define FAMILIES_SPAN_NS DAY_NS
/* Twice what an SDK sends at a time. */
#define RECALLED_SPANS 1024

typedef struct {
    point_count_sink sink;
    series_sink series;
    server *server;
    series_report report;
} recalling;

void recall_init(recall_state *r) {
    mutex_init(&r->lock);
    pthread_cond_init(&r->finished, NULL);
    table_init(&r->is_done, sizeof(bool), NULL);
}

void recall_free(recall_state *r) {
    table_free(&r->is_done);
    pthread_cond_destroy(&r->finished);
    mutex_destroy(&r->lock);
}

static bool take_series(series_sink *self, const series *s, error *err) {
    recalling *r = CONTAINER_OF(self, recalling, series);
    return series_limit_admit(r->server->series_limit, &r->report, s, err);
}

static bool take_metric(point_count_sink *self, const source *from, const metric *m, uint64_t points, uint64_t arrival,
                        error *err) {
    (void)points, (void)arrival, (void)err;
    recalling *r = CONTAINER_OF(self, recalling, sink);
    if (classic_is_source(from)) families_recall(r->server->families, r->report.project, m);
    return true;
}

static void recall_metrics(server *s, project_id owner, recall_subject subject) {
    int64_t now_ns = clock_wall_ns();
    cancel patience = {.deadline_ns = clock_steady_ns() + RECALL_MAX_NS};
    account memory = {.from = &s->query_memory, .deadline_ns = patience.deadline_ns};
    recalling r = {{take_metric}, {take_series}, s, {owner, now_ns, patience.deadline_ns, .stored = true}};
    scan recent = {.project = owner,
                   .signal = SIGNAL_METRICS,
                   .from_ns = now_ns - SERIES_SILENCE_NS,
                   .to_ns = INT64_MAX,
                   .filter = &(filter){.subject = FILTER_SERIES},
                   .cancel = &patience,
                   .memory = &memory,
                   .caveats = &(scan_caveats){0}};
    /* Whole days are whole segments, whose summaries answer. */
    if (subject == RECALL_FAMILIES) recent.from_ns = (now_ns - FAMILIES_SPAN_NS) / DAY_NS * DAY_NS;
    error err;
    bool ok = subject == RECALL_SERIES ? engine_scan_series(s->engine, &recent, &r.series, &err)
                                       : engine_count_points(s->engine, &recent, &r.sink, &err);
    if (!ok) {
        log_warn("could not recall all %s: %s", subject == RECALL_SERIES ? "active series" : "Prometheus types",
                 err.kind == ERR_TIMEOUT ? "there are too many" : err.message);
    }
}

typedef struct {
    record_sink sink;
    nesting *nesting;
    project_id project;
} span_recalling;

static bool take_span(record_sink *self, const record *row, row_position position, error *err) {
    (void)position, (void)err;
    span_recalling *r = CONTAINER_OF(self, span_recalling, sink);
    nesting_recall(r->nesting, r->project, row);
    return true;
}

static void recall_requests(server *s, project_id owner) {
    cancel patience = {.deadline_ns = clock_steady_ns() + RECALL_MAX_NS};
    account memory = {.from = &s->query_memory, .deadline_ns = patience.deadline_ns};
    query q = {.project = owner,
               .to_ns = INT64_MAX,
               .filter = SLICE(NESTING_FILTER),
               .cancel = &patience,
               .memory = &memory,
               .results.account = &memory};
    span_recalling r = {{take_span}, s->nesting, owner};
    scan latest;
    error err;
    if (!query_scan(&q, SIGNAL_SPANS, FILTER_SPANS, &latest, &err) ||
        !engine_scan_newest(s->engine, &latest, POSITION_LAST, RECALLED_SPANS, &r.sink, &err))
        log_warn("could not recall the latest requests: %s", err.message);
    arena_free(&q.results);
}

void recall_once(server *s, project_id owner, recall_subject subject) {
    recall_state *r = &s->recall;
    uint32_t key[] = {owner, subject};
    bool is_first;
    mutex_lock(&r->lock);
    bool *is_done = table_upsert(&r->is_done, SLICE_OF_OBJECT(key), &is_first);
    while (is_done && !is_first && !*is_done) mutex_wait(&r->lock, &r->finished);
    mutex_unlock(&r->lock);
    if (!is_done || !is_first) return;

    if (subject == RECALL_REQUESTS) {
        recall_requests(s, owner);
    } else {
        recall_metrics(s, owner, subject);
    }
    mutex_lock(&r->lock);
    *is_done = true;
    pthread_cond_broadcast(&r->finished);
    mutex_unlock(&r->lock);
}
