/* limits.h: the bounds on what an import reads. docs/command-line.md states them. */
#pragma once

#include "base/macros.h"

/* The longest line, or JSON value on several lines. One line of the Collector's can hold some tens of megabytes. */
#define IMPORT_LINE_MAX_BYTES (256 * MIB)
/* The most that is joined into one record from lines or pieces. The JVM prints at most 1,024 frames for each cause. */
#define IMPORT_JOINED_MAX_BYTES MIB
/* How many records may be pending: one that waits for its next line, and those of other writers that come between. */
#define IMPORT_PENDING_MAX 128
