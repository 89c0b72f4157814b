/* slow_queries.h: keeps slow queries running on a server, so that others can be timed beside them. */
#pragma once

#include "pages/page_loader.h"

typedef struct slow_queries slow_queries;

/* `logs` must not change until the crowd has finished. */
bool slow_queries_start(target *t, request_list *logs, slow_queries **out, error *err);
/* Lets the running queries end, checks every answer, and frees the crowd. Takes the outcome of the work beside it, and
 * returns that of the whole. */
bool slow_queries_finish(slow_queries *c, bool ok, double *median_ms, error *err);
