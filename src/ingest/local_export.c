#include "ingest/local_export.h"

#include <semaphore.h>

#include "server/state.h"

/* For memory, which a seal may have to free first. */
#define PATIENCE_NS MINUTE_NS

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

bool server_append(server *s, otlp_payload payload, batch *rows, error *err) {
    waiting_write w = {{payload, rows, .done = on_written}, .err = err};
    sem_init(&w.finished, 0, 0);
    s->engine->ops->append(s->engine, &w.write);
    while (sem_wait(&w.finished) != 0) continue; /* A signal has come. */
    sem_destroy(&w.finished);
    return w.ok;
}

static bool decode(server *s, const otlp_payload *payload, otlp_cache *cache, batch **rows, error *err) {
    otlp_options options = {
        .max_inflated_bytes = payload->body.len,
        .max_row_bytes = s->max_row_bytes,
        .oldest_ns = INT64_MIN,
        .newest_ns = INT64_MAX,
        .scratch_memory = &s->scratch_memory,
        .row_memory = &s->row_memory,
        .cache = cache,
        .deadline_ns = clock_steady_ns() + PATIENCE_NS,
    };
    otlp_result decoded;
    if (!otlp_decode(payload, &options, &decoded, err)) return false;
    *rows = decoded.rows;
    return decoded.refused_total == 0 || error_fail(err, ERR_INVALID, "%s", decoded.message);
}

bool server_decode(server *s, const otlp_payload *payload, batch **rows, error *err) {
    return decode(s, payload, NULL, rows, err);
}

bool server_export(server *s, signal_kind signal, slice request, error *err) {
    otlp_payload payload = {signal, PROJECT_DEFAULT, OTLP_PROTOBUF, OTLP_PLAIN, clock_wall_ns(), request};
    batch *rows = NULL;
    bool ok = decode(s, &payload, &s->decoder_cache, &rows, err) &&
              (rows->count == 0 || server_append(s, payload, rows, err));
    batch_release(rows);
    return ok;
}
