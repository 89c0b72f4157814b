/* quantity.h: a number with its unit, as the dashboard shows it (ui/src/pages/metrics/units.ts). */
#pragma once

#include "query/metrics/metrics.h"

/* The unit of what a question has found, but for the "/s" of a rate. It borrows from the question. */
slice quantity_unit_of(const metric_options *asked);

/* Each appends text such as "68.8 GB". A value has three digits, and a bound all of its own unless it is scaled. */
void quantity_put_value(buffer *out, double number, slice unit, bool is_rate);
void quantity_put_bound(buffer *out, double number, slice unit, bool is_rate);
