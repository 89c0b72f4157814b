/* levels.h: stores a finished level in a summary file. store/summary/levels.h explains levels, and builds them. */
#pragma once

#include "store/segment/write/summary_writer.h"
#include "store/summary/levels.h"

/* Puts the level's blocks into the summary, appends its width and extent to `list`, and frees `level`. The levels of
 * one list must come from the coarsest. A lack of memory is reported when the summary is saved. */
void levels_put(summary_writer *to, level_writer *level, container_packing how, buffer *list);
