/* presence.h: in which steps of a range each service sent anything. */
#pragma once

#include "query/query.h"

/* A day in steps of five minutes, and a few more. */
#define PRESENCE_STEPS_MAX 300

typedef struct {
    slice service;                    /* Its id: see service_names.h. */
    bool in_step[PRESENCE_STEPS_MAX]; /* From the start of the range. */
} service_presence;

/* The range must begin and end at multiples of the step. `signals` has a bit for each that counts. */
bool query_presence(query *q, unsigned signals, service_presence **rows, size_t *count, error *err);
