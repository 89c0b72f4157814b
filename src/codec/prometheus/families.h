/* families.h: what is known of each project's Prometheus metrics, by name. Any thread may call these.
 *
 * A sample comes with neither type nor help. Those come in requests of their own, about once a minute or never. */
#pragma once

#include "base/budget.h"
#include "base/slice.h"
#include "model/metric.h"
#include "model/signal.h"

/* The numbers are those of MetricType in remote write. */
typedef enum {
    FAMILY_UNKNOWN = 0,
    FAMILY_COUNTER = 1,
    FAMILY_GAUGE = 2,
    FAMILY_HISTOGRAM = 3,
    FAMILY_GAUGE_HISTOGRAM = 4,
    FAMILY_SUMMARY = 5,
    FAMILY_INFO = 6,
    FAMILY_STATE_SET = 7,
} family_type;
#define FAMILY_TYPE_COUNT 8

/* A metric family, which is Prometheus' word for the series that share a name, a type and a help text. */
typedef struct {
    family_type type;
    slice help, unit;
    bool is_declared; /* The type is the sender's word, and no guess. */
} family;

typedef struct families families;

/* It takes at most a sixteenth of `memory`, and past that learns no more names. Returns NULL without memory. */
families *families_create(budget *memory);
void families_destroy(families *f); /* Takes NULL. */

/* Returns what is known of a name, or zeros if nothing is. The texts last as long as `f`. */
family families_find(families *f, project_id project, slice name);

/* Learns what a sender's metadata says. */
void families_declare(families *f, project_id project, slice name, family declaration);
/* Learns the type that samples suggest, which counts only while nothing else is known. */
void families_infer(families *f, project_id project, slice name, family_type type);
/* Learns a type that a sender had declared before this process started. */
void families_restore(families *f, project_id project, slice name, family_type type);
/* Learns from a metric that was stored before this process started. */
void families_warm_up(families *f, project_id project, const metric *stored);

/* Returns whether any project has a declared type that is new or has changed, and that has not been drained. */
bool families_have_changes(families *f);
typedef void family_visitor(void *context, slice name, family_type type);
/* Visits each such type of one project, once. `visit` runs under the lock, and so must not call these functions. */
void families_drain_changes(families *f, project_id project, family_visitor *visit, void *context);
