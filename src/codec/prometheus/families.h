/* families.h: what is known of each project's Prometheus metrics, by name. Any thread may call these.
 *
 * A sample comes with neither type nor help. Those come in requests of their own, about once a minute or never. */
#pragma once

#include "base/budget.h"
#include "base/slice.h"
#include "model/metric.h"
#include "model/signal.h"

/* The numbers are those of the protocol's MetricType. */
typedef enum {
    FAMILY_UNKNOWN,
    FAMILY_COUNTER,
    FAMILY_GAUGE,
    FAMILY_HISTOGRAM,
    FAMILY_GAUGE_HISTOGRAM,
    FAMILY_SUMMARY,
    FAMILY_INFO,
    FAMILY_STATE_SET,
} family_type;

typedef struct {
    family_type type;
    slice help, unit;
    bool is_declared; /* The type is the sender's word, and no guess. */
} family;

typedef struct families families;

/* It takes at most a sixteenth of `memory`, and past that learns no more names. NULL without memory. */
families *families_create(budget *memory);
void families_destroy(families *f); /* Takes NULL. */

/* Zeros if nothing is known. The texts last as long as `f`. */
family families_find(families *f, project_id project, slice name);

/* What a sender has said. */
void families_declare(families *f, project_id project, slice name, family said);
/* What its samples suggest, which counts only while nothing else is known. */
void families_infer(families *f, project_id project, slice name, family_type type);
/* What a sender had declared before this process started. */
void families_restore(families *f, project_id project, slice name, family_type type);
/* What a metric was stored as before this process started. */
void families_warm_up(families *f, project_id project, const metric *stored);

/* Whether any project has a declared type that is new, or that has changed, and that has not been taken. */
bool families_have_changes(families *f);
/* Gives each such type of one project, once. `take` must not call these functions. */
typedef void family_visitor(void *context, slice name, family_type type);
void families_drain_changes(families *f, project_id project, family_visitor *take, void *context);
