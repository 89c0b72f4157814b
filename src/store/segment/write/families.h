/* families.h: arranges a segment's points by series, and writes each metric name's series and runs into the summary. */
#pragma once

#include "store/segment/write/builder.h"

typedef struct {
    const series *series;
    uint32_t number;         /* In the order they were met. */
    uint32_t source, metric; /* Their numbers. */
    uint32_t points, end;    /* `end` is the row after its last. */
    uint8_t decimals;        /* The fewest with which all its doubles are exact; past DECIMALS_MAX if none. */
    bool has_doubles;
    double largest; /* In magnitude. */
} draft_series;

/* Finds or adds a series in `all`, a table of draft_series, and lists its source and its metric in the summary if they
 * are new. `metrics` is a table of uint32_t. NULL without memory. */
draft_series *families_list_series(draft *d, table *all, table *metrics, const series *s);
/* Into the order of the file. */
void families_sort(table *all);

/* The summary's lists of streams and families. Zero is empty. Failures surface when the summary is saved. */
typedef struct {
    buffer streams, families;
    size_t stream_count, family_count;
} family_list;

/* The series from `first` to `end` are those of one name. It frees `levels`. */
void family_list_add(family_list *list, draft *d, const table *listed, size_t first, size_t end, buffer *levels);
/* Frees the list too. */
void family_list_finish(family_list *list, draft *d);

/* A point in less room. A series' points lie far apart in the head, so they are copied together once. */
typedef struct {
    int64_t time_ns, start_ns;
    int64_t value_bits;
    const char *extra; /* The address of its point_extra, or of an empty one, plus the type of its value. */
} packed_point;

extern const point_extra packed_point_no_extra;

static inline packed_point point_pack(const point *p) {
    const point_extra *extra = p->extra ? p->extra : &packed_point_no_extra;
    return (packed_point){p->time_ns, p->start_ns, p->value.integer, (const char *)extra + p->value.type};
}

static inline point point_unpack(const packed_point *p, const series *of) {
    value_type type = (uintptr_t)p->extra % _Alignof(point_extra);
    return (point){p->time_ns, p->start_ns, of, {type, 0, {.integer = p->value_bits}}, (const void *)(p->extra - type)};
}

/* `listed` holds draft_series in the order of the file, and `points` their points, each series' in order of time. */
bool families_write(draft *d, const table *listed, const packed_point *points, error *err);
