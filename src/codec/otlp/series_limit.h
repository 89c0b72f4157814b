/* series_limit.h: bounds how many series are active, so that an attribute with endless values cannot swamp the rest.
 *
 * A series that is active always goes on. One that has been silent for SERIES_SILENCE_NS gives up its place. Any thread
 * may call these. */
#pragma once

#include "base/clock.h"
#include "model/metric.h"
#include "model/signal.h"

#define SERIES_SILENCE_NS HOUR_NS
/* Time is counted in periods, so a series has to be reported only once in each. */
#define SERIES_PERIOD_NS (5 * MINUTE_NS)

typedef struct series_limit series_limit;

typedef struct {
    size_t per_project, per_metric; /* SIZE_MAX for any number. */
} series_bounds;

/* It takes at most an eighth of `memory`, which bounds the series of all projects together. Returns NULL without
 * memory. */
series_limit *series_limit_create(series_bounds bounds, budget *memory);
void series_limit_destroy(series_limit *l); /* Takes NULL. */

/* The circumstances in which a series has been seen. */
typedef struct {
    project_id project;
    int64_t now_ns;      /* Wall time. */
    int64_t deadline_ns; /* Until when, in steady time, to wait for memory. */
    bool stored;         /* The series was admitted before this process started, so only memory bounds it. */
} series_report;

/* Returns the project and the period as one number, which is never 0. Once a series is admitted, another report with
 * the same key would change nothing. */
static inline uint64_t series_report_key(const series_report *r) {
    return (uint64_t)r->project << 32 | (uint32_t)(r->now_ns / SERIES_PERIOD_NS + 1);
}

/* Marks a series as active. It fails with ERR_LIMIT, naming the bound, if the series is new and past one, and with
 * ERR_BUSY if there is no memory by the deadline. */
bool series_limit_admit(series_limit *l, const series_report *report, const series *s, error *err);
