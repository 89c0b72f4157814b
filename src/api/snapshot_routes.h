/* snapshot_routes.h: what `pintail backup` copies from: the files of a data folder as they were at one moment. */
#pragma once

#include "api/route.h"

/* The table's state: the snapshots that are being read. */
typedef struct snapshots snapshots;

/* Makes the state, which borrows `data_dir`. Returns NULL if there is no memory. */
snapshots *snapshots_create(const char *data_dir);
/* Appends a catalog_file for each file of a feature's state, with its bytes in `memory`. The catalog is locked. */
typedef bool snapshot_copier(void *context, arena *memory, buffer *files, error *err);
/* Has every snapshot include that state. Call it at most once, before any route runs. */
void snapshots_include(snapshots *all, snapshot_copier *copy, void *context);
/* Frees the state, unless it is NULL. Call it once no route runs, and before the engine closes. */
void snapshots_destroy(snapshots *all);

extern const route_table snapshot_routes;
