/* point_levels.h: downsamples a segment's points into the levels of its summary. For this folder only. */
#pragma once

#include "store/segment/write/families.h"

/* A point in less memory. The points of a series lie far apart in the head, so they are copied together once. */
typedef struct {
    int64_t time_ns, start_ns;
    int64_t value_bits;
    const char *extra; /* The address of its point_extra, or of an empty one, plus the type of its value. */
} packed_point;

extern const point_extra packed_point_no_extra;

static inline packed_point point_pack(const point *p) {
    const point_extra *extra = p->extra ? p->extra : &packed_point_no_extra;
    return (packed_point){.time_ns = p->time_ns,
                          .start_ns = p->start_ns,
                          .value_bits = p->value.integer,
                          .extra = (const char *)extra + p->value.type};
}

/* The result always has an `extra`. Every field is named, or the compiler would first clear the whole point. */
static inline point point_unpack(const packed_point *p, const series *of) {
    value_type type = (uintptr_t)p->extra % _Alignof(point_extra);
    return (point){.time_ns = p->time_ns,
                   .start_ns = p->start_ns,
                   .series = of,
                   .value = {.type = type, .size = 0, .integer = p->value_bits},
                   .extra = (const void *)(p->extra - type)};
}

/* Puts every family, with its levels, into the summary. `listed` is a sorted table of listed_series, and `points` has
 * their points in the same order, each series' in order of time. */
bool point_levels_write(summary_writer *to, const table *listed, const packed_point *points, error *err);
