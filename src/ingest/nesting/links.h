/* links.h: decides which server span lies inside which, and links a note to its outer and inner ones. */
#pragma once

#include "ingest/nesting/tracker.h"

void link_by_parents(nesting *n, note *own);
/* For notes that their parents have left apart, so call it after link_by_parents has seen the whole round. */
void link_by_times(nesting *n, note *own);
