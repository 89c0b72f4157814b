/* presence.h: in which steps of a range each service sent anything. */
#pragma once

#include "query/query.h"

/* This is a day in steps of five minutes, and a few more. */
#define PRESENCE_STEPS_MAX 300

typedef struct {
    slice service;                    /* The service's id: see service_names.h. */
    bool in_step[PRESENCE_STEPS_MAX]; /* The first is the step at the start of the range. */
} service_presence;

/* Lists the services that sent anything. The range must begin and end at multiples of the step, and have at most
 * PRESENCE_STEPS_MAX of them. `signals` is as for query_services. It sets the query's `filter_is_shared`. */
bool query_presence(query *q, unsigned signals, service_presence **rows, size_t *count, error *err);
