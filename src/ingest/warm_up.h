/* warm_up.h: after a start, rebuilds from the stored rows what ingest keeps only in memory.
 *
 * The work is done lazily, for each project when it first sends the signal concerned. */
#pragma once

#include "codec/otlp/series_limit.h"
#include "codec/prometheus/families.h"
#include "ingest/nesting/nesting.h"
#include "store/engine.h"

typedef struct warm_up warm_up;

/* Everything here is borrowed. */
typedef struct {
    engine *engine;
    budget *query_memory;
    series_limit *series_limit;
    families *families;
    nesting *nesting;
} warm_up_config;

typedef enum {
    WARM_UP_SERIES,   /* Tells `series_limit` which series are active. */
    WARM_UP_FAMILIES, /* Tells `families` the types of Prometheus' metrics. */
    WARM_UP_NESTING,  /* Tells `nesting` the latest requests, whose outer spans may still come. */
} warm_up_subject;

/* Returns NULL without memory. */
warm_up *warm_up_create(const warm_up_config *config);
/* Accepts NULL. */
void warm_up_destroy(warm_up *w);

/* Warms up one subject for a project, unless that has been done. Call it from a decode worker: the first call, and any
 * that come meanwhile, block for at most a few seconds. What has not been read by then is learnt anew from senders. */
void warm_up_once(warm_up *w, project_id owner, warm_up_subject subject);
