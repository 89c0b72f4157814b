#include "harness/progress.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define BAR_INTERVAL_NS (100 * MILLISECOND_NS)
#define LINE_INTERVAL_NS (5 * SECOND_NS)
#define CLEAR_LINE "\r\033[K"

static const char BAR[] = "========================";

const char *progress_count(char text[static PROGRESS_COUNT_MAX], double count) {
    static const char *const SUFFIXES[] = {"", "k", "M", "B"};
    size_t scale = 0;
    for (; count >= 999.5 && scale + 1 < COUNT(SUFFIXES); scale++) count /= 1000;
    snprintf(text, PROGRESS_COUNT_MAX, "%.3g%s", count, SUFFIXES[scale]);
    return text;
}

progress progress_start(const char *label, uint64_t total) {
    int64_t now_ns = clock_steady_ns();
    return (progress){.label = label, .total = total, .start_ns = now_ns, .shown_ns = now_ns};
}

void progress_update(progress *p, uint64_t done) {
    int64_t now_ns = clock_steady_ns();
    bool terminal = isatty(STDERR_FILENO);
    if (now_ns - p->shown_ns < (terminal ? BAR_INTERVAL_NS : LINE_INTERVAL_NS)) return;
    p->shown_ns = now_ns;

    double rate = (double)done * SECOND_NS / (double)MAX(now_ns - p->start_ns, 1);
    int width = (int)sizeof BAR - 1, filled = (int)(done * width / p->total);
    char sent[PROGRESS_COUNT_MAX], total[PROGRESS_COUNT_MAX], speed[PROGRESS_COUNT_MAX], left[32] = "";
    if (done) snprintf(left, sizeof left, ", %.0f s left", (double)(p->total - done) / rate);
    if (terminal) fprintf(stderr, CLEAR_LINE "[%-*.*s] ", width, filled, BAR);
    fprintf(stderr, "%s: %s of %s rows, %s/s%s%s", p->label, progress_count(sent, (double)done),
            progress_count(total, (double)p->total), progress_count(speed, rate), left, terminal ? "" : "\n");
}

void progress_end(void) {
    if (isatty(STDERR_FILENO)) fputs(CLEAR_LINE, stderr);
}

void progress_say(const char *format, ...) {
    va_list args;
    va_start(args, format);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
}
