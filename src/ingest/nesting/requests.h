/* requests.h: settles each tree of linked notes as one request: which span counts it, under what name, and whether it
 * failed. */
#pragma once

#include "ingest/nesting/tracker.h"

/* Changes the round's spans that belong to the requests of these `note *`. False without memory. */
bool requests_settle(round_state *r, const buffer *notes);
