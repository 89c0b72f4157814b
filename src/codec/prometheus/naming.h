/* naming.h: which metric a Prometheus series belongs to. docs/prometheus.md has the rules. */
#pragma once

#include "codec/prometheus/families.h"

/* What a series' labels say of its type. */
typedef struct {
    slice name;
    bool has_bound, has_quantile; /* Whether `le` or `quantile` is there, and is such a number. */
    bool is_native;               /* It has native histograms for samples. */
} series_shape;

static inline bool series_shape_equal(const series_shape *a, const series_shape *b) {
    return slice_equal(a->name, b->name) && a->has_bound == b->has_bound && a->has_quantile == b->has_quantile &&
           a->is_native == b->is_native;
}

/* Tells `known` of the histogram or summary that the series seems to be part of, for the sake of its other parts. */
void naming_learn(families *known, project_id project, const series_shape *shape);

/* Returns whether a number of this name is taken for a counter while nothing else is known. */
bool naming_suggests_counter(slice name);

/* Returns whether the name ends in its unit, as those of gauges do by Prometheus' conventions. */
bool naming_suggests_gauge(slice name);

/* Returns what a number of this name is known to be: FAMILY_COUNTER, FAMILY_GAUGE or FAMILY_UNKNOWN. `known` may be
 * NULL. */
family_type naming_known_type(families *known, project_id project, slice name);

/* Returns the metric for a series, with its name, unit, description and type set. A sum is monotonic, and all that has
 * a temporality is cumulative. */
metric naming_choose(families *known, project_id project, const series_shape *shape);
