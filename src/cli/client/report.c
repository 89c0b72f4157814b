#include "cli/client/report.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/units.h"
#include "base/utf8.h"
#include "cli/command/terminal.h"

/* A file in the wrong form has a problem on every line. */
#define SHOWN_MAX 100
#define SHOWN_PERIOD_NS HOUR_NS
#define PROGRESS_TERMINAL_NS (200 * MILLISECOND_NS)
#define PROGRESS_LOG_NS (5 * SECOND_NS)

static void clear_progress(transfer_report *r) {
    if (r->progress_is_shown) fputs(TERMINAL_CLEAR_LINE, stderr);
    r->progress_is_shown = false;
}

__attribute__((format(printf, 4, 0))) static void print_message(transfer_report *r, uint64_t line, const char *kind,
                                                                const char *format, va_list args) {
    char message[2 * sizeof(error)];
    vsnprintf(message, sizeof message, format, args);
    buffer text = {0};
    terminal_put_line(&text, slice_of(r->file));
    if (line) buffer_printf(&text, ": line %" PRIu64, line);
    buffer_printf(&text, ": %s", kind);
    terminal_put_line(&text, slice_of(message));
    clear_progress(r);
    fprintf(stderr, "%.*s\n", SLICE_ARGS(buffer_slice(&text)));
    buffer_free(&text);
}

void report_finish(transfer_report *r) {
    clear_progress(r);
    if (r->unshown) fprintf(stderr, "%" PRIu64 " more problems were not shown.\n", r->unshown);
    r->unshown = 0;
}

void report_problem(transfer_report *r, uint64_t line, uint64_t count, const char *format, ...) {
    r->problems += count;
    if (clock_steady_ns() >= r->period_end_ns) {
        report_finish(r);
        r->period_end_ns = clock_steady_ns() + SHOWN_PERIOD_NS;
        r->shown = 0;
    }
    if (r->shown == SHOWN_MAX) {
        r->unshown++;
        return;
    }
    r->shown++;
    va_list args;
    va_start(args, format);
    print_message(r, line, "", format, args);
    va_end(args);
}

void report_note(transfer_report *r, uint64_t line, const char *format, ...) {
    va_list args;
    va_start(args, format);
    print_message(r, line, "note: ", format, args);
    va_end(args);
}

static void put_rows(buffer *out, const uint64_t rows[static SIGNAL_COUNT]) {
    static const char *const nouns[SIGNAL_COUNT] = {
        [SIGNAL_SPANS] = "span", [SIGNAL_LOGS] = "log", [SIGNAL_METRICS] = "metric point"};
    unsigned left = 0;
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) left += rows[signal] > 0;
    if (left == 0) buffer_text(out, "0 records");
    for (signal_kind signal = 0; signal < SIGNAL_COUNT; signal++) {
        if (rows[signal] == 0) continue;
        left--;
        buffer_printf(out, "%" PRIu64 " %s%s", rows[signal], nouns[signal], rows[signal] == 1 ? "" : "s");
        if (left > 0) buffer_text(out, left > 1 ? ", " : " and ");
    }
}

void report_summary(const transfer_report *r, FILE *out, const char *verb) {
    buffer rows = {0};
    put_rows(&rows, r->rows);
    fprintf(out, "%s %.*s.\n", verb, SLICE_ARGS(buffer_slice(&rows)));
    fflush(out);
    buffer_free(&rows);
}

void report_progress(transfer_report *r, uint64_t read_bytes, uint64_t total_bytes) {
    int64_t now_ns = clock_steady_ns();
    if (now_ns < r->progress_due_ns) return;
    bool on_terminal = isatty(STDERR_FILENO);
    bool is_first = r->progress_due_ns == 0;
    r->progress_due_ns = now_ns + (on_terminal ? PROGRESS_TERMINAL_NS : PROGRESS_LOG_NS);
    if (is_first) return; /* A short import needs none. */

    char size[UNITS_TEXT_MAX];
    buffer text = {0};
    const char *slash = strrchr(r->file, '/');
    terminal_put_line(&text, utf8_truncate(slice_of(slash ? slash + 1 : r->file), 32));
    buffer_printf(&text, ": %s", units_format_size(size, read_bytes));
    if (total_bytes) buffer_printf(&text, " (%" PRIu64 "%%)", MIN(read_bytes, total_bytes) * 100 / total_bytes);
    buffer_text(&text, ", ");
    put_rows(&text, r->rows);
    clear_progress(r);
    fprintf(stderr, "%.*s%s", SLICE_ARGS(buffer_slice(&text)), on_terminal ? "" : "\n");
    r->progress_is_shown = on_terminal;
    buffer_free(&text);
}
