/* options.h: what the server gives the alerts to work with. */
#pragma once

#include "alerts/config/config.h"
#include "catalog/catalog.h"
#include "store/engine.h"

/* `refusals_at` may give at most this many causes. */
#define ALERTS_CAUSES_MAX 64

typedef struct {
    alerts_config config;
    const char *data_dir;
    const char *base_url; /* The dashboard's address, for links. It is copied; all else is borrowed. */
    fs *disk;
    engine *engine;
    catalog *catalog;
    struct families *families; /* It may be NULL. */
    budget *query_memory;
    int64_t apdex_ns, query_timeout_ns;
    size_t disk_min_free_bytes;
    /* Gives the server's count of one cause of refusal, on any thread. Returns false past the last cause. */
    bool (*refusals_at)(void *context, size_t index, const char **cause, uint64_t *count);
    /* Returns the time before which a project's spans or logs are due to go, on any thread. Only alerts_start needs it.
     */
    int64_t (*rows_kept_from_ns)(void *context, project_id id);
    void *context;
} alerts_options;
