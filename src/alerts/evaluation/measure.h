/* measure.h: turns a rule and a window into a measurement of each group, by the same queries that the dashboard makes.
 * `measurements` is always a table of `measurement`, by id. */
#pragma once

#include "alerts/evaluation/evaluation.h"

/* Initialises `measurements`, and fills it for the window that ends at `end_ns`, with verdicts. Free it even if this
 * fails. */
bool measure(const evaluation *ev, int64_t end_ns, table *measurements, error *err);

typedef void window_visitor(rule_state *rs, const alert_rule *rule, const table *measurements, int64_t end_ns);
/* Measures all windows of `range` in one query, for a rule on silent services, and gives them to `visit`, oldest first.
 * A measurement only tells whether there were rows. The range must be of whole windows, as query_presence needs it. */
bool measure_presence(const evaluation *ev, period range, window_visitor *visit, error *err);

/* The functions below are for the kinds of rule. */

/* Adds the groups that have rows in the window that ends at `end_ns`, without verdicts. */
bool measure_window(const evaluation *ev, int64_t end_ns, table *measurements, error *err);
/* Says whether `range` has any of the rule's rows. */
bool measure_has_rows(const evaluation *ev, period range, bool *any, error *err);
/* Returns the verdict that the rule's bounds give a measurement. */
measurement_verdict measure_verdict(const alert_rule *rule, const measurement *m);
/* Returns the signals that a rule on logs or on services counts, as query_services takes them. */
unsigned measure_counted_signals(const alert_rule *rule);

/* Each of these finds or adds a group's measurement, and returns NULL if there is no memory. */
measurement *measurement_of(const evaluation *ev, table *measurements, label_set given);
measurement *measurement_of_service(const evaluation *ev, table *measurements, slice service_id);
measurement *measurement_with_id(table *measurements, uint64_t id, label_set labels);
