/* births.h: tells a counter that was born in a running process from one whose process we had not heard from before.
 *
 * Both have a first point with no point before it. The first rose from 0 since the last export of its process, so its
 * value counts. The second has been rising for an unknown time. Other series of the process tell which it is. */
#pragma once

#include "query/query.h"

typedef struct {
    uint64_t process;   /* A hash of its resource, as in a series_state. */
    int64_t start_ns;   /* Its start time, or 0 unless that is known and before `time_ns`. */
    int64_t time_ns;    /* The time of its first point. */
    bool series_is_new; /* It has no earlier point with another start time either. */
    void *owner;        /* This is the caller's, to find the series again. */

    int64_t absent_ns; /* The result: the time of an export that lacked the series, or 0 if none is known. */
} birth;

/* Sets `absent_ns` in each birth, and reorders the list. `name` is the metric's, and `points` is the scan that the
 * first points came from. */
bool births_find(query *q, const scan *points, slice name, birth *list, size_t count, error *err);
