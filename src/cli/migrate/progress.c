/* Shows how far a migration has come. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/command/terminal.h"
#include "cli/migrate/internal.h"

#define TERMINAL_INTERVAL_NS (200 * MILLISECOND_NS)
#define LOG_INTERVAL_NS (10 * SECOND_NS)

void progress_clear(migration *m) {
    if (m->progress_is_shown) fputs(TERMINAL_CLEAR_LINE, stderr);
    m->progress_is_shown = false;
}

void progress_note(migration *m, const char *format, ...) {
    progress_clear(m);
    fputs("note: ", stderr);
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}

/* Ends a line of progress, which on a terminal the next one replaces. */
static void end_progress(migration *m) {
    bool on_terminal = isatty(STDERR_FILENO);
    if (!on_terminal) fputc('\n', stderr);
    m->progress_is_shown = on_terminal;
    m->progress_due_ns = clock_steady_ns() + (on_terminal ? TERMINAL_INTERVAL_NS : LOG_INTERVAL_NS);
}

void progress_show_history(migration *m, const migration_task *current, size_t days_done, size_t days) {
    if (clock_steady_ns() < m->progress_due_ns) return;
    progress_clear(m);
    fprintf(stderr, "%zu of %zu days of the history of the %s of %.20s", days_done, days, signal_name(current->signal),
            current->project);
    end_progress(m);
}

void progress_show(migration *m, const migration_task *current) {
    if (clock_steady_ns() < m->progress_due_ns) return;
    uint64_t done = 0, total = 0;
    for (size_t i = 0; i < migration_task_count(m); i++) {
        const migration_task *t = migration_task_at(m, i);
        done += MIN(t->position.counted, t->expected);
        total += t->expected;
    }
    if (done == 0) return;
    progress_clear(m);
    fprintf(stderr, "%" PRIu64 "%%: %" PRIu64 " of %" PRIu64 " rows, now the %s of %.20s", done * 100 / total, done,
            total, signal_name(current->signal), current->project);
    end_progress(m);
}
