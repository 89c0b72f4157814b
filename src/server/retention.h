/* retention.h: tells the engine what to keep, holds it back after a restore, and says what a change would delete.
 *
 * docs/storage.md describes the rules. Once it has started, any thread may call the functions that only read. */
#pragma once

#include "api/route.h"
#include "server/clock_file.h"
#include "server/server.h"

typedef struct server_retention server_retention;

/* Borrows `config`. Returns NULL without memory. */
server_retention *server_retention_create(const server_config *config);
/* Call this once the engine has closed. Accepts NULL. */
void server_retention_destroy(server_retention *r);

/* Returns the flag that an engine's configuration needs, which is set while retention is held after a restore. */
atomic_bool *server_retention_hold_flag(server_retention *r);

/* Decides whether to hold retention, and from then on tells the engine of every change to a project. The engine removes
 * nothing before this. The arguments are borrowed. */
void server_retention_start(server_retention *r, engine *e, catalog *c, budget *query_memory, clock_file *clock);

/* Returns whether nothing is deleted for now, because the folder was restored and no admin has applied retention. */
bool server_retention_is_held(const server_retention *r);
/* Returns how long a project's rows are kept: its own setting, or else the server's. It may be NEVER_NS. */
int64_t server_retention_ns(const server_retention *r, const project *p, signal_kind signal);
/* Returns how long a project's summaries are kept. Whatever this says, they last at least as long as their rows. */
int64_t server_summary_retention_ns(const server_retention *r, const project *p);

/* The state of these routes is the server_retention. */
extern const route_table retention_routes;
