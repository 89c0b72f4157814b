/* progress.h: reports on standard error how a run is going, with a bar on a terminal and with plain lines elsewhere. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

#define PROGRESS_COUNT_MAX 16

typedef struct {
    const char *label;
    uint64_t total;
    int64_t start_ns, shown_ns;
} progress;

/* Starts to track work on `total` rows. `label` is borrowed. */
progress progress_start(const char *label, uint64_t total);
/* Shows that `done` rows are finished, unless the last update was shown only a moment ago. */
void progress_update(progress *p, uint64_t done);
/* Clears the bar from the terminal. */
void progress_end(void);

/* Prints one line, and adds the newline. */
void progress_say(const char *format, ...) PRINTF_LIKE(1);
/* Formats a count with three digits and a suffix of k, M or B. It returns `text`. */
const char *progress_count(char text[static PROGRESS_COUNT_MAX], double count);
