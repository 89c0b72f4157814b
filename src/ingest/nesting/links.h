/* links.h: decides which server span lies inside which, and links a tracked span to its outer and inner ones. */
#pragma once

#include "ingest/nesting/tracker.h"

/* Links a span to its peers by their parent ids. */
void links_by_parents(nesting *n, tracked_span *own);
/* Links by their times the spans that parent ids have left apart. Call it after links_by_parents has seen the whole
 * round. */
void links_by_times(nesting *n, tracked_span *own);
