/* requests.h: resolves each tree of linked spans as one request: which span counts it, under what name, and whether it
 * failed. */
#pragma once

#include "ingest/nesting/tracker.h"

/* Resolves the requests of `spans`, an array of pointers to tracked spans, and changes the round's rows to match.
 * Returns false without memory. */
bool requests_resolve(nesting_round *r, const buffer *spans);
