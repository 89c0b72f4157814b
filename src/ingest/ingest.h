/* ingest.h: receives telemetry, and answers each sender once the engine has made its rows durable.
 *
 *     otlp_http, otlp_grpc, remote_write   the receivers: each checks a request's head, and words its answer
 *     upload                               takes one request through the steps below
 *       gate                               admits the body into memory                    on the event loop
 *       resends                            recognises a request that is stored already    on the event loop
 *       codec/otlp                         decodes the body into a batch                  on a decode worker
 *       nesting, name_limit                look at each span beside earlier ones          on a decode worker
 *       the engine's append                makes the batch durable
 *     refusals                             counts and logs what was turned away
 *     local_export                         stores rows that come from inside the process
 *
 * Unless a function says otherwise, call it on the event loop's thread, or while the loop is not running. */
#pragma once

#include <uv.h>

#include "accounts/accounts.h"
#include "codec/prometheus/families.h"
#include "ingest/refusals.h"
#include "store/engine.h"

typedef struct ingest ingest;

/* Everything that this points to is borrowed until ingest_close. */
typedef struct {
    uv_loop_t *loop;
    engine *engine;
    catalog *catalog;
    accounts *accounts;
    receipt_set *receipts; /* The engine loaded the receipts of recent requests into this set when it opened. */
    bool is_follower;      /* A follower's catalog is a copy, which ingest must not change. */

    budget *scratch_memory;  /* Pays for inflated and rewritten bodies. */
    budget *row_memory;      /* Pays for decoded rows. */
    budget *query_memory;    /* Pays for the scans of a warm-up. */
    size_t body_limit_bytes; /* The most that all request bodies may hold together. */
    size_t decode_threads;

    size_t max_request_bytes; /* Bounds a body both as it is sent and once it is inflated. */
    size_t max_row_bytes;
    series_bounds max_series;
    int64_t admission_wait_ns; /* How long a request may wait for memory. */
    const char *cors_origins;  /* A list that cors_check_list accepts, or NULL. */

    /* Returns how long a project keeps the rows of a signal, or NEVER_NS. Older rows are refused. */
    int64_t (*retention_ns)(void *context, const project *p, signal_kind signal);
    /* Is told of each uploaded batch once queries can see it. It runs on any thread, and must not block. */
    void (*on_stored)(void *context, const batch *rows, int64_t received_ns);
    void *context;
} ingest_config;

/* Copies `config` and starts the decode workers. */
bool ingest_open(const ingest_config *config, ingest **out, error *err);

/* Shutting down takes these three steps, each of which accepts NULL. */

/* Refuses new requests from now on. Those in flight go on to their answers. */
void ingest_drain(ingest *in);
/* Ends the decode workers. Call it once every request is answered, and before the engine closes. */
void ingest_stop(ingest *in);
/* Frees ingest. Since ingest_stop, the engine must have closed and the loop must have run once more. */
void ingest_close(ingest *in);

/* Any thread may call these two. Their results last until ingest_close. */
refusals *ingest_refusals(const ingest *in);
families *ingest_families(const ingest *in);
