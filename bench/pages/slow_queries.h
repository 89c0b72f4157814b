/* slow_queries.h: keeps slow queries running on a server, so that pages can be timed beside them. */
#pragma once

#include "pages/page_loader.h"

typedef struct slow_queries slow_queries;

/* Starts the threads that send the queries. `logs` must not change until slow_queries_finish, which is called only if
 * this succeeds. */
bool slow_queries_start(target *t, request_list *logs, slow_queries **out, error *err);
/* Lets the running queries end, checks every answer, gives their median time, and frees `group`. `ok` and `err` hold
 * the outcome of the work that was done beside them. The result is false if that work or a slow query failed. */
bool slow_queries_finish(slow_queries *group, bool ok, double *median_ms, error *err);
