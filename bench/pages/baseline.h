/* baseline.h: the design that Pintail's reads are compared with: every row in one DuckDB table, and each question as
 * plain SQL over it. */
#pragma once

#include "pages/pages.h"

typedef struct baseline baseline;

/* In a temporary folder. Close it whether or not it opens. */
bool baseline_open(baseline **out, const workload *w, error *err);
void baseline_close(baseline *b);

/* Adds the ledger's rows that it does not hold yet. */
bool baseline_fill(baseline *b, request_list *l, error *err);
/* Runs the questions of a published page. `matched_rows` says how many rows each is about, and the results must agree.
 * Fails with ERR_TIMEOUT or ERR_LIMIT if DuckDB cannot answer. */
bool baseline_load(baseline *b, const page *p, const uint64_t *matched_rows, double *elapsed_ms, error *err);
