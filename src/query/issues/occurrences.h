/* occurrences.h: an issue's exceptions, whole and with the spans or logs that reported them. */
#pragma once

#include "query/issues/issues.h"

typedef struct {
    signal_kind signal;
    record row;
    exception exception; /* Not identified, so its texts are whole. */
} occurrence_row;

/* Sets `*out` to NULL if its row is no longer stored. */
bool query_latest_occurrence(query *q, const issue_row *issue, occurrence_row **out, error *err);
/* The newest first. */
bool query_occurrences(query *q, uint64_t issue, query_page *page, occurrence_row **rows, size_t *count, error *err);
