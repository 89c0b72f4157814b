/* correlate.h: works out how many times an error was thrown in one trace, given all of its reports there. One throw is
 * often reported by each span that it passes and by logs besides. docs/issues.md gives the rules. */
#pragma once

#include "model/exceptions/exception.h"

/* A report without its texts. The members mean what those of an `exception` do. */
typedef struct {
    uint64_t occurrence;
    int64_t time_ns;
    exception_origin origin;
    uint32_t issue; /* A number of the caller's that stands for its issue. */
    unsigned traits : 8, from_log : 1, root : EXCEPTION_ROOT_BITS;
} compact_report;

/* Two reports of one throw are found if fewer than this many reports of the same error lie between their times. */
#define CORRELATE_DISTANCE_MAX 256

/* Whether some of the reports name a root cause and some do not. */
bool correlate_has_missing_roots(const compact_report *reports, size_t count);

/* Takes reports that have one `occurrence`, and may reorder them. A report may lack the causes that another of its
 * throw names, so each without a `root` gets that of the nearest in time that has one. */
void correlate_fill_roots(compact_report *reports, size_t count);

/* Takes reports that have one root occurrence, and moves one for each throw to the front. That is the one that tells
 * most about the fault; among equals a span's comes before a log's, and then the earliest. Returns the number of
 * throws, or 0 if `scratch` could not grow. */
size_t correlate_reports(compact_report *reports, size_t count, buffer *scratch);
