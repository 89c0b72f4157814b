/* internal.h: the state of ingest, for the files of this folder that take requests through it. */
#pragma once

#include "base/workers.h"
#include "ingest/gate.h"
#include "ingest/ingest.h"
#include "ingest/name_limit.h"
#include "ingest/nesting/nesting.h"
#include "ingest/resends.h"
#include "ingest/warm_up.h"

struct ingest {
    ingest_config config;

    /* Only the event loop's thread uses these. */
    bool draining;
    gate gate;
    resends resends;

    /* Each of these does its own locking. */
    workers *decoders;
    refusals *refusals;
    otlp_cache decoder_cache;
    series_limit *series_limit;
    families *families;
    nesting *nesting;
    name_limit *name_limit;
    warm_up *warm_up;
};
