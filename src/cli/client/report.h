/* report.h: tells the user how an import or an export is going, on standard error. Whatever it quotes is made safe to
 * print. */
#pragma once

#include <stdio.h>

#include "base/buffer.h"
#include "model/signal.h"

/* A zeroed report is ready once `file` is set. */
typedef struct {
    const char *file;            /* The file that the messages are about. */
    uint64_t rows[SIGNAL_COUNT]; /* The caller counts what has gone through. */
    uint64_t problems;           /* Lines, records or files that did not go in. */

    /* The rest is private. Only so many problems are shown in a period, which ends at this steady time. */
    int64_t period_end_ns;
    unsigned shown;
    uint64_t unshown;
    int64_t progress_due_ns;
    bool progress_is_shown;
} transfer_report;

/* Prints a problem, and counts `count` things as left out. `line` is 0 if it is about no one line. */
void report_problem(transfer_report *r, uint64_t line, uint64_t count, const char *format, ...) PRINTF_LIKE(4);
/* Prints a note on something that went in, but perhaps not as it was meant. */
void report_note(transfer_report *r, uint64_t line, const char *format, ...) PRINTF_LIKE(3);
/* Shows the progress if that is due, so call it often. `total_bytes` is 0 if it is not known. */
void report_progress(transfer_report *r, uint64_t read_bytes, uint64_t total_bytes);
/* Says how many problems were not shown, and clears the progress. */
void report_finish(transfer_report *r);

/* Prints a line such as "Imported 2 spans, 1 log and 5 metric points.", in which `verb` is "Imported". */
void report_summary(const transfer_report *r, FILE *out, const char *verb);
