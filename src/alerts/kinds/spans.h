/* spans.h: what the kinds on requests and the kinds on tasks share. */
#pragma once

#include "alerts/evaluation/evidence.h"
#include "query/pages/endpoints.h"

/* Sets the value of a measurement from its group's row. Its count is already set. */
typedef void endpoint_reader(const alert_rule *rule, const endpoint_row *row, measurement *m);

/* Measures each group of the rule's requests or tasks. With `timed_only`, it leaves out groups that have only streams,
 * which have no latency. */
bool spans_measure(const evaluation *ev, query *q, bool timed_only, endpoint_reader *read, table *measurements,
                   error *err);

/* Builds the condition that makes a span an example of an alert. */
typedef const filter_node *example_builder(filter_builder *b, const evaluation *ev, const alert *a);

/* Appends the newest request or task of the alert's group that is an example. With `timed_only`, a stream is none. */
void spans_find_example(const evaluation *ev, const alert *a, bool timed_only, example_builder *build, buffer *out);
/* An example_builder for the spans that failed. */
const filter_node *spans_build_failed(filter_builder *b, const evaluation *ev, const alert *a);
/* A `find_evidence` function that gives the newest span that failed. */
void spans_find_failure(const evaluation *ev, const alert *a, buffer *out);
