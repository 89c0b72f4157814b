#include "ingest/local_export.h"

#include <semaphore.h>

#include "ingest/internal.h"

/* The wait is long because a seal may have to free the memory first. */
#define MEMORY_WAIT_NS MINUTE_NS

typedef struct {
    engine_write write;
    sem_t finished;
    bool ok;
    error *err;
} waiting_write;

static void on_written(engine_write *write, const error *failure) {
    waiting_write *w = CONTAINER_OF(write, waiting_write, write);
    if (failure) *w->err = *failure;
    w->ok = !failure;
    sem_post(&w->finished);
}

bool local_export_append(ingest *in, otlp_payload payload, batch *rows, error *err) {
    assert(rows->count > 0);
    engine *e = in->config.engine;
    waiting_write w = {.write = {.payload = payload, .rows = rows, .done = on_written}, .err = err};
    sem_init(&w.finished, 0, 0);
    e->ops->append(e, &w.write);
    while (sem_wait(&w.finished) != 0) continue; /* A Unix signal interrupted the wait. */
    sem_destroy(&w.finished);
    return w.ok;
}

static bool decode(ingest *in, const otlp_payload *payload, otlp_cache *cache, batch **rows, error *err) {
    otlp_options options = {
        .max_inflated_bytes = payload->body.len,
        .max_row_bytes = in->config.max_row_bytes,
        .oldest_ns = INT64_MIN,
        .newest_ns = INT64_MAX,
        .scratch_memory = in->config.scratch_memory,
        .row_memory = in->config.row_memory,
        .cache = cache,
        .deadline_ns = clock_steady_ns() + MEMORY_WAIT_NS,
    };
    otlp_result decoded;
    if (!otlp_decode(payload, &options, &decoded, err)) return false;
    *rows = decoded.rows;
    if (decoded.refused_total > 0) return error_fail(err, ERR_INVALID, "%s", decoded.message);
    return true;
}

bool local_export_decode(ingest *in, const otlp_payload *payload, batch **rows, error *err) {
    return decode(in, payload, NULL, rows, err);
}

bool local_export(ingest *in, signal_kind signal, slice request, error *err) {
    otlp_payload payload = {
        .signal = signal,
        .project = PROJECT_DEFAULT,
        .format = OTLP_PROTOBUF,
        .compression = OTLP_PLAIN,
        .received_ns = clock_wall_ns(),
        .body = request,
    };
    batch *rows = NULL;
    bool ok = decode(in, &payload, &in->decoder_cache, &rows, err);
    if (ok && rows->count > 0) ok = local_export_append(in, payload, rows, err);
    batch_release(rows);
    return ok;
}
