/* limits.h: the bounds on what an import reads. docs/command-line.md states them. */
#pragma once

#include "base/macros.h"

/* Of a line, or of a JSON value on several. One line of the Collector's can hold some tens of megabytes. */
#define IMPORT_LINE_MAX_BYTES (256 * MIB)
/* Lines or pieces that are joined into one record. The JVM prints at most 1,024 frames for each cause. */
#define IMPORT_JOINED_MAX_BYTES MIB
/* The records of other writers that may come between two lines of one record, and that record itself. */
#define IMPORT_HELD_MAX 128
