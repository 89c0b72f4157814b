/* occurrences.h: an issue's exceptions, whole and with the spans or logs that reported them. */
#pragma once

#include "query/issues/issues.h"

typedef struct {
    signal_kind signal;
    record row;
    exception exception; /* It has not been through exception_identify, so its texts are whole. */
} occurrence_row;

/* Finds the latest exception of an issue that query_issues has listed. Sets `*out` to NULL if its row is gone. */
bool query_latest_occurrence(query *q, const issue_row *issue, occurrence_row **out, error *err);

/* Lists one page of an issue's exceptions, newest first. Those whose rows are gone are left out, and the query's
 * `rows_gone` is then set. */
bool query_occurrences(query *q, uint64_t issue, query_page *page, occurrence_row **rows, size_t *count, error *err);
