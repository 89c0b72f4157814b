/* progress.h: what a run says on standard error while it works: a bar on a terminal, and plain lines elsewhere. */
#pragma once

#include <stdint.h>

#include "base/macros.h"

#define PROGRESS_COUNT_MAX 16

typedef struct {
    const char *label;
    uint64_t total;
    int64_t start_ns, shown_ns;
} progress;

progress progress_start(const char *label, uint64_t total);
void progress_update(progress *p, uint64_t done);
void progress_end(void);

/* One line. */
void progress_say(const char *format, ...) PRINTF_LIKE(1);
/* Three digits and k, M or B. Returns `text`. */
const char *progress_count(char text[static PROGRESS_COUNT_MAX], double count);
