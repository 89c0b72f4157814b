/* report.h: tells the person how an import or an export is going, on standard error. Whatever it quotes is made safe to
 * print. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "model/signal.h"

/* Zero is ready. */
typedef struct {
    const char *file; /* That the messages are about. */
    uint64_t rows[SIGNAL_COUNT];
    uint64_t problems; /* Lines, records or files that did not go in. */

    int64_t quiet_until_ns; /* Steady time. Until then, at most so many more problems are shown. */
    unsigned shown;
    uint64_t unshown;
    int64_t progress_due_ns;
    bool progress_is_shown;
} import_report;

/* Counts `count` things as left out. `line` may be 0. */
void report_problem(import_report *r, uint64_t line, uint64_t count, const char *format, ...) PRINTF_LIKE(4);
/* For something that went in, but perhaps not as it was meant. */
void report_note(import_report *r, uint64_t line, const char *format, ...) PRINTF_LIKE(3);
/* Call it often; it shows only a few. `total_bytes` is 0 if it is not known. */
void report_progress(import_report *r, uint64_t read_bytes, uint64_t total_bytes);
/* Says how many problems were not shown, and clears the progress. */
void report_finish(import_report *r);

/* "Imported 2 spans, 1 log and 5 metric points.", where that is the verb. */
void report_summary(const import_report *r, FILE *out, const char *verb);
