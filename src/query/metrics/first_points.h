/* first_points.h: decides whether the first point of a total counts in full, or is only a baseline. docs/metrics.md has
 * the rules. */
#pragma once

#include "query/metrics/subseries_set.h"

/* Sets each subseries' `born_ns`. Call it once their downsamples are in order and their neighbours have been looked
 * for. */
bool first_points_resolve(subseries_set *set, bool for_rates, error *err);
