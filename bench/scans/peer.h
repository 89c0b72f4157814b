/* peer.h: DuckDB, reading a native store's segment files by itself. It runs inside the benchmark's process on one
 * thread, which is how it uses the least CPU, and may keep the files' metadata and contents in its caches. */
#pragma once

#include <jansson.h>

#include "scans/segments.h"

typedef struct peer peer;

/* Makes a view of the files that has the signal's name. Call peer_close whether or not this succeeds. */
bool peer_open(peer **out, const segment_files *files, signal_kind signal, error *err);
/* Frees the peer. `p` may be NULL. */
void peer_close(peer *p);

/* Runs a query whose columns are VARCHAR, BIGINT or DOUBLE, and gives the CPU time that it took. The caller owns
 * `*reply`, which has `rows` as a reply of the SQL route has. */
bool peer_ask(peer *p, const char *sql, json_t **reply, double *cpu_seconds, error *err);
