#include "ingest/ingest.h"

#include <stdlib.h>

#include "ingest/declared_types.h"
#include "ingest/internal.h"

/* The engine writes rows out on one thread, at a low priority. Decoding on every core would starve that until the rows'
 * memory was full, and then leave all cores but one idle until it had caught up. */
static bool engine_is_behind(void *context) {
    budget *row_memory = context;
    return budget_used(row_memory) > row_memory->limit / 5 * 3;
}

static bool create_parts(ingest *in, error *err) {
    const ingest_config *config = &in->config;
    in->refusals = refusals_create();
    in->series_limit = series_limit_create(config->max_series, config->row_memory);
    in->families = families_create(config->row_memory);
    in->nesting = nesting_create();
    in->name_limit = name_limit_create();
    in->warm_up = warm_up_create(&(warm_up_config){
        .engine = config->engine,
        .query_memory = config->query_memory,
        .series_limit = in->series_limit,
        .families = in->families,
        .nesting = in->nesting,
    });
    if (!in->refusals || !in->series_limit || !in->families || !in->nesting || !in->name_limit || !in->warm_up)
        return error_no_memory(err);
    declared_types_load(config->catalog, in->families);

    in->decoders = workers_start("decode", config->decode_threads, err);
    if (!in->decoders) return false;
    workers_spare_a_core(in->decoders, engine_is_behind, config->row_memory);
    return true;
}

bool ingest_open(const ingest_config *config, ingest **out, error *err) {
    ingest *in = calloc(1, sizeof *in);
    if (!in) return error_no_memory(err);
    in->config = *config;
    in->resends.stored = config->receipts;
    if (!create_parts(in, err)) {
        ingest_close(in);
        return false;
    }
    /* The gate comes last, because its timer cannot be freed until the loop has run again. */
    gate_open(&in->gate, config->loop, config->body_limit_bytes, config->admission_wait_ns);
    *out = in;
    return true;
}

void ingest_drain(ingest *in) {
    if (in) in->draining = true;
}

void ingest_stop(ingest *in) {
    if (!in) return;
    assert(in->draining);
    workers_stop(in->decoders);
    in->decoders = NULL;
    gate_close(&in->gate);
}

void ingest_close(ingest *in) {
    if (!in) return;
    assert(!in->decoders);
    warm_up_destroy(in->warm_up);
    otlp_cache_clear(&in->decoder_cache);
    series_limit_destroy(in->series_limit);
    families_destroy(in->families);
    nesting_destroy(in->nesting);
    name_limit_destroy(in->name_limit);
    refusals_destroy(in->refusals);
    free(in);
}

refusals *ingest_refusals(const ingest *in) { return in->refusals; }

families *ingest_families(const ingest *in) { return in->families; }
