/* quantity.h: writes a number with its unit, as the dashboard does (ui/src/pages/metrics/units.ts). */
#pragma once

#include "query/metrics/metrics.h"

/* Returns the unit of the values that query_metric has found, without the "/s" of a rate. It borrows from `asked`. */
slice quantity_unit_of(const metric_options *asked);

/* Each of these appends text such as "68.8 GB". A value is rounded to three digits. A bound keeps all of its digits,
 * unless it is scaled to another unit. */
void quantity_put_value(buffer *out, double number, slice unit, bool is_rate);
void quantity_put_bound(buffer *out, double number, slice unit, bool is_rate);
