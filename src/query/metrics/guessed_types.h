/* guessed_types.h: whether a number that came from Prometheus is a counter or a gauge.
 *
 * Its first samples arrive before its type does, and are stored with a type that is guessed from the name. A query
 * reads all samples of the name as the type that is known by now. For some names none ever is. */
#pragma once

#include "codec/prometheus/families.h"
#include "query/query.h"

extern const metric GUESSED_COUNTER, GUESSED_GAUGE;

/* Whether the series is a number whose stored type may be only a guess. */
bool guessed_type_applies(const series *s);

/* How the numbers of one name have been stored. */
typedef struct {
    bool counter, gauge;
    bool declared_gauge; /* A gauge that is not marked as a guess. */
} stored_types;

void stored_types_note(stored_types *seen, const metric *m);

/* Returns the type that a name is known to have: FAMILY_COUNTER, FAMILY_GAUGE or FAMILY_UNKNOWN. */
family_type guessed_type(const query *q, slice name, stored_types seen);

/* Finds out whether the samples of a name of unknown type move as only a counter's usually do, in the hour up to
 * `last_ns`. `points` is the scan of the range. */
bool guessed_type_moves_as_counter(query *q, const scan *points, slice name, int64_t last_ns, bool *out, error *err);
