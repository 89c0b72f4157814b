/* slow_queries.h: keeps slow queries running on a server, so that others can be timed beside them. */
#pragma once

#include "pages/page_loader.h"

typedef struct crowd crowd;

/* `logs` must not change until the crowd has finished. */
bool crowd_start(target *t, ledger *logs, crowd **out, error *err);
/* Lets the running queries end, checks every answer, and frees the crowd. Takes the outcome of the work beside it, and
 * returns that of the whole. */
bool crowd_finish(crowd *c, bool ok, double *median_ms, error *err);
