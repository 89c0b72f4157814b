/* evidence.h: finds the log line, the failure or the stack behind an alert. Evidence is worth a moment, but an alert is
 * never held back for it: a search that fails finds nothing. */
#pragma once

#include "alerts/evaluation/evaluation.h"

/* Appends the evidence for an alert, if its kind has any and it can be found in time. */
void evidence_find(const evaluation *ev, const alert *a, buffer *out);

/* The functions below are for the kinds' `find_evidence` functions. */

/* Returns a query of the rule's rows in the alert's last bad window. The caller frees its `results`. */
query evidence_query(const evaluation *ev, const alert *a);
/* Narrows such a query to the rows of the alert's group for which `example`, which may be NULL, holds. `b` is the
 * builder that made `example`, in the query's `results`. Returns false if that cannot be done. */
bool evidence_narrow(query *q, const evaluation *ev, const alert *a, signal_kind signal, filter_builder *b,
                     const filter_node *example);

void evidence_put_span(buffer *out, const record *span);
void evidence_put_log(buffer *out, const record *log);
/* Appends the frames of a stack that are nearest to the fault. */
void evidence_put_stack(buffer *out, slice stack);
