/* baseline.h: the design that Pintail's reads are compared with. It keeps every row in one DuckDB table, and answers
 * each query with plain SQL over that table. */
#pragma once

#include "pages/pages.h"

typedef struct baseline baseline;

/* Creates the table in a temporary folder. Call baseline_close whether or not this succeeds. */
bool baseline_open(baseline **out, const workload *w, error *err);
/* Removes the folder and frees the baseline. `b` may be NULL. */
void baseline_close(baseline *b);

/* Adds the rows of `l` that the table does not hold yet. */
bool baseline_fill(baseline *b, request_list *l, error *err);
/* Runs and times the queries of a published page. It fails with ERR_CORRUPT unless each result covers the rows that
 * `matched_rows` counts for its query, and with ERR_TIMEOUT or ERR_LIMIT if DuckDB cannot answer. */
bool baseline_load(baseline *b, const page *p, const uint64_t *matched_rows, double *elapsed_ms, error *err);
